package dev.watchkeeper.bench.internal;

import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.manager.internal.ClusterRuntime;
import dev.watchkeeper.probe.internal.Probe;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import tools.jackson.databind.node.ObjectNode;

/** A fresh process that uses a store: {@code restore KUBECONFIG DIR}, or {@code events URL DIR|- COUNT}. */
public final class StoreProbe {
    private StoreProbe() {}

    public static void main(String[] args) throws Exception {
        System.out.println(
                args[0].equals("restore")
                        ? restore(Path.of(args[1]), Path.of(args[2]))
                        : events(args[1], args[2], Integer.parseInt(args[3])));
    }

    /**
     * Times count from the moment that the cluster's configuration is loaded. With an empty store this is a cold sync.
     */
    private static ObjectNode restore(Path kubeconfig, Path directory) throws Exception {
        Cluster cluster = Cluster.fromKubeconfig(kubeconfig, null);
        double start = Jvm.uptimeSeconds();
        try (SqlStore store = Stores.sqlite(directory);
                var scheduler = new ThreadScheduler()) {
            var runtime = ClusterRuntime.standalone(cluster, store, scheduler);
            InformerRegistry informers = runtime.informers();
            InformerHandle<Pod> informer = new InformerHandle<>(informers, Watch.of(Pod.class));
            informers.start();
            while (informers.statuses("").get(0).objects() < PodCluster.PODS) {
                Thread.sleep(10);
            }
            ObjectNode figures = Json.object().put("filledSeconds", Jvm.uptimeSeconds() - start);
            informer.awaitSync(Duration.ofMinutes(5));
            figures.put("provenSeconds", Jvm.uptimeSeconds() - start);
            runtime.close();
            return figures;
        }
    }

    /** The second half of the stream is timed, so the JVM is warm. */
    private static ObjectNode events(String url, String directory, int count) throws Exception {
        var half = new CountDownLatch(count / 2);
        var all = new CountDownLatch(count);
        try (SqlStore store = directory.equals("-") ? null : Stores.sqlite(Path.of(directory));
                Informer<Pod> informer = store == null
                        ? Informer.open(Replay.cluster(url), Watch.of(Pod.class))
                        : Informer.open(Replay.cluster(url), Watch.of(Pod.class), store)) {
            informer.subscribe(store == null ? Delivery.everyChange() : Delivery.durable("bench"), change -> {
                if (change instanceof Change.OfObject) {
                    half.countDown();
                    all.countDown();
                }
            });
            half.await();
            double start = Jvm.uptimeSeconds();
            double cpu = Probe.cpuSeconds();
            all.await();
            return Json.object()
                    .put("eventsPerSecond", count / 2.0 / (Jvm.uptimeSeconds() - start))
                    .put("eventsPerCpuSecond", count / 2.0 / (Probe.cpuSeconds() - cpu));
        }
    }
}
