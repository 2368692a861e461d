package dev.watchkeeper.runtime.internal;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;

/** A moment that several waits share, so that together they end on time. */
public final class Deadline {
    private final Clock clock;
    private final long at;

    private Deadline(Clock clock, long at) {
        this.clock = clock;
        this.at = at;
    }

    public static Deadline after(Clock clock, Duration time) {
        return new Deadline(clock, clock.nanos() + time.toNanos());
    }

    /** Zero once it has passed. */
    public Duration remaining() {
        return Duration.ofNanos(Math.max(0, at - clock.nanos()));
    }

    public boolean hasPassed() {
        return at - clock.nanos() <= 0;
    }

    /**
     * Waits for something to end, well or badly, and says whether it has. Shutdowns wait this way, so an interrupt does
     * not cut it short, and is kept for the caller.
     */
    public boolean await(Future<?> future) {
        boolean interrupted = Thread.interrupted();
        while (!future.isDone() && !hasPassed()) {
            try {
                clock.await(future, remaining());
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return future.isDone();
    }

    /** Polls a condition until it holds, the time is up, or the thread is interrupted. */
    public void awaitUntil(BooleanSupplier condition) {
        try {
            while (!condition.getAsBoolean() && !hasPassed()) {
                clock.sleep(Duration.ofMillis(5));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
