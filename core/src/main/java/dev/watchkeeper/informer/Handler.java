package dev.watchkeeper.informer;

import io.fabric8.kubernetes.api.model.HasMetadata;

/**
 * Receives changes, one at a time and in order. It may block or throw without harming another handler. An exception is
 * logged and the change is not repeated, unless the delivery is {@link Delivery#durable durable}.
 */
@FunctionalInterface
public interface Handler<T extends HasMetadata> {
    /** Runs on a pooled thread, which may be another each time. */
    void handle(Change<T> change) throws Exception;
}
