package dev.watchkeeper.client.internal;

import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A write cannot be made until something has gone: an owner's other children, or a child that is being replaced. That
 * is no failure.
 */
public final class PostponedException extends IllegalStateException {
    private static final long serialVersionUID = 1L;

    private final String reason;

    public PostponedException(String reason, String message) {
        super(message);
        this.reason = reason;
    }

    /** For a condition. */
    public String reason() {
        return reason;
    }

    /** The one that caused a failure, if any, through whatever users' code has wrapped it in. */
    public static Optional<PostponedException> in(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(8)
                .filter(PostponedException.class::isInstance)
                .map(PostponedException.class::cast)
                .findFirst();
    }
}
