package dev.watchkeeper.informer.internal.delivery;

import dev.watchkeeper.runtime.internal.Trouble;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One informer at one moment, for health, metrics and findings.
 *
 * @param problem why it is not healthy, if it is not
 * @param cause where that problem lies
 * @param optional whether all its users can do without the kind
 * @param undecodable a message for each cached object that does not fit its class
 */
public record InformerStatus(
        String name,
        int objects,
        long bytes,
        boolean synced,
        @Nullable String problem,
        Cause cause,
        boolean optional,
        Duration sinceContact,
        Duration unbrokenFor,
        long relists,
        long gaps,
        long inferredDeletes,
        List<String> undecodable,
        List<HandlerStatus> handlers,
        List<Trouble> troubles) {
    /** {@code lag} is the age of the oldest change that the handler has not finished. */
    public record HandlerStatus(String name, int backlog, Duration lag) {}

    /** What has to be mended. */
    public enum Cause {
        SERVER,
        FORBIDDEN,
        NOT_SERVED,
        STORE,
        HANDLER
    }

    /** Whether its kind is forbidden or not served. */
    public boolean waiting() {
        return cause == Cause.FORBIDDEN || cause == Cause.NOT_SERVED;
    }

    public boolean ready() {
        return problem == null || (waiting() && optional);
    }
}
