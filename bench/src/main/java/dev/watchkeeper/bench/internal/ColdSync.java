package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import tools.jackson.databind.node.ObjectNode;

/** What filling a cache with the 20,000 Pods costs each client, and the server. */
final class ColdSync {
    private final Report report;
    private final Peers peers;
    private final Optional<String> otherEtcd = Etcd.otherVersion();
    private final String suffix =
            otherEtcd.map(version -> " on etcd " + version).orElse("");
    private final String series;

    ColdSync(Report report, Peers peers, String series) throws IOException, InterruptedException {
        this.report = report;
        this.peers = peers;
        this.series = series + suffix;
    }

    /** The part {@code sync}. */
    static void run(Report report, Peers peers, Scale scale) throws Exception {
        var sync = new ColdSync(report, peers, "cold sync");
        try (ControlPlane plane = PodCluster.start()) {
            // Warms the server for the runs that are timed.
            peers.measure(Peers.OURS, Map.of(), "sync", plane.kubeconfig(), "pods", "tier", false);
            for (int round = 0; round < scale.rounds(); round++) {
                sync.round(plane.kubeconfig(), Map.of());
            }
        }
        sync.targets();
    }

    /** The clients with no JVM flags also get {@code extras} in their environment. */
    void round(Path kubeconfig, Map<String, String> extras) throws IOException, InterruptedException {
        for (String client : peers.among(Peers.OURS, Peers.IMAGE, Peers.GO, Peers.JOSDK)) {
            Map<String, String> environment = new HashMap<>(client.equals(Peers.IMAGE) ? Map.of() : extras);
            // On a newer etcd the server can stream lists, which is Go's default.
            otherEtcd.ifPresent(version -> environment.put("KUBE_FEATURE_WatchListClient", "true"));
            peers.run("empty" + suffix, List.of(client), Map.of(), "sync", kubeconfig, "pods", "none=none", false);
            try (var server = new ServerCpu()) {
                ObjectNode figures = peers.measure(client, environment, "sync", kubeconfig, "pods", "tier", false);
                report.run(
                        series + " " + client,
                        figures.setAll(server.within(figures.path("wallSeconds").asDouble())));
            }
        }
    }

    ToDoubleFunction<String> figure(String name) {
        return client -> report.median(series + " " + client, name);
    }

    /** Less the heap of the same client with nothing cached. */
    double heapPerPod(String client) {
        return (report.median(series + " " + client, "heapBytes")
                        - report.median("empty" + suffix + " " + client, "heapBytes"))
                / report.median(series + " " + client, "objects");
    }

    void targets() {
        var targets = new Targets(report, peers);
        List<String> go = List.of(Peers.GO);
        ToDoubleFunction<String> cpu = figure("cpuSeconds");
        ToDoubleFunction<String> rss = figure("peakRssMegabytes");
        report.atMost("Live heap per Pod, bytes" + suffix, heapPerPod(Peers.OURS), 724);
        targets.share(
                "Live heap per Pod, as a share of the best peer's" + suffix, this::heapPerPod, peers.others(), 1 / 6.0);
        targets.share("Peak RSS, as a share of Go's" + suffix, rss, go, 1 / 3.0);
        targets.share("Cold sync CPU, as a share of Operator SDK's" + suffix, cpu, List.of(Peers.JOSDK), 0.25);
        targets.share("Cold sync CPU as the image runs it, as a multiple of Go's" + suffix, Peers.IMAGE, cpu, go, 0.9);
        targets.share("Peak RSS as the image runs it, as a share of Go's" + suffix, Peers.IMAGE, rss, go, 0.2);
    }
}
