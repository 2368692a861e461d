package dev.watchkeeper.informer;

import org.jspecify.annotations.Nullable;

/** Stored state cannot be used, and retrying will not help: it is someone else's, in use, too new or damaged. */
public final class StateException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public StateException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
