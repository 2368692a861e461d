package dev.watchkeeper.internal;

import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Transport;
import io.fabric8.kubernetes.client.Config;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Lets the test kit put a manager on a server in memory, run its controllers by hand, and crash it. */
public interface Embedding {
    /** It travels among a configuration's additional properties, so that the public API needs no place for it. */
    static Embedding of(Cluster cluster) {
        Map<String, Object> properties = cluster.config().getAdditionalProperties();
        return properties != null && properties.get(Embedding.class.getName()) instanceof Embedding embedding
                ? embedding
                : new Embedding() {};
    }

    default Transport transport(Cluster cluster, Scheduler scheduler) {
        return new HttpTransport(cluster, scheduler);
    }

    /** What the manager's way to each member cluster is wrapped in. */
    default Transport toMember(Transport wire) {
        return wire;
    }

    default Scheduler scheduler() {
        return new ThreadScheduler();
    }

    /** A simulation makes do with fewer shards. */
    default Partitioning partitioning(Partitioning chosen) {
        return chosen;
    }

    /**
     * Once it is lost, a manager without an election writes nothing and reports nothing, as if its process had died.
     */
    default Permit life() {
        return Permit.ALWAYS;
    }

    /**
     * Offers a change to the operator's manifests, and says whether they are being written. Whoever makes one brings
     * its own role along.
     */
    default boolean deploys(Consumer<Manifests> edit) {
        return false;
    }

    default Config addTo(Config config) {
        config.setAdditionalProperties(new HashMap<>(Map.of(Embedding.class.getName(), this)));
        return config;
    }
}
