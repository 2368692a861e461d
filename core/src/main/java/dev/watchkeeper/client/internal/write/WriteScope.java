package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.state.CacheView;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.runtime.internal.Permit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * What one reconcile lends to its clients in one cluster.
 *
 * @param elsewhere says which children can have no owner reference
 * @param onUnwatchedChild hears of a child that no watch takes in
 * @param onObstacle hears of an object, and its version, that has a name which the owner wants
 * @param ownerCheck is given a check that asks this cluster after the owner, and returns the one to use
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
        UnaryOperator<OwnerCheck> ownerCheck) {}
