package dev.watchkeeper.cli.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Namespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "dev",
        description = "Run a local etcd and kube-apiserver until interrupted, and print the path of its kubeconfig.")
final class DevCommand implements Callable<Integer> {
    @Mixin
    ListenOption listen;

    @Option(
            names = "--workloads",
            description = "Also run the scheduler and the workload controllers, on simulated nodes.")
    boolean workloads;

    @Override
    public Integer call() throws IOException {
        ControlPlane.Builder builder = ControlPlane.builder().progress(System.err::println);
        try (ControlPlane plane = (workloads ? builder.withWorkloads() : builder).start();
                Manager manager = listen.build(Manager.builder().cluster(Cluster.of(plane.config())))) {
            // Its watch is what makes /readyz speak for the API server.
            manager.informer(Watch.of(Namespace.class).metadataOnly());
            new Output().line(plane.kubeconfig().toString());
            explain(plane);
            manager.run();
        }
        return 0;
    }

    static void explain(ControlPlane plane) {
        System.err.println("Ready; Ctrl-C stops it. In another terminal:\n  export KUBECONFIG=" + plane.kubeconfig()
                + "\n  " + plane.kubectl().map(Path::toString).orElse("kubectl") + " get namespaces");
    }
}
