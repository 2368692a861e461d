package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Trouble;
import org.jspecify.annotations.Nullable;

/** How a {@link Reconciliation} ended. */
public sealed interface Outcome {
    /** There was no object to reconcile. */
    record Nothing() implements Outcome {}

    /** It could not begin. */
    record Refused(Refusal refusal) implements Outcome {}

    /** {@code rest} says what the object still waits for, if anything, and {@code cause} says it in words. */
    record Succeeded(Result result, Trouble.@Nullable Sort rest, String cause) implements Outcome {}

    /** The cleanup has done its work, and the object may go if the evidence holds. */
    record CleanedUp(Evidence.CleanedUp evidence) implements Outcome {}

    /** A failure in the words for its object. A {@code routine} one will most likely pass at the next attempt. */
    record Report(Throwable cause, String reason, String message, boolean terminal, boolean routine) {}

    /** Whether nothing has failed, and nothing is waited for. */
    default boolean isDone() {
        return this instanceof Succeeded success && success.rest() == null;
    }

    static Outcome resting(Trouble.Sort rest, String cause) {
        return new Succeeded(Result.done(), rest, cause);
    }

    /** The object is null if it failed before an object was reached, as in {@code onDeleted}. */
    record Failed(Throwable cause, @Nullable Snapshot<?> object, boolean cleanup) implements Outcome {}
}
