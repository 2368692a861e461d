package dev.watchkeeper.transport.internal.http;

import dev.watchkeeper.transport.ApiException;

/** Carries requests to an API server, each exactly once. Thread-safe. */
public interface Transport extends AutoCloseable {
    /**
     * Sends a request. The caller reads and closes the result.
     *
     * @throws ApiException with code 0 if it could not be sent
     */
    Call send(Request request);

    @Override
    default void close() {}
}
