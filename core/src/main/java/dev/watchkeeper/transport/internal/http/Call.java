package dev.watchkeeper.transport.internal.http;

import dev.watchkeeper.transport.ApiException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** A request that has been sent. Its answer is awaited separately, so that the server can work meanwhile. */
public interface Call extends AutoCloseable {
    /** Reads a successful answer's body. */
    interface Reader<R> {
        R read(InputStream body) throws IOException;
    }

    /** Waits for the answer to begin, and returns its status, or throws an {@link ApiException} with code 0. */
    int status();

    /** Hands the body of a success to {@code reader}, or throws an {@link ApiException}. */
    <R> R read(Reader<R> reader);

    /** What the server's {@code Warning} headers said, once the answer has begun. */
    default List<String> warnings() {
        return List.of();
    }

    /** Whether the credentials were refused, and others have been found since. */
    default boolean hasNewCredentials() {
        return false;
    }

    /** Lets a reader return before the end of the body, at the price of the connection. */
    default void abandon() {}

    @Override
    default void close() {}
}
