package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Directories;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * A control plane that holds the benchmark's Pods. Loading takes minutes, so etcd's data is kept in the user's cache.
 */
final class PodCluster {
    static final int PODS = 20_000;

    private PodCluster() {}

    static ControlPlane start() throws Exception {
        Path data = new Programs(System.getenv(), System.err::println).cache().resolve("bench-pods-1");
        Path loaded = Files.createDirectories(data).resolve("loaded");
        if (!Files.exists(loaded)) {
            Directories.delete(data.resolve("etcd"));
        }
        ControlPlane plane = ControlPlane.builder()
                .withoutControllerManager()
                .etcdData(data.resolve("etcd"))
                .progress(System.err::println)
                .start();
        if (!Files.exists(loaded)) {
            System.err.println("Loading " + PODS + " Pods, once");
            load(plane);
            Files.createFile(loaded);
        }
        return plane;
    }

    private static void load(ControlPlane plane) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        try (Manager manager =
                Manager.builder().cluster(Cluster.of(plane.config())).build()) {
            Client client = manager.client();
            for (int i = 0; i < Pods.NAMESPACES; i++) {
                client.create(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(Pods.namespace(i))
                        .endMetadata()
                        .build());
            }
            for (Future<Pod> done : pool.invokeAll(IntStream.range(0, PODS)
                    .<Callable<Pod>>mapToObj(number -> () -> {
                        Pod pod = Pods.number(number);
                        client.applyStatus(client.create(pod), pod.getStatus());
                        return null;
                    })
                    .toList())) {
                done.get();
            }
        } finally {
            pool.shutdown();
        }
    }
}
