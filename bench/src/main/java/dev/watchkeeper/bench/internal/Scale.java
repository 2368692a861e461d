package dev.watchkeeper.bench.internal;

/**
 * How much is measured. The environment variables {@code BENCH_ROUNDS}, {@code BENCH_OBJECTS} and {@code BENCH_SECONDS}
 * shrink a run, to try a scenario out.
 */
final class Scale {
    int rounds() {
        return setting("BENCH_ROUNDS", 3);
    }

    /** The objects of each kind that are loaded into a fresh control plane. */
    int objects() {
        return setting("BENCH_OBJECTS", 2000);
    }

    int seconds(int usual) {
        return setting("BENCH_SECONDS", usual);
    }

    int warmUpSeconds() {
        return seconds(15);
    }

    private static int setting(String name, int usual) {
        String value = System.getenv(name);
        return value == null ? usual : Integer.parseInt(value);
    }
}
