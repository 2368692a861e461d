package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.Snapshot;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What one reconcile lends to its clients.
 *
 * @param mandate throws once the lease is lost or the reconcile is over
 * @param marked says which children are owned by a mark
 * @param onUnwatchedChild hears of a child that no watch takes in
 * @param atHome asks after the object, if it is in another cluster than these clients
 */
public record WriteScope(
        String controller,
        Set<String> formerManagers,
        Snapshot<?> object,
        CacheView caches,
        Runnable mandate,
        WriteMemory memory,
        Echoes.Run echoes,
        RequestLog log,
        Fights fights,
        Predicate<Target<?>> marked,
        Consumer<Target<?>> onUnwatchedChild,
        @Nullable OwnerCheck atHome) {
    /** In a member cluster, an object of the same kind and name is another. */
    boolean isReconciled(Target<?> target) {
        return atHome == null && target.is(object);
    }
}
