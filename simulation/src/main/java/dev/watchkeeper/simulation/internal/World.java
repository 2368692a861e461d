package dev.watchkeeper.simulation.internal;

import java.util.Comparator;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * True time, and everything that is due in it. Code that would block instead runs the world on from inside its call, so
 * whatever else is due happens meanwhile.
 */
final class World {
    private record Due(long at, long order, Runnable action) {}

    final SplittableRandom random;
    private final PriorityQueue<Due> agenda =
            new PriorityQueue<>(Comparator.comparingLong(Due::at).thenComparingLong(Due::order));
    private long now;
    private long scheduled;
    private @Nullable String violation;

    World(long seed) {
        random = new SplittableRandom(seed);
    }

    static long millis(long count) {
        return count * 1_000_000;
    }

    static long seconds(long count) {
        return millis(count * 1000);
    }

    long now() {
        return now;
    }

    void at(long time, Runnable action) {
        agenda.add(new Due(Math.max(now, time), scheduled++, action));
    }

    void runUntil(long time) {
        runUntil(time, () -> false);
    }

    void runUntil(long time, BooleanSupplier early) {
        while (!early.getAsBoolean()) {
            Due next = agenda.peek();
            if (next == null || next.at() > time) {
                now = Math.max(now, time);
                return;
            }
            agenda.remove();
            now = Math.max(now, next.at());
            next.action().run();
        }
    }

    /** Noted and not thrown, since the code under test survives whatever is thrown at it. */
    void violated(String invariant) {
        violation = violation != null ? violation : invariant;
    }

    Optional<String> violation() {
        return Optional.ofNullable(violation);
    }
}
