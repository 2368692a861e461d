package dev.watchkeeper.informer.internal.delivery;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Departed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Clock;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The changes that one handler has yet to see, in order. Not thread-safe.
 *
 * <p>Past {@link #LIMIT}, a coalescing backlog merges each change into the last pending one for the same UID, so it
 * holds at most about one entry per object that is cached or that the handler has seen.
 */
public final class Backlog<T extends HasMetadata> {
    static final int LIMIT = 1024;

    /** What may happen to changes past the limit. */
    public enum Merging {
        NONE,
        ALL,
        ALL_BUT_DELETES
    }

    /** A change, a position that is safe to resume from once it is handled, or both. */
    static final class Item<T extends HasMetadata> {
        @Nullable
        Change<T> change;

        final String namespace;
        final @Nullable String position;
        final long queuedAt;

        Item(@Nullable Change<T> change, String namespace, @Nullable String position, long queuedAt) {
            this.queuedAt = queuedAt;
            this.change = change;
            this.namespace = namespace;
            this.position = position;
        }
    }

    private final Merging merging;
    private final Clock clock;
    private final Set<Item<T>> items = new LinkedHashSet<>();
    private final Map<String, Item<T>> lastByUid = new HashMap<>();
    /** Merged changes keep their early places, so a gap has to jump the queue to stay ahead of those it explains. */
    private Change.@Nullable Gap<T> leadingGap;

    private boolean gapWasLast;

    Backlog(Merging merging, Clock clock) {
        this.clock = clock;
        this.merging = merging;
    }

    int size() {
        return items.size() + (leadingGap == null ? 0 : 1);
    }

    /** The objects of the next adds. */
    List<Snapshot<T>> upcomingAdds(int most) {
        return items.stream()
                .limit(most)
                .flatMap(item ->
                        item.change instanceof Change.Added<T> added ? Stream.of(added.object()) : Stream.empty())
                .toList();
    }

    long oldestWaitNanos() {
        return items.isEmpty() ? 0 : clock.nanos() - items.iterator().next().queuedAt;
    }

    void add(Item<T> item) {
        boolean full = merging != Merging.NONE && items.size() >= LIMIT;
        if (item.change instanceof Change.OfObject<T> change) {
            Item<T> last = lastByUid.get(change.object().uid());
            if (last != null && (change instanceof Change.Resynced || (full && merge(last, change)))) {
                return;
            }
            lastByUid.put(change.object().uid(), item);
        } else if (full && item.change instanceof Change.Gap<T> gap) {
            lead(gap);
            return;
        }
        items.add(item);
    }

    private boolean merge(Item<T> last, Change.OfObject<T> next) {
        if (last.change instanceof Change.Resynced) {
            last.change = next;
        } else if (next instanceof Change.Updated<T> update && last.change instanceof Change.Added<T> added) {
            last.change =
                    new Change.Added<>(update.object(), added.initial(), added.inferred() || update.inferred(), true);
        } else if (next instanceof Change.Updated<T> update && last.change instanceof Change.Updated<T> earlier) {
            last.change = new Change.Updated<>(
                    earlier.previous(), update.object(), earlier.inferred() || update.inferred(), true);
        } else if (next instanceof Change.Deleted && last.change instanceof Change.Added && merging == Merging.ALL) {
            items.remove(last);
            lastByUid.remove(next.object().uid());
            Instant now = clock.now();
            lead(new Change.Gap<>(
                    "",
                    "the handler fell behind, and objects came and went unseen",
                    now.minusNanos(clock.nanos() - last.queuedAt),
                    now));
        } else if (next instanceof Change.Deleted<T> deleted) {
            // Asking a departed object for its cause would make a request.
            Change.Cause cause = deleted.object() instanceof Departed ? Change.Cause.UNKNOWN : deleted.cause();
            last.change = new Change.Deleted<>(deleted.object(), cause, deleted.inferred(), true);
        } else {
            return false;
        }
        return true;
    }

    private void lead(Change.Gap<T> gap) {
        Change.Gap<T> earlier = leadingGap;
        leadingGap = earlier == null
                ? gap
                : new Change.Gap<>(
                        earlier.namespace().equals(gap.namespace()) ? gap.namespace() : "",
                        earlier.reason(),
                        earlier.from().isBefore(gap.from()) ? earlier.from() : gap.from(),
                        gap.to());
    }

    @Nullable
    Item<T> poll() {
        // Gaps take turns with changes, or a handler that keeps falling behind would get nothing else.
        if (leadingGap != null && (!gapWasLast || items.isEmpty())) {
            var item = new Item<>(leadingGap, "", null, clock.nanos());
            leadingGap = null;
            gapWasLast = true;
            return item;
        }
        gapWasLast = false;
        if (items.isEmpty()) {
            return null;
        }
        Item<T> item = items.iterator().next();
        items.remove(item);
        if (item.change instanceof Change.OfObject<T> change) {
            lastByUid.remove(change.object().uid(), item);
        }
        return item;
    }

    void clear() {
        items.clear();
        lastByUid.clear();
        leadingGap = null;
    }
}
