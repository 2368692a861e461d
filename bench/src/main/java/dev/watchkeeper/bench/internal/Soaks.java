package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.controlplane.internal.Postgres;
import dev.watchkeeper.simulation.internal.LeaseSimulation;
import dev.watchkeeper.simulation.internal.Simulation;
import dev.watchkeeper.simulation.internal.WatchSimulation;
import dev.watchkeeper.simulation.internal.controllers.ControllerSimulation;
import dev.watchkeeper.testkit.TestCluster;
import java.io.Closeable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** {@code bench/soak}: prints what it did and exits 0, or throws at the first broken promise. */
public final class Soaks {
    private static final Map<String, Integer> COUNTS =
            Map.of("faults", 1000, "simulate", 100_000, "controllers", 20_000);

    private Soaks() {}

    public static void main(String[] args) throws Exception {
        String name = args.length > 0 ? args[0] : "faults";
        int count = args.length > 1 ? Integer.parseInt(args[1]) : COUNTS.getOrDefault(name, 200);
        long seed = args.length > 2 ? Long.parseLong(args[2]) : 1;
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", name.equals("simulate") ? "off" : "error");
        if (name.equals("simulate")) {
            simulate(count, seed);
            return;
        }
        if (name.equals("controllers")) {
            System.out.println(controllers(count, seed) + "; seed " + seed);
            return;
        }
        try (ControlPlane plane = controlPlane()) {
            System.out.println(run(plane, name, count, seed, true) + "; seed " + seed);
        }
    }

    /** On a control plane of its own, which has a garbage collector. */
    static String controllers(int operations, long seed) throws Exception {
        Path scratch = Files.createTempDirectory("watchkeeper-soak-");
        try (Closeable unused = Child.removeAtEnd(scratch);
                Postgres postgres = Postgres.startIfAvailable()
                        .orElseThrow(() ->
                                new IllegalStateException("this soak needs PostgreSQL, or micromamba to install it"))) {
            return ControllerSoak.run(postgres, scratch, operations, seed);
        }
    }

    /** The seeds are divided among the cores. */
    private static void simulate(int histories, long firstSeed) {
        int cores = Runtime.getRuntime().availableProcessors();
        int share = (histories + cores - 1) / cores;
        List<String> failures = IntStream.range(0, cores)
                .parallel()
                .boxed()
                .flatMap(core -> Stream.<Simulation<?>>of(
                                new WatchSimulation(), new LeaseSimulation(), new ControllerSimulation())
                        .flatMap(simulation ->
                                simulation
                                        .search(
                                                firstSeed + (long) core * share,
                                                Math.min(share, histories - core * share))
                                        .stream()))
                .toList();
        failures.forEach(System.out::println);
        check(failures.isEmpty(), () -> "an invariant is broken; replay it with: bench/soak simulate 1 SEED");
        System.out.println(histories
                + " histories each of watches, Leases and controllers broke no invariant; first seed " + firstSeed);
        System.out.println("Those of controllers covered " + new ControllerSimulation().coverage(firstSeed, histories));
    }

    /** Without the watch cache, a compaction really takes the history away. */
    static ControlPlane controlPlane() {
        return ControlPlane.builder()
                .withoutControllerManager()
                .apiServerFlags("--watch-cache=false")
                .start();
    }

    /** Real {@code receivers} take minutes to install. */
    static String run(ControlPlane plane, String name, int count, long seed, boolean receivers) throws Exception {
        try (var cluster = new TestCluster(plane)) {
            Path scratch = Files.createTempDirectory("watchkeeper-soak-");
            cluster.closing(Child.removeAtEnd(scratch));
            return switch (name) {
                case "faults" -> new FaultSoak(cluster, new Random(seed)).run(count);
                case "kills" -> new KillSoak(cluster, scratch, new Random(seed)).run(count);
                case "recorder" ->
                    new RecorderSoak(
                                    cluster,
                                    scratch,
                                    new Random(seed),
                                    receivers ? Receiver.startAll(cluster) : List.of())
                            .run(count);
                case "receivers" -> new ReceiverTrial(cluster, scratch, Receiver.startAll(cluster)).run(count);
                default ->
                    throw new IllegalArgumentException("there is no soak '" + name
                            + "'; there are faults, kills, recorder, receivers, controllers and simulate");
            };
        }
    }

    static void check(boolean holds, Supplier<String> otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise.get());
        }
    }
}
