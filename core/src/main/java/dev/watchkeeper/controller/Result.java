package dev.watchkeeper.controller;

import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a reconcile that succeeded ends. */
public final class Result {
    private static final Result DONE = new Result(null);

    private final @Nullable Duration delay;

    private Result(@Nullable Duration delay) {
        this.delay = delay;
    }

    /** Nothing more to do until something changes. */
    public static Result done() {
        return DONE;
    }

    /** Reconcile again after this time, or sooner if something changes. */
    public static Result againAfter(Duration delay) {
        return new Result(delay.isNegative() ? Duration.ZERO : delay.toDays() > 3650 ? Duration.ofDays(3650) : delay);
    }

    /** Empty for {@link #done()}. */
    public Optional<Duration> delay() {
        return Optional.ofNullable(delay);
    }

    @Override
    public String toString() {
        return delay == null ? "done" : "again after " + delay;
    }
}
