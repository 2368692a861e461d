package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Clock;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one watch has seen, and how far it has come, with our own writes laid over it for readers.
 *
 * <p>The watch's changes come from one thread at a time. A whole new table is built before the lock is taken, so
 * readers wait only for a pointer to move. The lock guards {@code watched} and {@code ownWrites}; Error Prone cannot
 * follow a {@link StampedLock}, so they are not marked.
 */
public final class IndexedStore<T extends HasMetadata> {
    private final StampedLock lock = new StampedLock();
    private final Consumer<Key> onChange;
    private final OwnWrites<T> ownWrites;
    private Table<T> watched = new Table<>();
    private volatile String position = "";

    /** {@code onChange} hears, before any reader can see it, of each key whose state may have changed. */
    public IndexedStore(Clock clock, Consumer<Key> onChange) {
        this.onChange = onChange;
        ownWrites = new OwnWrites<>(clock, onChange);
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

    /** The keys that readers can see. */
    public List<Key> keys() {
        return query(table -> table.select("", Selector.everything())).stream()
                .map(Snapshot::key)
                .toList();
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

    /** Whether the watch has yet to show one of our writes that is no newer than this version. */
    public boolean awaitsOwnWriteUpTo(String version) {
        return read(() -> ownWrites.anyVisibleUpTo(version));
    }

    public void put(Packed<T> object) {
        write(object.key(), () -> {
            watched.put(object);
            position = object.resourceVersion();
        });
    }

    public void remove(Key key, String version) {
        write(key, () -> {
            watched.remove(key);
            position = version;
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
        Table<T> next = new Table<>();
        objects.forEach(next::put);
        List<Key> changed = Stream.concat(
                        objects.stream().filter(object -> !object.equals(watched(object.key()))),
                        watched().stream().filter(object -> next.get(object.key()) == null))
                .map(Packed::key)
                .toList();
        write(() -> {
            watched = next;
            position = version;
            changed.forEach(onChange);
            ownWrites.dropOlderThan(listedAt);
            ownWrites.settleAll(next, version);
        });
    }

    public void written(Packed<T> object, boolean inScope) {
        write(object.key(), () -> ownWrites.written(object, inScope));
    }

    public void deleted(Key key, String uid, String existedAt) {
        write(key, () -> ownWrites.deleted(key, uid, existedAt));
    }

    private <R> R read(Supplier<R> reader) {
        long stamp = lock.readLock();
        try {
            return reader.get();
        } finally {
            lock.unlockRead(stamp);
        }
    }

    private void write(Key key, Runnable writer) {
        write(() -> {
            writer.run();
            ownWrites.settle(key, watched, position);
            onChange.accept(key);
        });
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
