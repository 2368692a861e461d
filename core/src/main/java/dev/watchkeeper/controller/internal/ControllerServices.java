package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.checkpoint.internal.Checkpoints;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.EventRecorder;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a manager lends to its controllers.
 *
 * @param checkpoints null without a store
 */
public record ControllerServices(
        InformerRegistry informers,
        Clients clients,
        EventRecorder events,
        @Nullable Checkpoints checkpoints,
        ShardOwnership ownership,
        Scheduler scheduler,
        Duration drainTimeout) {
    Clock clock() {
        return scheduler.clock();
    }

    @Nullable
    ShardClaim claimOn(Key key) {
        return ownership.claimOn(key.namespace(), key.name());
    }

    int shardOf(Key key) {
        return ownership.shardOf(key.namespace(), key.name());
    }
}
