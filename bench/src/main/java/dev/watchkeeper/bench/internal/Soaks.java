package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.testkit.TestCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.function.Supplier;

/** {@code bench/soak}: prints what it did and exits 0, or throws at the first broken promise. */
public final class Soaks {
    private Soaks() {}

    public static void main(String[] args) throws Exception {
        String name = args.length > 0 ? args[0] : "faults";
        int count = args.length > 1 ? Integer.parseInt(args[1]) : name.equals("faults") ? 1000 : 200;
        long seed = args.length > 2 ? Long.parseLong(args[2]) : 1;
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
        try (ControlPlane plane = controlPlane()) {
            System.out.println(run(plane, name, count, seed) + "; seed " + seed);
        }
    }

    /** Without the watch cache, a compaction really takes the history away. */
    static ControlPlane controlPlane() {
        return ControlPlane.builder()
                .withoutControllerManager()
                .apiServerFlags("--watch-cache=false")
                .start();
    }

    static String run(ControlPlane plane, String name, int count, long seed) throws Exception {
        try (var cluster = new TestCluster(plane)) {
            Path scratch = Files.createTempDirectory("watchkeeper-soak-");
            cluster.closing(Child.removeAtEnd(scratch));
            return switch (name) {
                case "faults" -> new FaultSoak(cluster, new Random(seed)).run(count);
                case "kills" -> new KillSoak(cluster, scratch, new Random(seed)).run(count);
                case "recorder" -> new RecorderSoak(cluster, scratch, new Random(seed)).run(count);
                default ->
                    throw new IllegalArgumentException(
                            "there is no soak '" + name + "'; there are faults, kills and recorder");
            };
        }
    }

    static void check(boolean holds, Supplier<String> otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise.get());
        }
    }
}
