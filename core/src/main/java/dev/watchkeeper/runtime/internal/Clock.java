package dev.watchkeeper.runtime.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** The time, and the one way to wait for it. */
public interface Clock {
    Clock SYSTEM = new Clock() {
        @Override
        public long nanos() {
            return System.nanoTime();
        }

        @Override
        public Instant now() {
            return Instant.now();
        }

        @Override
        public void sleep(Duration time) throws InterruptedException {
            NANOSECONDS.sleep(time.toNanos());
        }
    };

    /** Monotonic, from an arbitrary origin: only differences have a meaning. */
    long nanos();

    /** The time of day, for what people read. No decision rests on it. */
    Instant now();

    void sleep(Duration time) throws InterruptedException;

    /** Returns when something has ended, well or badly, or when the time is up. */
    default void await(Future<?> future, Duration atMost) throws InterruptedException {
        try {
            future.get(atMost.toNanos(), NANOSECONDS);
        } catch (ExecutionException | CancellationException | TimeoutException e) {
            // The caller asks the future.
        }
    }

    /** The time that has passed since an earlier {@link #nanos()}. */
    default Duration since(long nanos) {
        return Duration.ofNanos(nanos() - nanos);
    }

    /** A lock that may be held across a wait, which a simulation has to know of. */
    default Lock newLock() {
        return new ReentrantLock();
    }
}
