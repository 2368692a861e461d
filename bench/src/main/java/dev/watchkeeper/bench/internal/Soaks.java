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
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.TimeUnit;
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
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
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

    /**
     * The seeds are divided among the cores, with a JVM on each. A simulation's threads take turns, so it can use only
     * one core, and pinning it there spares each turn the waking of another.
     */
    private static void simulate(int histories, long firstSeed) throws IOException, InterruptedException {
        int cores = Runtime.getRuntime().availableProcessors();
        int share = (histories + cores - 1) / cores;
        List<Integer> pinnable = pinnableCores();
        List<Process> processes = new ArrayList<>();
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(() -> ProcessHandle.current().children().forEach(ProcessHandle::destroy)));
        for (int core = 0; core * share < histories; core++) {
            List<String> command = new ArrayList<>();
            if (pinnable.size() == cores) {
                command.addAll(List.of("taskset", "-c", pinnable.get(core).toString()));
            }
            command.addAll(Share.command(firstSeed + (long) core * share, Math.min(share, histories - core * share)));
            processes.add(new ProcessBuilder(command).inheritIO().start());
        }
        boolean passed = true;
        for (Process process : processes) {
            passed &= process.waitFor() == 0;
        }
        check(passed, () -> "a simulation failed; replay a broken invariant with: bench/soak simulate 1 SEED");
        System.out.println(histories
                + " histories each of watches, Leases and controllers broke no invariant; first seed " + firstSeed);
        System.out.println("Those of controllers covered " + new ControllerSimulation().coverage(firstSeed, histories));
    }

    /** The cores that this process may use; none without Linux and {@code taskset}. */
    private static List<Integer> pinnableCores() throws IOException {
        Path status = Path.of("/proc/self/status");
        if (!Files.exists(status) || !Files.isExecutable(Path.of("/usr/bin/taskset"))) {
            return List.of();
        }
        return Files.readAllLines(status).stream()
                .filter(line -> line.startsWith("Cpus_allowed_list:"))
                .flatMap(line -> Stream.of(line.replaceFirst(".*:\\s*", "").split(",", -1)))
                .map(range -> range.split("-", -1))
                .flatMap(ends -> IntStream.rangeClosed(
                                Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
                        .boxed())
                .toList();
    }

    /** One core's seeds, in a JVM of their own. It exits 1 if an invariant is broken. */
    static final class Share {
        private static final int BATCH = 100;
        private static final int MOST_FAILURES = 10;

        /** With fewer histories, the optimizing compiler takes more time than it saves. */
        private static final int WORTH_OPTIMIZING = 4000;

        private Share() {}

        static List<String> command(long firstSeed, int count) {
            List<String> command = new ArrayList<>(List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    // Huge pages are Linux's, and compact headers came after JDK 17.
                    "-XX:+IgnoreUnrecognizedVMOptions",
                    "-XX:+UseTransparentHugePages",
                    "-XX:+UseCompactObjectHeaders",
                    "-XX:+UseSerialGC",
                    "-Xms256m",
                    // No history may outlive its run, so a leak ends the search early.
                    "-Xmx512m",
                    "-XX:+ExitOnOutOfMemoryError",
                    "-Xmn128m",
                    "-XX:MaxJavaStackTraceDepth=8",
                    "-XX:TieredStopAtLevel=" + (count < WORTH_OPTIMIZING ? 1 : 4),
                    "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"));
            command.addAll(List.of(
                    "-cp",
                    System.getProperty("java.class.path"),
                    Share.class.getName(),
                    Long.toString(firstSeed),
                    Integer.toString(count)));
            return command;
        }

        public static void main(String[] args) {
            long firstSeed = Long.parseLong(args[0]);
            int count = Integer.parseInt(args[1]);
            boolean passed = search("watches", new WatchSimulation(), firstSeed, count);
            passed &= search("Leases", new LeaseSimulation(), firstSeed, count);
            passed &= search("controllers", new ControllerSimulation(), firstSeed, count);
            System.exit(passed ? 0 : 1);
        }

        /** Prints its progress about once a minute, and at the end. After a failure it goes on with the next batch. */
        private static boolean search(String name, Simulation<?> simulation, long firstSeed, int count) {
            long start = System.nanoTime();
            long printed = start;
            int failures = 0;
            for (int done = 0; done < count && failures < MOST_FAILURES; ) {
                int batch = Math.min(BATCH, count - done);
                Optional<String> failure = simulation.search(firstSeed + done, batch);
                if (failure.isPresent()) {
                    System.out.println(name + ", " + failure.get());
                    failures++;
                }
                done += batch;
                long now = System.nanoTime();
                if (done == count || now - printed >= TimeUnit.MINUTES.toNanos(1)) {
                    printed = now;
                    System.out.println("%s from seed %d: %d of %d histories in %.1f s"
                            .formatted(name, firstSeed, done, count, (now - start) / 1e9));
                }
            }
            return failures == 0;
        }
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
