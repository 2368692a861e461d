package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Refusal;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One feature of one controller. The kernel calls its parts in their order, and knows nothing else of them. A part that
 * implements {@link Claims.Listener} also hears when shards come and go.
 */
public interface Part<T extends HasMetadata> {
    /** The parts after this one, and at their end the user's function. */
    interface Next<T extends HasMetadata> {
        Outcome run(Turn<T> turn) throws Exception;
    }

    /** For a part that works on keys between their turns. */
    interface Detached {
        boolean isAtWorkOn(Predicate<Key> keys);

        /** Completes when that work has ended. */
        CompletableFuture<?> cancel(Predicate<Key> keys);
    }

    default void start() {}

    /** Sees a change of the controller's own kind, before its key is queued. Returns true if no filter may drop it. */
    default boolean observe(Change.OfObject<T> change) {
        return false;
    }

    /** Why a key has to wait; null if it need not. On any thread. */
    default @Nullable Refusal refusal(Key key, @Nullable Snapshot<T> object) {
        return null;
    }

    /** Runs first whenever a worker has the key, even if the caches are not ready. */
    default void begin(Attempt attempt) throws Exception {}

    /** Runs once the caches are ready, whether or not the key has an object. */
    default void prepare(Attempt attempt, @Nullable Snapshot<T> object) throws Exception {}

    default Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        return next.run(turn);
    }

    default Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
        return next.run(turn);
    }

    /**
     * Tells the object that its turn has failed. Returns false to have the key retried, even after a terminal failure.
     */
    default boolean failed(Turn<T> turn, Outcome.Report report) {
        return true;
    }

    /** The key's object has gone, has a successor, or has become another replica's. */
    default void forget(Key key) {}

    default CompletableFuture<?> close() {
        return CompletableFuture.completedFuture(true);
    }
}
