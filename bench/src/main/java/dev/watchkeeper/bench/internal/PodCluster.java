package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.examples.zservice.ZService;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import org.apache.commons.io.FileUtils;

/**
 * A control plane that holds the benchmark's Pods. Loading takes minutes, so etcd's data is kept in the user's cache.
 */
final class PodCluster {
    static final int PODS = 20_000;

    private PodCluster() {}

    static ControlPlane start() throws Exception {
        Path data = new Programs(System.getenv(), System.err::println)
                .cache()
                .resolve("bench-pods-1"
                        + Etcd.otherVersion().map(version -> "-etcd-" + version).orElse(""));
        Path loaded = Files.createDirectories(data).resolve("loaded");
        if (!Files.exists(loaded)) {
            FileUtils.deleteDirectory(data.resolve("etcd").toFile());
            Files.deleteIfExists(data.resolve("others-loaded"));
        }
        ControlPlane plane = ControlPlane.builder()
                .withoutControllerManager()
                .etcdData(data.resolve("etcd"))
                .progress(System.err::println)
                .start();
        if (!Files.exists(loaded)) {
            System.err.println("Loading " + PODS + " Pods, once");
            Loader.pods(plane, PODS);
            Files.createFile(loaded);
        }
        if (!Files.exists(data.resolve("others-loaded"))) {
            loadOthers(plane, 2000);
            Files.createFile(data.resolve("others-loaded"));
        }
        return plane;
    }

    /** ConfigMaps with 4 KiB of random bytes, and as many ZServices, a tenth of which the controllers work on. */
    static void loadOthers(ControlPlane plane, int count) throws InterruptedException, ExecutionException {
        plane.installCrd(ZService.crd());
        Loader.load(plane, count, (client, i) -> {
            byte[] noise = new byte[4096];
            new Random(i).nextBytes(noise);
            client.apply(new ConfigMapBuilder()
                    .withNewMetadata()
                    .withName("random-" + i)
                    .addToLabels("random", "true")
                    .endMetadata()
                    .addToBinaryData("noise", Base64.getEncoder().encodeToString(noise))
                    .build());
            ZService service = ZService.of(
                    "default", "service-" + i, new ZService.Spec("example.com/app:" + i, 1 + i % 5, 8000 + i));
            service.getMetadata().setLabels(Map.of("hot", String.valueOf(i % 10 == 0)));
            client.apply(service);
        });
    }
}
