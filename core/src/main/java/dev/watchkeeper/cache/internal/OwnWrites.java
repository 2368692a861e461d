package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.internal.ResourceVersions;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * What we have written and the watch has not yet shown. An entry stands in for whatever the watch has at its key, until
 * the watch has reached the write. Not thread-safe.
 */
final class OwnWrites<T extends HasMetadata> {
    /** Where resourceVersions have no order, time has to tell that the watch has passed a write. */
    private static final long UNORDERED_LIFETIME = Duration.ofMinutes(1).toNanos();

    /** A delete's answer has no resourceVersion, so for one {@code version} is any at which the object existed. */
    private record Entry(String uid, String version, boolean deleted, long madeAt) {}

    private final Map<Key, Entry> entries = new HashMap<>();
    private final Clock clock;
    private final Consumer<Key> onDrop;
    final Table<T> table = new Table<>();

    OwnWrites(Clock clock, Consumer<Key> onDrop) {
        this.clock = clock;
        this.onDrop = onDrop;
    }

    /** Whether a watch that had come this far would have shown a write that ours has not. */
    boolean anyVisibleUpTo(String version) {
        return table.all().stream().anyMatch(object -> !ResourceVersions.before(version, object.resourceVersion()));
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    /** Whether a state from the watch is out of date. A delete hides only its own object, not a successor. */
    boolean hides(Snapshot<T> watched) {
        Entry entry = entries.get(watched.key());
        return entry != null
                && !(entry.deleted()
                        && !entry.uid().equals(watched.uid())
                        && !ResourceVersions.before(watched.resourceVersion(), entry.version()));
    }

    /** An object that the write took out of the informer's scope is not {@code visible}. */
    void written(Packed<T> object, boolean visible) {
        Entry known = entries.get(object.key());
        if (known != null
                && (ResourceVersions.before(object.resourceVersion(), known.version())
                        || (known.deleted() && known.uid().equals(object.uid())))) {
            return;
        }
        entries.put(object.key(), new Entry(object.uid(), object.resourceVersion(), false, clock.nanos()));
        if (visible) {
            table.put(object);
        } else {
            table.remove(object.key());
        }
    }

    void deleted(Key key, String uid, String existedAt) {
        Entry known = entries.get(key);
        if (known != null && !known.uid().equals(uid) && ResourceVersions.before(existedAt, known.version())) {
            return;
        }
        entries.put(
                key,
                new Entry(
                        uid,
                        known != null && ResourceVersions.before(existedAt, known.version())
                                ? known.version()
                                : existedAt,
                        true,
                        clock.nanos()));
        table.remove(key);
    }

    void settle(Key key, Table<T> watched, String position) {
        Entry entry = entries.get(key);
        if (entry == null) {
            return;
        }
        Packed<T> current = watched.get(key);
        boolean reached = ResourceVersions.reached(position, entry.version())
                || (!ResourceVersions.ordered(position) && clock.nanos() - entry.madeAt() > UNORDERED_LIFETIME);
        if (reached && !(entry.deleted() && current != null && current.uid().equals(entry.uid()))) {
            drop(key);
        }
    }

    void settleAll(Table<T> watched, String position) {
        List.copyOf(entries.keySet()).forEach(key -> settle(key, watched, position));
    }

    /** A consistent list outranks every write before it, even if the server has gone back in time. */
    void dropOlderThan(long nanoTime) {
        new HashMap<>(entries).forEach((key, entry) -> {
            if (entry.madeAt() - nanoTime < 0) {
                drop(key);
            }
        });
    }

    private void drop(Key key) {
        entries.remove(key);
        onDrop.accept(key);
        table.remove(key);
    }
}
