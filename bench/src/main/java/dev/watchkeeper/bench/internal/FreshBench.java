package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.node.ObjectNode;

/**
 * The part {@code fresh}: a process's start, its sync and its first minute of Pod changes. The clients run one after
 * another, since a JVM that is compiling takes the core that another's latency depends on.
 */
record FreshBench(Report report, Peers peers, Scale scale, Path scratch) {
    void run() throws Exception {
        try (ControlPlane plane =
                ControlPlane.builder().withoutControllerManager().start()) {
            Loader.pods(plane, scale.objects());
            try (var pods = new PacedPods(plane, scale.objects())) {
                Path kubeconfig = pods.kubeconfig(scratch);
                int events = scale.seconds(60) * PacedPods.PER_SECOND;
                for (int round = 0; round < scale.rounds(); round++) {
                    for (String client : peers.among(Peers.OURS, Peers.IMAGE, Peers.GO, Peers.JOSDK)) {
                        report.run(
                                "fresh " + client,
                                summary(peers.measure(client, Map.of(), "fresh", kubeconfig, events)));
                    }
                }
            }
        }
        var targets = new Targets(report, peers);
        targets.share(
                "The first minute's CPU as the image runs it, to Go's",
                Peers.IMAGE,
                client -> report.median("fresh " + client, "cpuSeconds"),
                List.of(Peers.GO),
                1.6);
        targets.share(
                "The first minute's p99 as the image runs it, to Go's",
                Peers.IMAGE,
                client -> report.median("fresh " + client, "p99Millis"),
                List.of(Peers.GO),
                3);
    }

    /** The start-up decides the p99 of the whole minute, so that of its second half is given too. */
    private static ObjectNode summary(ObjectNode figures) {
        List<Double> millis = figures.remove("latencyMicros")
                .valueStream()
                .map(micros -> micros.asDouble() / 1e3)
                .toList();
        return figures.put("p50Millis", percentile(millis, 50))
                .put("p99Millis", percentile(millis, 99))
                .put("secondHalfP99Millis", percentile(millis.subList(millis.size() / 2, millis.size()), 99));
    }

    private static double percentile(List<Double> values, int percent) {
        return values.stream().sorted().toList().get(values.size() * percent / 100);
    }
}
