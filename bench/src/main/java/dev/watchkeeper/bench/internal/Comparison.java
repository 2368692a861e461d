package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.transport.internal.Json;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Watchkeeper beside its peers, on one real API server and a recording of it. */
final class Comparison {
    private static final String OURS = Peers.OURS;
    private static final int ROUNDS = 3;
    private static final Map<String, String> PLAIN = Map.of();

    private final Report report;
    private final Path scratch;
    private final Peers peers;
    private final boolean quick;

    Comparison(Report report, Path scratch, boolean quick) throws IOException, InterruptedException {
        this.report = report;
        this.scratch = scratch;
        this.quick = quick;
        this.peers = new Peers(report, scratch, warmUpSeconds());
    }

    /** A quick run leaves every JVM short of its best. */
    private int warmUpSeconds() {
        return quick ? 1 : 15;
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
            try (var recording = new Recording(plane, warmUpSeconds())) {
                for (int round = 0; round < (quick ? 1 : ROUNDS); round++) {
                    caches(plane);
                    reconciles(plane);
                    replays(recording);
                }
            }
            if (!quick) {
                otherCaches(plane.kubeconfig());
            }
        }
        cacheTargets();
        controllerTargets();
    }

    private void caches(ControlPlane plane) throws Exception {
        Path kubeconfig = plane.kubeconfig();
        peers.run("empty", peers.all(), PLAIN, "sync", kubeconfig, "pods", "none=none", false);
        peers.run("20,000 Pods", peers.all(), Map.of("SELECT", apps(10)), "sync", kubeconfig, "pods", "tier", false);
        curl(plane);
    }

    /** Once, since it is their heap that is of interest, and that does not vary. */
    private void otherCaches(Path kubeconfig) throws Exception {
        peers.run("20,000 Pods with managedFields", peers.others(), PLAIN, "sync", kubeconfig, "pods", "tier", true);
        peers.run(
                "2,000 Pods",
                peers.all(),
                PLAIN,
                "sync",
                kubeconfig,
                "pods",
                "app.kubernetes.io/name in (" + apps(200) + ")",
                false);
        peers.run("2,000 random ConfigMaps", peers.all(), PLAIN, "sync", kubeconfig, "configmaps", "random", false);
        peers.run("2,000 ZServices", peers.all(), PLAIN, "sync", kubeconfig, "zservices", "hot", false);
    }

    private void curl(ControlPlane plane) throws IOException, InterruptedException {
        Config config = plane.config();
        Path authority =
                Files.write(scratch.resolve("ca.crt"), Base64.getDecoder().decode(config.getCaCertData()));
        Path header = Files.writeString(scratch.resolve("header"), "Authorization: Bearer " + config.getOauthToken());
        long start = System.nanoTime();
        if (new ProcessBuilder(
                                "curl",
                                "-sSf",
                                "--compressed",
                                "--cacert",
                                authority.toString(),
                                "-H",
                                "@" + header,
                                "-A",
                                "bench",
                                "-o",
                                "/dev/null",
                                config.getMasterUrl() + "api/v1/pods")
                        .inheritIO()
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("curl failed");
        }
        report.run("20,000 Pods curl", Json.object().put("wallSeconds", (System.nanoTime() - start) / 1e9));
    }

    private List<String> controllers() {
        return peers.all().stream()
                .filter(client -> !quick || !client.equals("official"))
                .toList();
    }

    private void reconciles(ControlPlane plane) throws Exception {
        for (String scenario : List.of("noop", "child")) {
            peers.run(scenario, controllers(), PLAIN, scenario, plane.kubeconfig());
        }
    }

    private void replays(Recording recording) throws Exception {
        peers.run("replayed events", peers.all(), PLAIN, "events", recording.kubeconfig("events", scratch));
        for (String scenario : List.of("latency", "newcomer")) {
            peers.run("replayed " + scenario, controllers(), PLAIN, scenario, recording.kubeconfig(scenario, scratch));
        }
        for (int copies : List.of(1, 10)) {
            peers.run(
                    "replayed Pods x" + copies,
                    List.of(OURS),
                    PLAIN,
                    "sync",
                    recording.kubeconfig("times-" + copies, scratch),
                    "pods",
                    "",
                    false);
        }
        peers.run("replayed relist", List.of(OURS), PLAIN, "relist", recording.kubeconfig("relist", scratch));
    }

    private static String apps(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> Pods.number(i * 10).getMetadata().getLabels().get("app.kubernetes.io/name"))
                .collect(Collectors.joining(","));
    }

    private void cacheTargets() {
        ToDoubleFunction<String> heap = client -> heapPerObject("20,000 Pods", client);
        report.chart("Live heap per Pod, bytes", peers.all(), heap);
        report.chart("Peak RSS, MB", peers.all(), pods("peakRssMegabytes"));
        report.chart("Cold sync CPU, s", peers.all(), pods("cpuSeconds"));
        report.chart("Private copy, µs", peers.all(), pods("copyMicros"));
        report.atMost("Live heap per Pod, bytes", heap.applyAsDouble(OURS), 1500);
        share("Live heap per Pod, as a share of the best peer's", heap, peers.others(), 1 / 6.0);
        share("Peak RSS, as a share of Go's", pods("peakRssMegabytes"), List.of(Peers.GO), 1 / 3.0);
        share("Cold sync CPU, as a share of fabric8's", pods("cpuSeconds"), List.of("josdk"), 1 / 3.0);
        share("Cold sync CPU, as a share of the best Java peer's", pods("cpuSeconds"), Peers.JAVA_PEERS, 1 / 5.0);
        share("Cold sync CPU, as a multiple of Go's", pods("cpuSeconds"), List.of(Peers.GO), 1.25);
        report.atMost(
                "Cold sync wall time, as a multiple of curl's",
                pods("wallSeconds").applyAsDouble(OURS) / pods("wallSeconds").applyAsDouble("curl"),
                1.25);
        share("A private copy, as a multiple of Go's DeepCopy", pods("copyMicros"), List.of(Peers.GO), 2);
        share("Selecting 100 of 20,000, as a share of the best peer's time", pods("selectMicros"), peers.others(), 0.1);
        ToDoubleFunction<String> events = client -> report.median("replayed events " + client, "perCpuSecond");
        report.chart("Watch events per CPU second (replayed)", peers.all(), events);
        multiple(
                "Watch events per CPU second, as a multiple of the best Java peer's (replayed)",
                events,
                Peers.JAVA_PEERS,
                3);
        multiple("Watch events per CPU second, as a multiple of Go's (replayed)", events, List.of(Peers.GO), 1);
        report.atMost(
                "Ten times the objects: time, as a multiple (replayed)",
                report.median("replayed Pods x10 " + OURS, "wallSeconds")
                        / report.median("replayed Pods x1 " + OURS, "wallSeconds"),
                11);
        report.atMost(
                "Ten times the objects: heap, as a multiple (replayed)",
                10 * heapPerObject("replayed Pods x10", OURS) / heapPerObject("replayed Pods x1", OURS),
                11);
        report.atMost(
                "A relist's peak, as a multiple of the steady heap (replayed)",
                report.median("replayed relist " + OURS, "peakOverSteady"),
                1.5);
    }

    private void controllerTargets() {
        List<String> rivals = controllers().subList(1, controllers().size());

        for (String quantile : List.of("p50", "p99")) {
            share(
                    "Event to reconcile, " + quantile + ", as a multiple of the best peer's (replayed)",
                    client -> report.median("replayed latency " + client, quantile + "Millis"),
                    rivals,
                    1);
        }
        throughput("Reconciles a second with an unchanged child and status", "child", rivals);
        throughput("No-op reconciles a second", "noop", rivals);
        share(
                "A new object's wait behind 5,000 start-up items, as a multiple of Go's (replayed)",
                client -> report.median("replayed newcomer " + client, "p50Millis"),
                List.of(Peers.GO),
                1);
    }

    private void throughput(String name, String scenario, List<String> rivals) {
        ToDoubleFunction<String> rate = client -> report.median(scenario + " " + client, "perSecond");
        multiple(name + ", as a multiple of the best peer's", rate, rivals, 1);
        multiple(
                name + ", as a multiple of the best peer's that gives a private copy",
                rate,
                List.of(Peers.GO, "josdk"),
                1);
    }

    private ToDoubleFunction<String> pods(String figure) {
        return client -> report.median("20,000 Pods " + client, figure);
    }

    /** Less the heap of the same client with nothing cached. */
    private double heapPerObject(String series, String client) {
        return (report.median(series + " " + client, "heapBytes") - report.median("empty " + client, "heapBytes"))
                / report.median(series + " " + client, "objects");
    }

    private void share(String name, ToDoubleFunction<String> cost, List<String> rivals, double target) {
        rivals.stream()
                .filter(peers.all()::contains)
                .mapToDouble(cost)
                .min()
                .ifPresent(best -> report.atMost(name, cost.applyAsDouble(OURS) / best, target));
    }

    private void multiple(String name, ToDoubleFunction<String> rate, List<String> rivals, double target) {
        rivals.stream()
                .filter(peers.all()::contains)
                .mapToDouble(rate)
                .max()
                .ifPresent(best -> report.atLeast(name, rate.applyAsDouble(OURS) / best, target));
    }
}
