package dev.watchkeeper.transport;

import java.time.Duration;

/** The API server refused a request, or gave no usable answer. */
public class ApiException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private final int code;
    private final String reason;
    private final Duration retryAfter;

    /** For tests that stand in for a failing server; each part is described at its accessor. */
    public ApiException(int code, String reason, String message, Duration retryAfter) {
        super(message);
        this.code = code;
        this.reason = reason;
        this.retryAfter = retryAfter;
    }

    /** The HTTP status; 0 if no whole answer came, in which case a write may or may not have happened. */
    public int code() {
        return code;
    }

    /** The server's word for the failure, such as {@code Conflict} or {@code AlreadyExists}; may be empty. */
    public String reason() {
        return reason;
    }

    /** How long the server asked to be left alone; zero if it did not. */
    public Duration retryAfter() {
        return retryAfter;
    }
}
