package dev.watchkeeper.runtime.internal;

import java.time.Duration;

/** A delay that doubles with each failure, up to a cap. */
public record Backoff(Duration first, Duration cap) {
    public Backoff {
        if (first.isNegative() || first.isZero() || cap.compareTo(first) < 0) {
            throw new IllegalArgumentException(
                    "a backoff needs a positive first delay and a cap at or above it, not " + first + " and " + cap);
        }
    }

    /** The delay after the given number of failures in a row, from 1. */
    public Duration after(int failures) {
        return Duration.ofNanos(
                (long) Math.min((double) cap.toNanos(), Math.scalb((double) first.toNanos(), failures - 1)));
    }

    public static Duration shorter(Duration a, Duration b) {
        return a.compareTo(b) <= 0 ? a : b;
    }

    public static Duration longer(Duration a, Duration b) {
        return a.compareTo(b) >= 0 ? a : b;
    }

    public static Duration positive(String what, Duration value) {
        if (value.compareTo(Duration.ofMillis(1)) < 0 || value.toDays() > 3650) {
            throw new IllegalArgumentException(what + " must be from a millisecond to ten years, not " + value);
        }
        return value;
    }
}
