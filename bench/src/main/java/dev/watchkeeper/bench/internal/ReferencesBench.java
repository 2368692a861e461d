package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.probe.internal.Probe;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Objects with a credential each, in a process with the memory of the generated Pod. */
final class ReferencesBench {
    private static final int OBJECTS = 10_000;
    private static final int CHANGES = 100;
    private static final int POD_MEGABYTES = 384;

    private ReferencesBench() {}

    static void run(Report report) throws Exception {
        try (ControlPlane plane =
                ControlPlane.builder().withoutControllerManager().start()) {
            KubernetesClient admin = plane.client();
            IntStream.range(0, OBJECTS).parallel().forEach(number -> {
                admin.resource(secret(number, "first")).create();
                admin.resource(new ConfigMapBuilder()
                                .withMetadata(metadata(number))
                                .build())
                        .create();
            });
            List<String> flags = List.of(
                    "-XX:+UseSerialGC",
                    "-XX:TieredStopAtLevel=1",
                    "-Xms16m",
                    "-Xmx" + POD_MEGABYTES / 2 + "m",
                    "-XX:+ExitOnOutOfMemoryError");
            report.run("references", Jvm.probe(flags, ReferencesBench.class, plane.kubeconfig()));
        }
        report.atMost(
                "Peak RSS with 10,000 references, MB", report.median("references", "peakRssMegabytes"), POD_MEGABYTES);
        report.atMost("Seconds until the change of one is noticed", report.median("references", "slowestSeconds"), 10);
    }

    private static ObjectMeta metadata(int number) {
        return new ObjectMetaBuilder()
                .withNamespace("default")
                .withName("tenant-" + number)
                .build();
    }

    private static Secret secret(int number, String password) {
        return new SecretBuilder()
                .withMetadata(metadata(number))
                .addToStringData("password", password)
                .build();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Map<String, String> versionsSeen = new ConcurrentHashMap<>();
        try (Manager manager = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .build()) {
            manager.controller(ConfigMap.class).reconcile((owner, context) -> {
                context.reference(Secret.class, Key.of(owner))
                        .map(Secret::getMetadata)
                        .ifPresent(found -> versionsSeen.put(found.getName(), found.getResourceVersion()));
                return Result.done();
            });
            manager.start();
            while (versionsSeen.size() < OBJECTS) {
                Thread.sleep(10);
            }
            long slowest = 0;
            for (int number = 0; number < OBJECTS; number += OBJECTS / CHANGES) {
                long start = System.nanoTime();
                // The runtime hears of this client's writes only from the server.
                ObjectMeta changed = manager.unfencedClient()
                        .resource(secret(number, "second"))
                        .update()
                        .getMetadata();
                while (!changed.getResourceVersion().equals(versionsSeen.get(changed.getName()))) {
                    Thread.sleep(1);
                }
                slowest = Math.max(slowest, System.nanoTime() - start);
            }
            System.out.println(Json.object()
                    .put("slowestSeconds", slowest / 1e9)
                    .put("peakThreads", ManagementFactory.getThreadMXBean().getPeakThreadCount())
                    .put("peakRssMegabytes", Probe.peakRssMegabytes(ProcessHandle.current())));
        }
    }
}
