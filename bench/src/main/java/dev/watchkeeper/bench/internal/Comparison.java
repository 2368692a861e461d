package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Watchkeeper beside its peers, on one real API server and a recording of it. */
final class Comparison {
    private static final String OURS = Peers.OURS;
    private static final Map<String, String> PLAIN = Map.of();

    private final Report report;
    private final Path scratch;
    private final Peers peers;
    private final Scale scale;
    private final ColdSync coldSync;
    private final Targets targets;

    Comparison(Report report, Peers peers, Scale scale, Path scratch) throws IOException, InterruptedException {
        this.report = report;
        this.scratch = scratch;
        this.scale = scale;
        this.peers = peers;
        this.coldSync = new ColdSync(report, peers, "20,000 Pods");
        this.targets = new Targets(report, peers);
    }

    void run() throws Exception {
        try (ControlPlane plane = PodCluster.start()) {
            Path output = scratch.resolve("pods.jsonl");
            // This also warms the server's cache for the runs that are timed.
            int status = Jvm.of(
                            List.of("-Xmx96m", "-XX:+UseSerialGC"),
                            Jvm.CLI,
                            "watch",
                            "pods",
                            "-A",
                            "--until-synced",
                            "-o",
                            "jsonl",
                            "--kubeconfig",
                            plane.kubeconfig())
                    .redirectOutput(output.toFile())
                    .start()
                    .waitFor();
            try (Stream<String> lines = Files.lines(output)) {
                report.atLeast(
                        "Pods printed by watch in a 96 MB heap",
                        status == 0
                                ? (double) lines.filter(line -> line.startsWith("{\"type\":\"ADDED\""))
                                        .count()
                                : 0,
                        PodCluster.PODS);
            }
            try (var recording = new Recording(plane, scale.warmUpSeconds())) {
                for (int round = 0; round < scale.rounds(); round++) {
                    coldSync.round(plane.kubeconfig(), Map.of("SELECT", apps(10)));
                    reconciles(plane);
                    replays(recording);
                }
            }
            // Once, since it is their heap that is of interest, and that does not vary.
            peers.run(
                    "20,000 Pods with managedFields",
                    peers.others(),
                    PLAIN,
                    "sync",
                    plane.kubeconfig(),
                    "pods",
                    "tier",
                    true);
        }
        coldSync.targets();
        cacheTargets();
        eventTargets();
        controllerTargets();
    }

    private void reconciles(ControlPlane plane) throws Exception {
        for (String scenario : List.of("noop", "child")) {
            peers.run(scenario, peers.all(), PLAIN, scenario, plane.kubeconfig());
        }
        peers.run("child", peers.among(Peers.IMAGE), PLAIN, "child", plane.kubeconfig());
    }

    private void replays(Recording recording) throws Exception {
        peers.run("replayed events", peers.all(), PLAIN, "events", recording.kubeconfig("events", scratch));
        for (String scenario : List.of("latency", "newcomer")) {
            peers.run("replayed " + scenario, peers.all(), PLAIN, scenario, recording.kubeconfig(scenario, scratch));
        }
        peers.run("replayed relist", List.of(OURS), PLAIN, "relist", recording.kubeconfig("relist", scratch));
    }

    private static String apps(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> Pods.number(i * 10).getMetadata().getLabels().get("app.kubernetes.io/name"))
                .collect(Collectors.joining(","));
    }

    private void cacheTargets() {
        report.chart("Live heap per Pod, bytes", peers.all(), coldSync::heapPerPod);
        report.chart("Peak RSS, MB", peers.all(), coldSync.figure("peakRssMegabytes"));
        report.chart("Cold sync CPU, s", peers.all(), coldSync.figure("cpuSeconds"));
        report.chart("Private copy, µs", peers.all(), coldSync.figure("copyMicros"));
        targets.share(
                "Selecting 100 of 20,000, as a share of the best peer's time",
                coldSync.figure("selectMicros"),
                peers.others(),
                0.1);
        report.atMost(
                "A relist's peak, as a multiple of the steady heap (replayed)",
                report.median("replayed relist " + OURS, "peakOverSteady"),
                1.5);
    }

    private void eventTargets() {
        ToDoubleFunction<String> events = median("replayed events", "perCpuSecond");
        report.chart("Watch events per CPU second (replayed)", peers.all(), events);
        targets.multiple(
                "Watch events per CPU second, as a multiple of Operator SDK's (replayed)",
                events,
                List.of(Peers.JOSDK),
                3);
        targets.multiple(
                "Watch events per CPU second, as a multiple of Go's (replayed)", events, List.of(Peers.GO), 2.5);
    }

    private void controllerTargets() {
        String against = ", as a multiple of the best peer's";
        targets.multiple(
                "Reconciles a second with an unchanged child and status" + against,
                median("child", "perSecond"),
                peers.others(),
                1.25);
        targets.multiple("No-op reconciles a second" + against, median("noop", "perSecond"), peers.others(), 1);
    }

    private ToDoubleFunction<String> median(String series, String figure) {
        return client -> report.median(series + " " + client, figure);
    }
}
