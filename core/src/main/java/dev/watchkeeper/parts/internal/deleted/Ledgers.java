package dev.watchkeeper.parts.internal.deleted;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * The objects whose delete a controller must not miss, for the shards that this process holds. The defaults keep
 * nothing.
 */
public interface Ledgers<T extends HasMetadata> extends Claims.Listener, Trouble.Source {
    /** What the storage of {@code watchkeeper-store} is as well. */
    interface Factory {
        /** {@code onEntry} hears of each object that is found in a ledger. */
        <T extends HasMetadata> Ledgers<T> ledgers(
                String controller, WatchSpec<T> spec, Codec<T> codec, Claims claims, Consumer<Snapshot<T>> onEntry);
    }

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
