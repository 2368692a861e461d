package dev.watchkeeper.informer.internal.reflector;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Whether one watch can see. A failure is cleared only by proof that the watch works (an event, a bookmark or the
 * server's own timeout), never by an accepted connection or a successful list. Only the watch's thread changes it.
 */
public final class WatchHealth {

    /** A reconnect that is this quick delays nothing noticeably. */
    private static final Duration BLIP = Duration.ofSeconds(1);

    private final Duration stallTimeout;
    private final Clock clock;
    private final Runnable onAvailabilityChange;

    /** Its {@code since} is when it stops being a routine reconnect, which may be yet to come. */
    private volatile @Nullable Trouble trouble;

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
        Trouble ended = trouble;
        if (ended != null && (hasBegun(ended) || clock.since(troubledAt).compareTo(BLIP) > 0)) {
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

    Trouble failed(String message, boolean atOnce) {
        Trouble earlier = trouble;
        long now = clock.nanos();
        troubledAt = earlier == null ? now : troubledAt;
        long blindAt = atOnce ? now : earlier != null ? earlier.since() : now + stallTimeout.toNanos() / 4;
        var found = Trouble.of(Trouble.Sort.BLIND, "", message, blindAt);
        trouble = found;
        return found;
    }

    /** The kind is forbidden or not served, which only someone else can mend. */
    Trouble unavailable(String message, boolean forbidden) {
        var found =
                Trouble.of(forbidden ? Trouble.Sort.FORBIDDEN : Trouble.Sort.NOT_SERVED, "", message, clock.nanos());
        become(coverageIn(found));
        trouble = found;
        return found;
    }

    private boolean hasBegun(Trouble found) {
        return clock.nanos() - found.since() >= 0;
    }

    private static Coverage coverageIn(Trouble found) {
        return switch (found.sort()) {
            case FORBIDDEN -> Coverage.FORBIDDEN;
            case NOT_SERVED -> Coverage.NOT_SERVED;
            default -> Coverage.STALE;
        };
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
        Trouble current = trouble;
        return current != null && hasBegun(current) ? coverageIn(current) : Coverage.CURRENT;
    }

    public Duration unbrokenFor() {
        return clock.since(unbrokenFrom);
    }

    public Duration sinceProof() {
        return clock.since(provenAt);
    }

    Optional<Trouble> trouble(boolean synced) {
        Trouble current = trouble;
        if (current != null && (!synced || hasBegun(current))) {
            return Optional.of(current);
        }
        if (synced && sinceProof().compareTo(stallTimeout.plus(stallTimeout.dividedBy(8))) <= 0) {
            return Optional.empty();
        }
        // Whatever else keeps the reflector from reading, such as a handler that asked for back-pressure.
        String cause = synced
                ? "nothing has been read from the watch for " + sinceProof().toSeconds() + " s"
                : "not synced yet";
        return Optional.of(Trouble.of(Trouble.Sort.BLIND, "", cause, provenAt));
    }
}
