package dev.watchkeeper.informer.internal.reflector;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Whether one watch can see. A failure is cleared only by proof that the watch works (an event, a bookmark or the
 * server's own timeout), never by an accepted connection or a successful list. Only the watch's thread changes it.
 */
public final class WatchHealth {
    /** {@code blindAt}: when this stops being a routine reconnect. */
    private record Failure(String message, Coverage coverage, long blindAt) {}

    /** A reconnect that is this quick delays nothing noticeably. */
    private static final Duration BLIP = Duration.ofSeconds(1);

    private final Duration stallTimeout;
    private final Clock clock;
    private final Runnable onAvailabilityChange;
    private volatile @Nullable Failure trouble;
    private volatile @Nullable Coverage availability;
    private volatile long provenAt;
    private volatile long troubledAt;
    private volatile long unbrokenFrom;

    /** What is read after a wait for a slow handler may be as old as this. Null while the watch is keeping up. */
    private volatile @Nullable Long behindSince;

    private volatile long lastWaitAt;

    public WatchHealth(Duration stallTimeout, Clock clock, Runnable onAvailabilityChange) {
        this.stallTimeout = stallTimeout;
        this.clock = clock;
        this.onAvailabilityChange = onAvailabilityChange;
        unbrokenFrom = clock.nanos();
        provenAt = clock.nanos();
    }

    void proven() {
        Failure ended = trouble;
        if (ended != null
                && (clock.nanos() - ended.blindAt() >= 0
                        || clock.since(troubledAt).compareTo(BLIP) > 0)) {
            unbrokenFrom = clock.nanos();
        }
        provenAt = clock.nanos();
        trouble = null;
        become(Coverage.CURRENT);
    }

    /** Runs a wait for room in the handlers' backlogs. */
    void whileHeldUp(Runnable wait) {
        long began = clock.nanos();
        wait.run();
        if (clock.since(began).toMillis() > 0) {
            behindSince = requireNonNullElse(behindSince, provenAt);
            lastWaitAt = clock.nanos();
        }
    }

    /** A watch that ran its time without waiting for a handler has read all that there was. */
    void ranItsTime(long startedAt) {
        if (lastWaitAt - startedAt < 0) {
            behindSince = null;
        }
    }

    /** How long ago we last had every change, as far as we can tell. */
    Duration sinceComplete() {
        return clock.since(requireNonNullElse(behindSince, provenAt));
    }

    /** A list shows the present, but not that changes will arrive. */
    void listed() {
        behindSince = null;
        provenAt = clock.nanos();
        if (availability == null) {
            become(Coverage.CURRENT);
        }
    }

    void failed(String message, boolean atOnce) {
        Failure earlier = trouble;
        long now = clock.nanos();
        troubledAt = earlier == null ? now : troubledAt;
        trouble = new Failure(
                message,
                Coverage.STALE,
                atOnce ? now : earlier != null ? earlier.blindAt() : now + stallTimeout.toNanos() / 4);
    }

    /** The kind is forbidden or not served, which only someone else can mend. */
    void unavailable(String message, Coverage why) {
        become(why);
        trouble = new Failure(message, why, clock.nanos());
    }

    private void become(Coverage now) {
        Coverage before = availability;
        if (before != now) {
            availability = now;
            if (before != null) {
                onAvailabilityChange.run();
            }
        }
    }

    public boolean isTroubled() {
        return trouble != null;
    }

    public Coverage coverage() {
        Failure current = trouble;
        return current == null || clock.nanos() - current.blindAt() < 0 ? Coverage.CURRENT : current.coverage();
    }

    public Duration unbrokenFor() {
        return clock.since(unbrokenFrom);
    }

    public Duration sinceProof() {
        return clock.since(provenAt);
    }

    @Nullable
    String problem(boolean synced) {
        Failure current = trouble;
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
