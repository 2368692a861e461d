package dev.watchkeeper.controller;

import io.fabric8.kubernetes.api.model.HasMetadata;

/**
 * Makes the world match one object. It is told what should be, not what changed, so it must look at everything each
 * time and be safe to repeat.
 */
@FunctionalInterface
public interface Reconciler<T extends HasMetadata> {
    /**
     * Reconciles one object, on a worker. It may block. Calls for different keys overlap; those for one key never do.
     *
     * @param object a private copy
     * @throws Exception to be called again with backoff, for ever, unless it is a {@link TerminalException}
     */
    Result reconcile(T object, Context<T> context) throws Exception;
}
