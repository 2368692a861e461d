package dev.watchkeeper.client.internal;

import dev.watchkeeper.runtime.internal.Permit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What one reconcile lends to its clients in one cluster.
 *
 * @param elsewhere says which children can have no owner reference
 * @param onUnwatchedChild hears of a child that no watch takes in
 * @param onObstacle hears of an object, and its version, that has a name which the owner wants
 * @param atHome asks after the owner, if it is in another cluster than these clients
 */
public record WriteScope(
        Claimant we,
        CacheView caches,
        Permit permit,
        WriteMemory memory,
        Echoes.Run echoes,
        RequestLog log,
        Fights fights,
        Predicate<Target<?>> elsewhere,
        Consumer<Target<?>> onUnwatchedChild,
        BiConsumer<Target<?>, String> onObstacle,
        @Nullable OwnerCheck atHome) {}
