package dev.watchkeeper.informer;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.manager.internal.ManagedInformer;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Optional;

/**
 * A cache of one kind that heals itself, and the changes to it. The cache starts filling when it is first subscribed
 * to, awaited or read. Thread-safe; not for users to implement.
 */
public interface Informer<T extends HasMetadata> extends Cache<T>, AutoCloseable {
    /** An informer without a manager, with connections and threads of its own. */
    static <T extends HasMetadata> Informer<T> open(Cluster cluster, Watch<T> watch) {
        return ManagedInformer.standalone(cluster, watch, null);
    }

    /**
     * The same with a store, for {@link Delivery#durable} subscribers and a warm start. The caller closes the store.
     */
    static <T extends HasMetadata> Informer<T> open(Cluster cluster, Watch<T> watch, StateStore store) {
        return ManagedInformer.standalone(cluster, watch, store);
    }

    /** Adds a handler with {@link Delivery#coalesced()}. */
    default Subscription subscribe(Handler<T> handler) {
        return subscribe(Delivery.coalesced(), handler);
    }

    /**
     * Adds a handler, at any time. It gets what exists as {@link Change.Added}, then {@link Change.Synced}, then
     * changes.
     */
    Subscription subscribe(Delivery delivery, Handler<T> handler);

    /** Adds an index, at any time; it covers every object on return. */
    void addIndex(Index<T> index);

    /** Waits until the first state is complete and proven current, and says whether it is. */
    boolean awaitSync(Duration timeout) throws InterruptedException;

    /** Why the informer is blind, forbidden or not yet synced; empty while it is healthy. */
    Optional<String> problem();

    /** How long ago the server last proved that the watch works. A quiet watch gets such proof about twice a minute. */
    Duration sinceContact();

    /** For how long the watch has worked without an outage. Changes from before that may have come late. */
    Duration sinceOutage();

    /** Ends these subscriptions, and the watch too if nothing else shares it. */
    @Override
    void close();
}
