package dev.watchkeeper.controller;

import io.fabric8.kubernetes.api.model.HasMetadata;

/**
 * Undoes what a reconciler did, before its object goes. Returning lets the object go, unless {@link Context#notYet} was
 * called; throwing is retried for ever. It may run more than once, and for an object that was never reconciled.
 */
@FunctionalInterface
public interface Cleanup<T extends HasMetadata> {
    /** Runs on a worker with a private copy, never beside a reconcile of the same key. */
    void cleanUp(T object, Context<T> context) throws Exception;
}
