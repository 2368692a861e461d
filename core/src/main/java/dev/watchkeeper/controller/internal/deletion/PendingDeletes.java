package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Deletes that {@code onDeleted} has yet to handle. A controller without one has the defaults, which do nothing. */
public interface PendingDeletes<T extends HasMetadata> {
    default void observe(Change.OfObject<T> change) {}

    /**
     * Whether every delete before this state of a key is known. A cache runs ahead of its mailbox, and shows our own
     * writes before its watch does, so a successor can be read while the delete before it is still on its way.
     */
    default boolean areKnown(Key key, @Nullable Snapshot<T> object) {
        return true;
    }

    /** Handles a key's deletes in order; without {@code synced} caches, only as far as they are certain. */
    default void handle(Key key, boolean synced, Permit permit) throws Exception {}

    /** Makes sure that this object's delete will be noticed, before a reconcile leaves anything outside. */
    default void remember(Snapshot<T> object) throws IOException, InterruptedException {}

    default Set<Key> keys() {
        return Set.of();
    }

    /** Drops old deletes of keys that are not ours. */
    default void expireOthers() {}

    default void acquired(ShardClaim claim) {}

    /** Completes when the shard's ledger has been stored and closed. */
    default CompletableFuture<?> lost(ShardClaim claim) {
        return CompletableFuture.completedFuture(true);
    }

    default Optional<String> storeProblem() {
        return Optional.empty();
    }
}
