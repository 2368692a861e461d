package dev.watchkeeper.manager.internal;

import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Transport;

/** All that a test kit or a build can change in a manager. It is set in the builder's {@link Internals}. */
public interface Embedding {
    Embedding NONE = new Embedding() {};

    /** The way to the manager's own cluster. */
    default Transport transport(Cluster cluster, Scheduler scheduler) {
        return new HttpTransport(cluster, scheduler);
    }

    default Transport toMember(Cluster cluster, Scheduler scheduler) {
        return new HttpTransport(cluster, scheduler);
    }

    default Scheduler scheduler() {
        return new ThreadScheduler();
    }

    /** Hears of each manager's controllers, before there are any. */
    default void built(ControllerRegistry controllers) {}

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

    /** Whether the manager is built only to derive the operator's manifests. */
    default boolean writesManifests() {
        return false;
    }
}
