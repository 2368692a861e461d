package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Result;
import org.jspecify.annotations.Nullable;

/** How a {@link Reconciliation} ended. */
public sealed interface Outcome {
    /** There was no object to reconcile. */
    record Nothing() implements Outcome {}

    /** The caches cannot be relied on yet. */
    record NotReady() implements Outcome {}

    record Succeeded(Result result, boolean cleanup) implements Outcome {}

    /** The object is null if it failed before an object was reached, as in {@code onDeleted} */
    record Failed(Throwable cause, @Nullable Snapshot<?> object, boolean cleanup) implements Outcome {}
}
