package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one watch has seen, and how far it has come, with our own writes laid over it for readers.
 *
 * <p>The watch's changes come from one thread at a time. All slow work (users' indexes, a whole new table) is done
 * before the lock is taken, so readers wait only for a pointer to move.
 */
public final class IndexedStore<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(IndexedStore.class);

    private final ThrottledLog failures = new ThrottledLog(log, Clock.SYSTEM);
    private final StampedLock lock = new StampedLock();
    private final OwnWrites<T> ownWrites = new OwnWrites<>();
    private final Collection<Index<T>> indexes;
    private Table<T> watched = new Table<>();
    private volatile String position = "";

    /** {@code indexes} is a live view; call {@link #reindex()} when it has changed. */
    public IndexedStore(Collection<Index<T>> indexes) {
        this.indexes = indexes;
    }

    /** The resourceVersion up to which every change is in; empty at first. */
    public String position() {
        return position;
    }

    public @Nullable Packed<T> get(Key key) {
        long stamp = lock.readLock();
        try {
            Packed<T> object = watched.get(key);
            return ownWrites.isEmpty() || (object != null && !ownWrites.hides(object))
                    ? object
                    : ownWrites.table.get(key);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    public List<Snapshot<T>> query(Function<Table<T>, List<Snapshot<T>>> query) {
        return read(() -> {
            List<Snapshot<T>> found = query.apply(watched);
            if (!ownWrites.isEmpty()) {
                found.removeIf(ownWrites::hides);
                found.addAll(query.apply(ownWrites.table));
            }
            return found;
        });
    }

    /** The watch's own view of a key. */
    public @Nullable Packed<T> watched(Key key) {
        long stamp = lock.readLock();
        try {
            return watched.get(key);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    public List<Packed<T>> watched() {
        return read(() -> watched.all());
    }

    public int size() {
        return read(() -> watched.size());
    }

    public long bytes() {
        return read(() -> watched.bytes());
    }

    public void put(Packed<T> object) {
        Map<Index<T>, List<String>> filings = file(object, Map.of());
        write(() -> {
            watched.put(object, filings);
            position = object.resourceVersion();
            ownWrites.settle(object.key(), watched, position);
        });
    }

    public void remove(Key key, String version) {
        write(() -> {
            watched.remove(key);
            position = version;
            ownWrites.settle(key, watched, version);
        });
    }

    public void advance(String version) {
        write(() -> {
            position = version;
            ownWrites.settleAll(watched, version);
        });
    }

    /** Swaps in a complete state, read from the server no earlier than {@code listedAt}. */
    public void replace(Collection<Packed<T>> objects, String version, long listedAt) {
        Table<T> next = tableOf(objects);
        write(() -> {
            watched = next;
            position = version;
            ownWrites.dropOlderThan(listedAt);
            ownWrites.settleAll(next, version);
        });
    }

    public void reindex() {
        Table<T> next = tableOf(watched());
        write(() -> {
            watched = next;
            ownWrites.table.all().forEach(object -> ownWrites.table.put(object, file(object, Map.of())));
        });
    }

    public void written(Packed<T> object, boolean inScope) {
        Map<Index<T>, List<String>> filings = file(object, Map.of());
        write(() -> {
            ownWrites.written(object, filings, inScope);
            ownWrites.settle(object.key(), watched, position);
        });
    }

    public void deleted(Key key, String uid, String existedAt) {
        write(() -> {
            ownWrites.deleted(key, uid, existedAt);
            ownWrites.settle(key, watched, position);
        });
    }

    private Table<T> tableOf(Collection<Packed<T>> objects) {
        Table<T> table = new Table<>();
        objects.forEach(object -> table.put(object, file(object, watched.filings(object))));
        return table;
    }

    private Map<Index<T>, List<String>> file(Packed<T> object, Map<Index<T>, List<String>> known) {
        if (indexes.isEmpty()) {
            return Map.of();
        }
        Map<Index<T>, List<String>> filings = new HashMap<>();
        for (Index<T> index : indexes) {
            try {
                filings.put(index, known.containsKey(index) ? known.get(index) : List.copyOf(index.valuesOf(object)));
            } catch (RuntimeException | AssertionError | StackOverflowError e) {
                failures.warn("An index failed for " + object + ", which is left out of it", e);
            }
        }
        return Map.copyOf(filings);
    }

    private <R> R read(Supplier<R> reader) {
        long stamp = lock.readLock();
        try {
            return reader.get();
        } finally {
            lock.unlockRead(stamp);
        }
    }

    private void write(Runnable writer) {
        long stamp = lock.writeLock();
        try {
            writer.run();
        } finally {
            lock.unlockWrite(stamp);
        }
    }
}
