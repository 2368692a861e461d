package dev.watchkeeper.cli.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.dev.internal.DevLoop;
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

    @Option(names = "--run", description = "Run the project in this directory on it, and again after each edit.")
    boolean run;

    @Override
    public Integer call() throws IOException, InterruptedException {
        ControlPlane.Builder builder = ControlPlane.builder().progress(System.err::println);
        if (workloads) {
            builder.withWorkloads();
        }
        if (run) {
            runProject(builder);
            return 0;
        }
        try (ControlPlane plane = builder.start();
                Manager manager = listen.build(Manager.builder().cluster(Cluster.of(plane.config())))) {
            // Its watch is what makes /readyz speak for the API server.
            manager.informer(Watch.of(Namespace.class).metadataOnly());
            new Output().line(plane.kubeconfig().toString());
            explain(plane);
            manager.run();
        }
        return 0;
    }

    private void runProject(ControlPlane.Builder builder) throws IOException, InterruptedException {
        if (listen.address != null) {
            throw new UsageException("with --run, the operator listens; set WATCHKEEPER_LISTEN=HOST:PORT to move it");
        }
        try (var loop = new DevLoop(Path.of(""))) {
            loop.addCrdsTo(builder);
            try (ControlPlane plane = builder.start()) {
                Path kubeconfig = loop.publish(plane);
                new Output().line(kubeconfig.toString());
                explain(plane, kubeconfig);
                loop.run(plane);
            }
        }
    }

    static void explain(ControlPlane plane) {
        explain(plane, plane.kubeconfig());
    }

    private static void explain(ControlPlane plane, Path kubeconfig) {
        System.err.println("Ready; Ctrl-C stops it. In another terminal:\n  export KUBECONFIG=" + kubeconfig + "\n  "
                + plane.kubectl().map(Path::toString).orElse("kubectl") + " get namespaces");
    }
}
