package dev.watchkeeper.controller.internal.source;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.checkpoint.internal.Checkpoints;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.EventRecorder;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a manager lends to its controllers in one cluster.
 *
 * @param references the watches of single objects, which are kept out of roles, stores and health
 * @param checkpoints null without a store
 * @param member the cluster's name; empty for the manager's own
 * @param clusterId tells the cluster from all others; it makes a request the first time
 */
public record ControllerServices(
        InformerRegistry informers,
        InformerRegistry references,
        Clients clients,
        EventRecorder events,
        @Nullable Checkpoints checkpoints,
        ShardOwnership ownership,
        Scheduler scheduler,
        Duration drainTimeout,
        @Nullable ObservationRegistry observations,
        String member,
        Supplier<String> clusterId) {
    /** A name as diagnostics show it: with the member cluster's, if this is one. */
    public String qualified(String name) {
        return member.isEmpty() ? name : name + "@" + member;
    }

    public boolean isDryRun() {
        return clients.plan() != null;
    }

    public Clock clock() {
        return scheduler.clock();
    }

    public @Nullable ShardClaim claimOn(Key key) {
        return ownership.claimOn(key.namespace(), key.name());
    }

    public int shardOf(Key key) {
        return ownership.partitioning().shardOf(key.namespace(), key.name());
    }
}
