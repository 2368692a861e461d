package dev.watchkeeper.informer.internal;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One informer at one moment, for health, metrics and findings.
 *
 * @param problem why it is not healthy, if it is not
 * @param waiting whether that is because its kind is forbidden or not served
 * @param optional whether all its users can do without the kind
 * @param undecodable a message for each cached object that does not fit its class
 */
public record InformerStatus(
        String name,
        int objects,
        long bytes,
        boolean synced,
        @Nullable String problem,
        boolean waiting,
        boolean optional,
        Duration sinceContact,
        long relists,
        long gaps,
        long inferredDeletes,
        List<String> undecodable,
        List<HandlerStatus> handlers) {
    /** {@code lag} is the age of the oldest change that the handler has not finished. */
    public record HandlerStatus(String name, int backlog, Duration lag) {}

    public boolean ready() {
        return problem == null || (waiting && optional);
    }
}
