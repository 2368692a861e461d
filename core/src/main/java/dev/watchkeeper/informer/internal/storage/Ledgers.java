package dev.watchkeeper.informer.internal.storage;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/**
 * The objects whose delete a controller must not miss, for the shards that this process holds. The defaults keep
 * nothing.
 */
public interface Ledgers<T extends HasMetadata> extends Claims.Listener, Trouble.Source {
    default boolean areLoadedFor(Key key) {
        return true;
    }

    /** Returns once the object is in the store. */
    default void enter(Snapshot<T> object) throws IOException, InterruptedException {}

    /** Keeps the last known state of an object that has been entered, or that has just gone. It does not block. */
    default void note(Change.OfObject<T> change) {}

    default void remove(Snapshot<T> object) {}

    @Override
    default void acquired(ShardClaim claim) {}

    /** Completes when the shard's ledger has been stored and closed. */
    @Override
    default CompletableFuture<?> lost(ShardClaim claim) {
        return CompletableFuture.completedFuture(true);
    }
}
