package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.Closeable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** {@code bench/run}: interleaved runs in fresh processes, with default JVM flags unless a target names one. */
public final class Benchmarks {
    private static final int ROUNDS = 3;
    private static final int EVENTS = 300_000;

    private final Report report = new Report();
    private final Path scratch;

    private Benchmarks(Path scratch) {
        this.scratch = scratch;
    }

    public static void main(String[] args) throws Exception {
        Path scratch = Files.createTempDirectory("watchkeeper-bench-");
        try (Closeable unused = Child.removeAtEnd(scratch)) {
            var benchmarks = new Benchmarks(scratch);
            for (String name :
                    args.length > 0 ? List.of(args) : List.of("cache", "store", "recorder", "sharding", "fleet")) {
                switch (name) {
                    case "cache" -> benchmarks.cache();
                    case "store" -> benchmarks.store();
                    case "recorder" -> RecorderBench.run(benchmarks.report, scratch);
                    case "fleet" -> new FleetBench().run(benchmarks.report);
                    case "sharding" -> benchmarks.sharding();
                    default ->
                        throw new IllegalArgumentException("there is no benchmark '" + name
                                + "'; there are cache, store, recorder, sharding and fleet");
                }
            }
            benchmarks.report.finish();
        }
    }

    private void cache() throws Exception {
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
            for (int round = 0; round < ROUNDS; round++) {
                for (String client : List.of("watchkeeper", "fabric8")) {
                    report.run(client, Jvm.probe(List.of(), SyncProbe.class, client, plane.kubeconfig()));
                }
            }
        }
        report.atMost("Heap bytes per Pod", report.median("watchkeeper", "heapBytesPerPod"), 1500);
        report.atMost(
                "Cold sync CPU, as a share of fabric8's",
                report.median("watchkeeper", "cpuSeconds") / report.median("fabric8", "cpuSeconds"),
                1 / 3.0);
    }

    private void sharding() throws Exception {
        try (ControlPlane plane =
                        ControlPlane.builder().withoutControllerManager().start();
                var cluster = new TestCluster(plane)) {
            report.run("sharding", new ShardingSoak(cluster, scratch, 15).run());
        }
        report.atLeast(
                "Throughput of three replicas, as a multiple of one's",
                report.median("sharding", "threeReplicasPerSecond") / report.median("sharding", "oneReplicaPerSecond"),
                2.5);
        report.atMost(
                "Seconds to rebalance after a join, with the JVM's start",
                report.median("sharding", "joinSeconds"),
                20);
        report.atMost("Seconds to rebalance after a death", report.median("sharding", "deathSeconds"), 45);
    }

    private void store() throws Exception {
        try (ControlPlane plane = PodCluster.start()) {
            for (int round = 0; round < ROUNDS; round++) {
                for (String series : List.of("cold", "restored")) {
                    report.run(
                            series,
                            Jvm.probe(
                                    List.of(),
                                    StoreProbe.class,
                                    "restore",
                                    plane.kubeconfig(),
                                    scratch.resolve("restore-" + round)));
                }
            }
        }
        try (var replay = new Replay(Kind.of(Pod.class), Pods::number, PodCluster.PODS, EVENTS)) {
            for (int round = 0; round < ROUNDS; round++) {
                report.run(
                        "replay in memory",
                        Jvm.probe(List.of(), StoreProbe.class, "events", replay.url(), "-", EVENTS));
                report.run(
                        "replay with SQLite",
                        Jvm.probe(
                                List.of(),
                                StoreProbe.class,
                                "events",
                                replay.url(),
                                scratch.resolve("events-" + round),
                                EVENTS));
            }
        }
        report.atMost(
                "Restore time, as a share of a cold sync",
                report.median("restored", "filledSeconds") / report.median("cold", "filledSeconds"),
                0.5);
        report.atLeast(
                "Watch throughput with SQLite, as a share of that without",
                report.median("replay with SQLite", "eventsPerSecond")
                        / report.median("replay in memory", "eventsPerSecond"),
                0.7);
    }
}
