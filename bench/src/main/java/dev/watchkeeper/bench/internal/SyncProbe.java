package dev.watchkeeper.bench.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Json;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/** A fresh process that syncs all Pods: {@code watchkeeper|fabric8 KUBECONFIG}. */
public final class SyncProbe {
    private SyncProbe() {}

    public static void main(String[] args) throws Exception {
        ObjectNode figures = args[0].equals("fabric8") ? fabric8(Path.of(args[1])) : watchkeeper(Path.of(args[1]));
        // The cache is unreachable by now, so the difference is the cache, without the classes' static data.
        long cache = figures.remove("heap").asLong() - Jvm.liveHeap();
        System.out.println(
                figures.put("heapBytesPerPod", cache / figures.remove("pods").asLong()));
        System.exit(0);
    }

    private static ObjectNode watchkeeper(Path kubeconfig) throws Exception {
        try (Informer<Pod> informer = Informer.open(Cluster.fromKubeconfig(kubeconfig, null), Watch.of(Pod.class))) {
            informer.awaitSync(Duration.ofMinutes(5));
            ObjectNode figures = synced(() -> informer.list().size());
            List<Snapshot<Pod>> pods = informer.list();
            return figures.put(
                    "privateCopyMicros",
                    micros(number -> pods.get(number % pods.size()).decode()));
        }
    }

    private static ObjectNode fabric8(Path kubeconfig) throws Exception {
        try (KubernetesClient client = new KubernetesClientBuilder()
                        .withConfig(Config.fromKubeconfig(kubeconfig.toFile()))
                        .build();
                var informer = client.pods().inAnyNamespace().withLimit(500L).runnableInformer(0)) {
            informer.itemStore(
                            new io.fabric8.kubernetes.client.informers.cache.BasicItemStore<>(
                                    io.fabric8.kubernetes.client.informers.cache.Cache::metaNamespaceKeyFunc) {
                                @Override
                                public Pod put(String key, Pod pod) {
                                    pod.getMetadata().setManagedFields(null);
                                    return super.put(key, pod);
                                }
                            })
                    .run();
            ObjectNode figures = synced(() -> informer.getStore().list().size());
            List<Pod> pods = informer.getStore().list();
            figures.put(
                    "privateCopyMicros",
                    micros(number -> client.getKubernetesSerialization().clone(pods.get(number % pods.size()))));
            // A stopped informer stays reachable from its client for a while, so it is emptied.
            pods.forEach(pod -> {
                pod.setSpec(null);
                pod.setStatus(null);
                pod.setMetadata(null);
            });
            return figures;
        }
    }

    private static ObjectNode synced(IntSupplier pods) throws IOException {
        ObjectNode figures = Json.object()
                .put("cpuSeconds", Jvm.cpuSeconds())
                .put("wallSeconds", Jvm.uptimeSeconds())
                .put("peakRssMegabytes", Jvm.peakRssMegabytes());
        if (pods.getAsInt() != PodCluster.PODS) {
            throw new IllegalStateException("synced " + pods.getAsInt() + " Pods");
        }
        return figures.put("pods", pods.getAsInt()).put("heap", Jvm.liveHeap());
    }

    /** The best of several rounds, the first of which warm up. */
    private static double micros(IntFunction<Pod> copy) {
        double best = Double.MAX_VALUE;
        for (int round = 0; round < 6; round++) {
            long start = System.nanoTime();
            long containers = IntStream.range(0, 10_000)
                    .mapToLong(number ->
                            copy.apply(number).getSpec().getContainers().size())
                    .sum();
            if (containers < 10_000) {
                throw new IllegalStateException("a copy lacks its containers");
            }
            best = Math.min(best, (System.nanoTime() - start) / 1e7);
        }
        return best;
    }
}
