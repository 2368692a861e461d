package dev.watchkeeper.transport.internal.http;

import dev.watchkeeper.transport.Kind;

/** Hears of every request, on the thread that made it. */
public interface RequestObserver {
    RequestObserver NONE = new RequestObserver() {};

    /** {@code code} is 0 if no answer came. The time is that until the answer's headers. */
    default void answered(String method, int code, long nanos, boolean watch) {}

    default void throttled(String method, long nanos) {}

    default void discoveryRequested() {}

    default void notServed(Kind<?> kind) {}
}
