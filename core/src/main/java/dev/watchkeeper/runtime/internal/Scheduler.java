package dev.watchkeeper.runtime.internal;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs everything that does not run on a caller's thread. Once it is closed, it drops what it is given. */
public interface Scheduler {
    /** Something that runs on a thread of its own. */
    interface Task {
        /** Interrupts it. A loop takes no further step. */
        void cancel();

        /** Waits for it to end, and says whether it has. A task never waits for itself. */
        boolean await(Deadline deadline);
    }

    /** One step of a loop. */
    interface Step {
        /** Returns the pause before the next step, or null to end the loop. */
        @Nullable
        Duration run();
    }

    Clock clock();

    /** A test that causes failures on purpose silences what would report them. */
    default Logger logOf(Class<?> source) {
        return LoggerFactory.getLogger(source);
    }

    /** For the calling thread only. */
    RandomGenerator random();

    /** Runs something that may block, on a pooled thread. */
    void execute(Runnable action);

    /** Runs something that never blocks, once, after a delay. */
    Future<?> schedule(Duration delay, Runnable action);

    /** Takes steps, which may block, until they end or are cancelled. An interrupt alone does not end them. */
    Task loop(String name, Step step);

    /** Runs users' code on a thread of its own: a virtual one if there are many, and the JVM has them. */
    Task startWorker(String name, Runnable action);

    /** Runs something that may block, once, after a delay. */
    default Future<?> executeAfter(Duration delay, Runnable action) {
        return schedule(delay, () -> execute(action));
    }

    /** Like {@link #execute}, for a caller that will wait only so long. */
    default CompletableFuture<?> submit(Runnable action) {
        return CompletableFuture.runAsync(action, this::execute);
    }

    /** Completes when {@code work} has ended, well or badly, or when the time is up; true in the first case. */
    default CompletableFuture<Boolean> within(Duration time, CompletableFuture<?> work) {
        var outcome = new CompletableFuture<Boolean>();
        Future<?> timer = schedule(time, () -> outcome.complete(false));
        var unused = work.whenComplete((result, failure) -> {
            timer.cancel(false);
            outcome.complete(true);
        });
        return outcome;
    }

    /** Spreads a period by a tenth each way, so that processes that started together drift apart. */
    default Duration jitter(Duration period) {
        return Duration.ofNanos((long) (period.toNanos() * random().nextDouble(0.9, 1.1)));
    }

    /** Interrupts every thread, and waits this long for all of them together. */
    default void close(Duration grace) {}
}
