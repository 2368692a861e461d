package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Whether one watch can see. A failure is cleared only by proof that the watch works (an event, a bookmark or the
 * server's own timeout), never by an accepted connection or a successful list. Only the watch's thread changes it.
 */
final class WatchHealth {
    /** {@code blindAt}: when this stops being a routine reconnect. */
    private record Trouble(String message, boolean waiting, long blindAt) {}

    private final Duration stallTimeout;
    private final Clock clock;
    private final Runnable onAvailabilityChange;
    private volatile @Nullable Trouble trouble;
    private volatile Watch.@Nullable Availability availability;
    private volatile long provenAt;

    WatchHealth(Duration stallTimeout, Clock clock, Runnable onAvailabilityChange) {
        this.stallTimeout = stallTimeout;
        this.clock = clock;
        this.onAvailabilityChange = onAvailabilityChange;
        provenAt = clock.nanos();
    }

    void proven() {
        provenAt = clock.nanos();
        trouble = null;
        become(Watch.Availability.SERVED);
    }

    /** A list shows the present, but not that changes will arrive. */
    void listed() {
        provenAt = clock.nanos();
        if (availability == null) {
            become(Watch.Availability.SERVED);
        }
    }

    void failed(String message, boolean atOnce) {
        Trouble earlier = trouble;
        long now = clock.nanos();
        trouble = new Trouble(
                message, false, atOnce ? now : earlier != null ? earlier.blindAt() : now + stallTimeout.toNanos() / 4);
    }

    /** The kind is forbidden or not served, which only someone else can mend. */
    void unavailable(String message, Watch.Availability why) {
        become(why);
        trouble = new Trouble(message, true, clock.nanos());
    }

    private void become(Watch.Availability now) {
        Watch.Availability before = availability;
        if (before != now) {
            availability = now;
            if (before != null) {
                onAvailabilityChange.run();
            }
        }
    }

    Watch.Availability availability() {
        return requireNonNullElse(availability, Watch.Availability.SERVED);
    }

    boolean isTroubled() {
        return trouble != null;
    }

    boolean isWaiting() {
        Trouble current = trouble;
        return current != null && current.waiting();
    }

    Duration sinceProof() {
        return clock.since(provenAt);
    }

    @Nullable
    String problem(boolean synced) {
        Trouble current = trouble;
        if (current != null && (!synced || clock.nanos() - current.blindAt() >= 0)) {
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
