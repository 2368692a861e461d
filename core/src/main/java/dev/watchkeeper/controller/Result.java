package dev.watchkeeper.controller;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a reconcile that succeeded ends. */
public final class Result {
    private static final Result DONE = new Result(null, null, "");

    private final @Nullable Duration delay;
    private final @Nullable String reason;
    private final String message;

    private Result(@Nullable Duration delay, @Nullable String reason, String message) {
        this.delay = delay == null
                ? null
                : delay.isNegative() ? Duration.ZERO : delay.toDays() > 3650 ? Duration.ofDays(3650) : delay;
        this.reason = reason;
        this.message = message;
    }

    /** Nothing more to do until something changes. */
    public static Result done() {
        return DONE;
    }

    /** Done for now: reconcile again after this time, or sooner if something changes. */
    public static Result againAfter(Duration delay) {
        return new Result(requireNonNull(delay), null, "");
    }

    /**
     * Not done until something that the controller watches has changed. Nothing is pruned, since the reconcile may not
     * have come to every child. With {@link ControllerBuilder#reportsReady()}, {@code Ready} is false meanwhile.
     *
     * @param reason one word in CamelCase, such as {@code WaitingForPods}
     */
    public static Result waiting(String reason, String message) {
        return new Result(null, Conditions.checkedReason(reason), message);
    }

    /** The same for something that no watch will tell of: look again after this time. */
    public static Result waiting(String reason, String message, Duration delay) {
        return new Result(requireNonNull(delay), Conditions.checkedReason(reason), message);
    }

    /** When to reconcile again, if nothing changes first. */
    public Optional<Duration> delay() {
        return Optional.ofNullable(delay);
    }

    /** Present if the reconcile is {@link #waiting waiting}. */
    public Optional<String> reason() {
        return Optional.ofNullable(reason);
    }

    /** Whether it was made by {@link #waiting waiting}. */
    public boolean isWaiting() {
        return reason != null;
    }

    /** What it is waiting for; otherwise empty. */
    public String message() {
        return message;
    }

    @Override
    public String toString() {
        return reason != null
                ? "waiting (" + reason + "): " + message
                : delay == null ? "done" : "again after " + delay;
    }
}
