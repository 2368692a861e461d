package dev.watchkeeper.informer.internal;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Whether one watch can see. A failure is cleared only by proof that the watch works (an event, a bookmark or the
 * server's own timeout), never by an accepted connection or a successful list.
 */
final class Vitals {
    /**
     * {@code waiting}: the kind is forbidden or not served. {@code blindAt}: when this stops being a routine reconnect.
     */
    private record Trouble(String message, boolean waiting, long blindAt) {}

    private final Duration stallTimeout;
    private volatile @Nullable Trouble trouble;
    private volatile long provenAt = System.nanoTime();

    Vitals(Duration stallTimeout) {
        this.stallTimeout = stallTimeout;
    }

    void proven() {
        provenAt = System.nanoTime();
        trouble = null;
    }

    /** A list shows the present, but not that changes will arrive. */
    void listed() {
        provenAt = System.nanoTime();
    }

    void failed(String message, boolean waiting, boolean atOnce) {
        Trouble earlier = trouble;
        long now = System.nanoTime();
        long blindAt = waiting || atOnce ? now : earlier != null ? earlier.blindAt() : now + stallTimeout.toNanos() / 4;
        trouble = new Trouble(message, waiting, blindAt);
    }

    boolean isTroubled() {
        return trouble != null;
    }

    boolean isWaiting() {
        Trouble current = trouble;
        return current != null && current.waiting();
    }

    Duration sinceProof() {
        return Duration.ofNanos(System.nanoTime() - provenAt);
    }

    @Nullable
    String problem(boolean synced) {
        Trouble current = trouble;
        if (current != null && (!synced || System.nanoTime() - current.blindAt() >= 0)) {
            return current.message();
        }
        if (!synced) {
            return "not synced yet";
        }
        // Whatever else keeps the reflector from reading, such as a handler that asked for back-pressure.
        return sinceProof().compareTo(stallTimeout.plus(stallTimeout.dividedBy(8))) > 0
                ? "nothing has been read from the watch for " + sinceProof().toSeconds() + " s"
                : null;
    }
}
