package dev.watchkeeper.recorder.internal.intake;

import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.recorder.internal.journal.Span;
import dev.watchkeeper.transport.Kind;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One kind that is being recorded, and up to when its changes are known to have come on time. Thread-safe. */
final class Followed {
    /** What a watch has missed arrives this soon after it is back. */
    private static final Duration CATCHING_UP = Duration.ofSeconds(2);

    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(5);

    private final Informer<?> informer;
    private final Kind<?> kind;
    private final String namespace;
    private final String selector;
    private boolean synced;
    private Instant lookedAt = Instant.EPOCH;

    /** Null during an outage. */
    private @Nullable Span span;

    /** Where the span before the last outage ended; null if there was none. */
    private @Nullable Instant outageFrom;

    /** Up to when records count as having been missed in that outage. */
    private Instant lateUntil = Instant.MAX;

    private @Nullable Instant gapFrom;

    Followed(Informer<?> informer, Kind<?> kind, String namespace, String selector) {
        this.informer = informer;
        this.kind = kind;
        this.namespace = namespace;
        this.selector = selector;
    }

    Kind<?> kind() {
        return kind;
    }

    /** For a new term, which takes over from whoever has recorded last. */
    synchronized void begin(Optional<Instant> followedUntil) {
        synced = false;
        span = null;
        outageFrom = followedUntil.orElse(null);
        lateUntil = Instant.MAX;
    }

    synchronized void synced(Instant now) {
        synced = true;
        span = new Span(kind.apiVersion(), kind.name(), namespace, selector, now, now);
        lateUntil = Instant.MIN;
    }

    synchronized boolean isSynced() {
        return synced;
    }

    /** The span that is under way, brought up to date. */
    synchronized Optional<Span> span() {
        Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
        if (synced && now.isAfter(lookedAt.plus(BETWEEN_LOOKS))) {
            lookedAt = now;
            boolean blind = informer.problem().isPresent();
            Instant contact = now.minus(informer.sinceContact());
            Instant back = now.minus(informer.sinceOutage());
            if (span != null && (blind || back.isAfter(span.since().plusMillis(500)))) {
                outageFrom = span.until();
                span = null;
                lateUntil = Instant.MAX;
            }
            if (!blind) {
                Instant since = span == null ? now : span.since();
                lateUntil = span == null ? now.plus(CATCHING_UP) : lateUntil;
                span = new Span(
                        kind.apiVersion(),
                        kind.name(),
                        namespace,
                        selector,
                        since,
                        Collections.max(List.of(since, contact.truncatedTo(ChronoUnit.MILLIS))));
            }
        }
        return Optional.ofNullable(span);
    }

    /** For a change that may be older than it looks, the time after which it happened. */
    synchronized Optional<Instant> knownUntil(boolean inferred) {
        span();
        return Optional.ofNullable(
                inferred && gapFrom != null
                        ? gapFrom
                        : (inferred || Instant.now().isBefore(lateUntil)) ? outageFrom : null);
    }

    /** The informer knows only of the part of an outage that this process has lived through. */
    synchronized Change.Gap<?> widened(Change.Gap<?> gap) {
        gapFrom = knownUntil(false).filter(gap.from()::isAfter).orElse(gap.from());
        return new Change.Gap<>(gap.namespace(), gap.reason(), gapFrom, gap.to());
    }
}
