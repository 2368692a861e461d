package dev.watchkeeper.cache.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One of users' indexes. A change only marks its key as stale, so the watch never waits for the index's function. A
 * pooled thread files stale keys, and a reader first files whatever that thread has not reached, so an answer is never
 * older than the cache was when it was asked. The function runs under no lock.
 */
public final class UserIndex<T extends HasMetadata> {

    /** A key with changes that are not filed: the numbers of the first and the last. */
    private static final class Stale {
        final long first;
        long last;

        Stale(long first, long last) {
            this.first = first;
            this.last = last;
        }
    }

    /** A stale key that one thread is about to file, knowing of the changes up to {@code upTo}. */
    private record Job<T extends HasMetadata>(
            Key key, Stale stale, long upTo, @Nullable Filed<T> before) {}

    /** Told apart by identity, as {@link Postings} requires. */
    private static final class Filed<T extends HasMetadata> {
        final Packed<T> object;
        final List<String> values;

        Filed(Packed<T> object, List<String> values) {
            this.object = object;
            this.values = values;
        }
    }

    private final Index<T> function;
    private final Function<Key, @Nullable Packed<T>> cache;
    private final Scheduler scheduler;
    final Troubles troubles;

    /** Threads that are in the function. If it reads this index, it gets the index as it stands. */
    private final Set<Thread> filing = ConcurrentHashMap.newKeySet();

    @GuardedBy("this")
    private final Map<Key, Stale> stale = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<Key, Filed<T>> filed = new HashMap<>();

    @GuardedBy("this")
    private final Postings<Filed<T>> postings = new Postings<>();

    @GuardedBy("this")
    private long changes;

    @GuardedBy("this")
    private boolean inBackground;

    UserIndex(Index<T> function, Function<Key, @Nullable Packed<T>> cache, Scheduler scheduler) {
        this.function = function;
        this.cache = cache;
        this.scheduler = scheduler;
        troubles = new Troubles("An index", scheduler);
    }

    synchronized void invalidate(Key key) {
        long number = ++changes;
        stale.computeIfAbsent(key, unused -> new Stale(number, number)).last = number;
        if (!inBackground) {
            inBackground = true;
            scheduler.execute(this::fileInBackground);
        }
    }

    /** The objects filed under a value. */
    public List<Snapshot<T>> list(String value) {
        refresh();
        synchronized (this) {
            List<Snapshot<T>> found = new ArrayList<>();
            postings.get(value).forEach(entry -> found.add(entry.object));
            return found;
        }
    }

    /** Whether anything is filed under a value, as of the last {@link #refresh()} at least. */
    public synchronized boolean has(String value) {
        return !postings.get(value).isEmpty();
    }

    /** Files every change made so far, on the calling thread. */
    public void refresh() {
        long target;
        synchronized (this) {
            if (stale.isEmpty()) {
                return;
            }
            target = changes;
        }
        if (filing.add(Thread.currentThread())) {
            try {
                for (Job<T> job = take(target); job != null; job = take(target)) {
                    file(job);
                }
            } finally {
                filing.remove(Thread.currentThread());
            }
        }
    }

    private void fileInBackground() {
        do {
            refresh();
        } while (hasMoreWork());
    }

    private synchronized boolean hasMoreWork() {
        inBackground = !stale.isEmpty();
        return inBackground;
    }

    /** The key stays stale until it is filed, but goes to the back, so that threads share the work out. */
    private synchronized @Nullable Job<T> take(long target) {
        for (Map.Entry<Key, Stale> entry : stale.entrySet()) {
            if (entry.getValue().first <= target) {
                var job = new Job<>(entry.getKey(), entry.getValue(), changes, filed.get(entry.getKey()));
                stale.remove(job.key());
                stale.put(job.key(), job.stale());
                return job;
            }
        }
        return null;
    }

    private void file(Job<T> job) {
        Packed<T> object = cache.apply(job.key());
        Filed<T> before = job.before();
        if (object == null) {
            troubles.clear(job.key());
        }
        commit(
                job,
                object == null
                        ? null
                        : new Filed<>(
                                object,
                                before != null && before.object.isSameState(object)
                                        ? before.values
                                        : valuesOf(object)));
    }

    private List<String> valuesOf(Packed<T> object) {
        try {
            List<String> values = List.copyOf(function.valuesOf(object));
            troubles.clear(object.key());
            return values;
        } catch (Throwable e) {
            troubles.failed(object.key(), Trouble.Sort.MAPPER, object.kind().name() + " " + object.key(), e);
            return List.of();
        }
    }

    private synchronized void commit(Job<T> job, @Nullable Filed<T> now) {
        if (!stale.remove(job.key(), job.stale())) {
            return; // Another thread was faster.
        }
        if (job.stale().last > job.upTo()) {
            stale.put(job.key(), new Stale(job.upTo() + 1, job.stale().last));
        }
        Filed<T> old = now == null ? filed.remove(job.key()) : filed.put(job.key(), now);
        if (old != null) {
            old.values.forEach(value -> postings.remove(value, old));
        }
        if (now != null) {
            now.values.forEach(value -> postings.add(value, now));
        }
    }

    /** Drops the work that is left. */
    synchronized void close() {
        stale.clear();
    }
}
