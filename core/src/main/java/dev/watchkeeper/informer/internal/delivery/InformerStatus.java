package dev.watchkeeper.informer.internal.delivery;

import dev.watchkeeper.runtime.internal.Trouble;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * One informer at one moment, for health, metrics and findings.
 *
 * @param trouble why it is not healthy, if it is not; its sort says what has to be mended
 * @param optional whether all its users can do without the kind
 * @param undecodable a message for each cached object that does not fit its class
 * @param indexTroubles those of its index functions, which leave it healthy
 */
public record InformerStatus(
        String name,
        int objects,
        long bytes,
        boolean synced,
        Optional<Trouble> trouble,
        boolean optional,
        Duration sinceContact,
        Duration unbrokenFor,
        long relists,
        long gaps,
        long inferredDeletes,
        List<String> undecodable,
        List<HandlerStatus> handlers,
        List<Trouble> indexTroubles) {
    /** {@code lag} is the age of the oldest change that the handler has not finished. */
    public record HandlerStatus(String name, int backlog, Duration lag) {}

    public IntStream backlogs() {
        return handlers.stream().mapToInt(HandlerStatus::backlog);
    }

    /** Whether it may yet sync without anything being mended. */
    public boolean isLoading() {
        return !synced && trouble.stream().allMatch(found -> found.sort() == Trouble.Sort.BLIND);
    }

    public boolean ready() {
        return trouble.stream()
                .map(Trouble::sort)
                .allMatch(sort -> optional && (sort == Trouble.Sort.FORBIDDEN || sort == Trouble.Sort.NOT_SERVED));
    }
}
