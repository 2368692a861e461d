package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Directories;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import java.util.Random;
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
            Files.deleteIfExists(data.resolve("others-loaded"));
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
        if (!Files.exists(data.resolve("others-loaded"))) {
            loadOthers(plane);
            Files.createFile(data.resolve("others-loaded"));
        }
        return plane;
    }

    /**
     * 2,000 each of ConfigMaps with 4 KiB of random bytes, and of ZServices, a tenth of which the controllers work on.
     */
    private static void loadOthers(ControlPlane plane) {
        plane.installCrd(ZService.crd());
        try (Manager manager =
                Manager.builder().cluster(Cluster.of(plane.config())).build()) {
            IntStream.range(0, 2000).parallel().forEach(i -> {
                byte[] noise = new byte[4096];
                new Random(i).nextBytes(noise);
                manager.client()
                        .apply(new ConfigMapBuilder()
                                .withNewMetadata()
                                .withName("random-" + i)
                                .addToLabels("random", "true")
                                .endMetadata()
                                .addToBinaryData("noise", Base64.getEncoder().encodeToString(noise))
                                .build());
                ZService service = ZService.of(
                        "default", "service-" + i, new ZService.Spec("example.com/app:" + i, 1 + i % 5, 8000 + i));
                service.getMetadata().setLabels(Map.of("hot", String.valueOf(i % 10 == 0)));
                manager.client().apply(service);
            });
        }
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
