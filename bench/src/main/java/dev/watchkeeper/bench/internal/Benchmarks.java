package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;

/** {@code bench/run}: interleaved runs in fresh processes, with default JVM flags unless a target names one. */
public final class Benchmarks {
    private static final int EVENTS = 300_000;
    /** {@code sync} is a piece of {@code peers}, and {@code divided} of {@code sharding}. */
    private static final List<String> ALL = List.of(
            "peers",
            "kinds",
            "job",
            "fresh",
            "idle",
            "store",
            "recorder",
            "sharding",
            "clusters",
            "references",
            "fleet");

    private final Report report;
    private final Path scratch;
    private final Scale scale;

    private Benchmarks(Path scratch, Scale scale) {
        this.report = new Report();
        this.scratch = scratch;
        this.scale = scale;
    }

    public static void main(String[] args) throws Exception {
        Path scratch = Files.createTempDirectory("watchkeeper-bench-");
        try (Closeable unused = Child.removeAtEnd(scratch)) {
            var benchmarks = new Benchmarks(scratch, new Scale());
            for (String name : args.length == 0 ? ALL : List.of(args)) {
                benchmarks.run(name);
                benchmarks.report.save();
            }
            benchmarks.report.finish();
        }
    }

    private void run(String part) throws Exception {
        switch (part) {
            case "peers" -> new Comparison(report, peers(), scale, scratch).run();
            case "sync" -> ColdSync.run(report, peers(), scale);
            case "kinds" -> new KindsBench(report, peers(), scale).run();
            case "job" -> new JobBench(report, peers(), scale, scratch).run();
            case "fresh" -> new FreshBench(report, peers(), scale, scratch).run();
            case "idle" -> new IdleBench(report, peers(), scale, scratch).run();
            case "store" -> store();
            case "recorder" -> RecorderBench.run(report, scratch);
            case "fleet" -> new FleetBench().run(report);
            case "sharding" -> {
                sharding();
                DividedBench.run(report);
            }
            case "divided" -> DividedBench.run(report);
            case "clusters" -> ClustersBench.run(report);
            case "references" -> ReferencesBench.run(report);
            default ->
                throw new IllegalArgumentException("there is no benchmark '" + part + "'; there are "
                        + String.join(", ", ALL) + ", sync and divided");
        }
    }

    private Peers peers() throws IOException, InterruptedException {
        return new Peers(report, scratch, scale.warmUpSeconds());
    }

    private void sharding() throws Exception {
        try (ControlPlane plane =
                        ControlPlane.builder().withoutControllerManager().start();
                var cluster = new TestCluster(plane)) {
            for (int round = 0; round < 5; round++) {
                report.run("leadership", Json.object().put("takeOverSeconds", takeOver(cluster)));
            }
            report.run("sharding", new ShardingSoak(cluster, scratch, 15).run());
        }
        report.atMost(
                "Seconds from a leader's clean stop to its standby's first reconcile",
                report.median("leadership", "takeOverSeconds"),
                3);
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

    private static double takeOver(TestCluster cluster) throws InterruptedException {
        cluster.manager()
                .client()
                .apply(new SecretBuilder()
                        .withNewMetadata()
                        .withName("s")
                        .endMetadata()
                        .build());
        var reconciled = new Semaphore(0);
        try (Manager leader = cluster.builder().leaderElection("bench").build();
                Manager standby = cluster.builder().leaderElection("bench").build()) {
            for (Manager manager : List.of(leader, standby)) {
                manager.controller(Secret.class).reconcile((secret, context) -> {
                    reconciled.release();
                    return Result.done();
                });
            }
            leader.start();
            reconciled.acquire();
            cluster.awaitQuiescence(standby.start());
            reconciled.drainPermits();
            long start = System.nanoTime();
            leader.close();
            reconciled.acquire();
            return (System.nanoTime() - start) / 1e9;
        }
    }

    private void store() throws Exception {
        try (ControlPlane plane = PodCluster.start()) {
            for (int round = 0; round < scale.rounds(); round++) {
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
            for (int round = 0; round < scale.rounds(); round++) {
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
                0.4);
        report.atMost(
                "Time until a restored cache is proven current, as a share of a cold sync",
                report.median("restored", "provenSeconds") / report.median("cold", "provenSeconds"),
                0.5);
        report.atLeast(
                "Watch throughput with SQLite, as a share of that without",
                report.median("replay with SQLite", "eventsPerSecond")
                        / report.median("replay in memory", "eventsPerSecond"),
                0.75);
    }
}
