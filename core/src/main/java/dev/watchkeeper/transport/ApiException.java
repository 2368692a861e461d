package dev.watchkeeper.transport;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The API server refused a request, or gave no usable answer. */
public class ApiException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private final int code;
    private final String reason;
    private final Duration retryAfter;
    private final transient @Nullable List<StatusCause> causes;

    /** For tests that stand in for a failing server; each part is described at its accessor. */
    public ApiException(int code, String reason, String message, Duration retryAfter) {
        this(code, reason, message, retryAfter, List.of());
    }

    /** The same, with {@link #causes()}. */
    public ApiException(int code, String reason, String message, Duration retryAfter, List<StatusCause> causes) {
        super(message);
        this.code = code;
        this.reason = reason;
        this.retryAfter = retryAfter;
        this.causes = List.copyOf(causes);
    }

    /**
     * The server's separate complaints, often none. Each has a reason such as {@code FieldValueInvalid}, a field such
     * as {@code spec.template}, and a message; what the server left out is empty. For a Secret, messages are withheld,
     * as they can quote its values.
     */
    public List<StatusCause> causes() {
        return requireNonNullElse(causes, List.of());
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
