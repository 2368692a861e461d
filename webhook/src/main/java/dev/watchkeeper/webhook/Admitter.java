package dev.watchkeeper.webhook;

import io.fabric8.kubernetes.api.model.HasMetadata;

/**
 * Validates or defaults an object. Returning admits it. Throwing denies it, and the exception's message is what the
 * person or program that sent it reads.
 */
@FunctionalInterface
public interface Admitter<T extends HasMetadata> {
    /**
     * Judges one request. Requests run side by side, each on a pooled thread.
     *
     * @param object a private copy, which a defaulter changes in place
     */
    void admit(T object, Admission<T> request) throws Exception;
}
