package dev.watchkeeper.controller.internal.source;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.EventRecorder;
import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.storage.Storage;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a manager lends to its controllers in one cluster.
 *
 * @param references the watches that controllers keep for what their objects refer to, which share a limit
 * @param storage null without a store
 * @param member the cluster's name; empty for the manager's own
 * @param clusterId tells the cluster from all others; it makes a request the first time
 */
public record ControllerServices(
        InformerRegistry informers,
        Set<Object> references,
        Clients clients,
        EventRecorder events,
        SecretReads secretReads,
        @Nullable Storage storage,
        Claims claims,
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
        return clients.isDryRun();
    }

    public JsonCodec classes() {
        return clients.classes();
    }

    public Clock clock() {
        return scheduler.clock();
    }

    /** Whether this process has the claim on a key. Acting takes a {@link Permit} too. */
    public boolean isOurs(Key key) {
        return claims.of(key.namespace(), key.name()) != null;
    }

    public int shardOf(Key key) {
        return claims.partitioning().shardOf(key.namespace(), key.name());
    }
}
