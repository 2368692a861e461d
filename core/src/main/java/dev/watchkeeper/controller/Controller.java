package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Key;
import io.fabric8.kubernetes.api.model.HasMetadata;

/** A controller that has been built. Thread-safe; not for users to implement. */
public interface Controller<T extends HasMetadata> extends AutoCloseable {
    /** The name in logs and metrics. */
    String name();

    /** Asks for a reconcile, for a reason from outside the cluster. A key with no object is ignored. */
    void trigger(Key key);

    /**
     * The same, and says whether this process holds the key. If it does not, being a standby or having other shards,
     * nothing is reconciled, and the replica that holds the key is not told.
     */
    boolean tryTrigger(Key key);

    /** Adds a source, also while running. Reconciles wait until it is synced. */
    <S extends HasMetadata> void watch(Source<T, S> source);

    /** Drops a source, and its informer if nothing else uses it. */
    void unwatch(Source<T, ?> source);

    /** Lets running reconciles finish, and frees everything. Finalizers stay on their objects. */
    @Override
    void close();
}
