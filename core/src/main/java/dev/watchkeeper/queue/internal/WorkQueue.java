package dev.watchkeeper.queue.internal;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.TokenBucket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands out keys to work on, each to one worker at a time.
 *
 * <p>The invariant: a key has at most one pending entry, which merges every add since its last run began, keeping the
 * earliest time and the highest priority. That entry is in exactly one of {@code delayed}, {@code urgent} and
 * {@code background}, unless the key is running, in which case it is in none until {@link #done}.
 *
 * @param <R> a reason for running a key
 */
public final class WorkQueue<K, R> {
    /** Background work that has waited this long gets every {@link #AGED_SHARE}th turn. */
    static final long AGE = Duration.ofSeconds(2).toNanos();

    static final int AGED_SHARE = 5;
    static final int MAX_REASONS = 16;
    private static final int MAX_SPINS = 100;

    public enum Priority {
        URGENT,
        BACKGROUND
    }

    /** A key to run, why, and for how many nanoseconds it has been due. */
    public record Item<K, R>(K key, Priority priority, List<R> reasons, long waited) {}

    /** {@code adds} counts keys that became pending, and {@code delayedAdds} every add with a delay. */
    public record Stats(
            int urgent,
            int background,
            int running,
            long unfinishedNanos,
            long longestNanos,
            long adds,
            long delayedAdds) {
        /** Whether nothing is due or running. */
        public boolean isIdle() {
            return urgent + background + running == 0;
        }
    }

    private final class Entry {
        final K key;
        final long sequence = adds++;
        final List<R> reasons = new ArrayList<>(2);
        long due;
        Priority priority;

        Entry(K key, long due, Priority priority) {
            this.key = key;
            this.due = due;
            this.priority = priority;
        }
    }

    private final Lock lock;
    private final Condition changed;
    private final Map<K, Entry> pending = new HashMap<>();
    private final NavigableSet<Entry> delayed = new TreeSet<>(
            Comparator.<Entry>comparingLong(entry -> entry.due).thenComparingLong(entry -> entry.sequence));
    private final Set<Entry> urgent = new LinkedHashSet<>();
    private final Set<Entry> background = new LinkedHashSet<>();
    private final Map<K, Long> running = new HashMap<>();
    private final Map<K, Integer> failures = new ConcurrentHashMap<>();
    private final LongSupplier clock;
    private final Backoff backoff;
    private final @Nullable TokenBucket bucket;
    private int urgentInARow;
    private long adds;
    private long delayedAdds;
    private boolean closed;

    /** {@code bucket}, if any, limits how often work starts. */
    public WorkQueue(LongSupplier nanoClock, Backoff backoff, @Nullable TokenBucket bucket, Lock lock) {
        this.lock = lock;
        changed = lock.newCondition();
        long origin = nanoClock.getAsLong();
        this.clock = () -> nanoClock.getAsLong() - origin;
        this.backoff = backoff;
        this.bucket = bucket;
    }

    public void add(K key, R reason, Priority priority, Duration delay) {
        locked(() -> {
            if (closed) {
                return false;
            }
            long due = clock.getAsLong() + delay.toNanos();
            delayedAdds += delay.isZero() ? 0 : 1;
            Entry entry = pending.get(key);
            if (entry == null) {
                entry = new Entry(key, due, priority);
                pending.put(key, entry);
                place(entry);
            } else {
                merge(entry, due, priority);
            }
            return entry.reasons.size() < MAX_REASONS && !entry.reasons.contains(reason) && entry.reasons.add(reason);
        });
    }

    private void merge(Entry entry, long due, Priority priority) {
        boolean promoted = priority == Priority.URGENT && entry.priority == Priority.BACKGROUND;
        if (promoted || due < entry.due) {
            delayed.remove(entry);
            ready(entry).remove(entry);
            entry.due = Math.min(entry.due, due);
            entry.priority = promoted ? priority : entry.priority;
            place(entry);
        }
    }

    private void place(Entry entry) {
        if (!running.containsKey(entry.key)) {
            (entry.due > clock.getAsLong() ? delayed : ready(entry)).add(entry);
            changed.signal();
        }
    }

    private Set<Entry> ready(Entry entry) {
        return entry.priority == Priority.URGENT ? urgent : background;
    }

    /** Counts a failure, and adds the key again after its backoff or {@code atLeast}. Returns the delay. */
    public Duration retry(K key, R reason, Duration atLeast) {
        Duration delay = Backoff.longer(atLeast, backoff.after(failures.merge(key, 1, Integer::sum)));
        add(key, reason, Priority.URGENT, delay);
        return delay;
    }

    /** Makes the waiting keys due now, if they are among those given. Returns how many there were. */
    public int hurry(Predicate<K> keys) {
        return locked(() -> {
            List<Entry> waiting =
                    delayed.stream().filter(entry -> keys.test(entry.key)).toList();
            waiting.forEach(entry -> merge(entry, clock.getAsLong(), entry.priority));
            return waiting.size();
        });
    }

    /** Shortens every delay. A running key runs again, as the delay that it asks for may be from before. */
    public void advance(Duration time, R reason) {
        locked(() -> {
            List.copyOf(delayed)
                    .forEach(entry ->
                            merge(entry, Math.max(clock.getAsLong(), entry.due - time.toNanos()), entry.priority));
            running.keySet().forEach(key -> add(key, reason, Priority.URGENT, Duration.ZERO));
            return true;
        });
    }

    /** Starts the key's backoff afresh. */
    public void forget(K key) {
        failures.remove(key);
    }

    /** Waits for a key. Returns null once the queue is closed. */
    public @Nullable Item<K, R> take() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        acquire();
        try {
            while (!closed) {
                Item<K, R> item = poll();
                if (item != null) {
                    // Whatever is left needs another worker to watch over it.
                    if (!pending.isEmpty()) {
                        changed.signal();
                    }
                    return item;
                }
                long wait = untilNext();
                if (wait == Long.MAX_VALUE) {
                    changed.await();
                } else {
                    changed.awaitNanos(wait);
                }
            }
            return null;
        } finally {
            lock.unlock();
        }
    }

    private long untilNext() {
        if (bucket != null && !(urgent.isEmpty() && background.isEmpty())) {
            return bucket.untilFree();
        }
        return delayed.isEmpty() ? Long.MAX_VALUE : delayed.first().due - clock.getAsLong();
    }

    /** Takes a key if one may start now. The lock is held, or there is only one thread. */
    @Nullable
    Item<K, R> poll() {
        long now = promoteDue();
        if ((urgent.isEmpty() && background.isEmpty()) || (bucket != null && bucket.untilFree() > 0)) {
            return null;
        }
        if (bucket != null) {
            bucket.reserve();
        }
        boolean aged = urgentInARow >= AGED_SHARE - 1
                && !background.isEmpty()
                && now - background.iterator().next().due >= AGE;
        Entry entry =
                (urgent.isEmpty() || aged ? background : urgent).iterator().next();
        urgentInARow = entry.priority == Priority.URGENT ? Math.min(AGED_SHARE, urgentInARow + 1) : 0;
        ready(entry).remove(entry);
        pending.remove(entry.key);
        running.put(entry.key, now);
        return new Item<>(entry.key, entry.priority, entry.reasons, now - entry.due);
    }

    private long promoteDue() {
        long now = clock.getAsLong();
        while (!delayed.isEmpty() && delayed.first().due <= now) {
            Entry entry = delayed.first();
            delayed.remove(entry);
            ready(entry).add(entry);
        }
        return now;
    }

    /** Frees a key that {@link #take} returned. */
    public void done(K key) {
        locked(() -> {
            running.remove(key);
            Entry entry = pending.get(key);
            if (entry != null) {
                place(entry);
            }
            return entry != null;
        });
    }

    /** A key's pending entry, if it has one. Its {@code waited} is negative while it is not due yet. */
    public Optional<Item<K, R>> pending(K key) {
        return locked(() -> Optional.ofNullable(pending.get(key))
                .map(entry ->
                        new Item<>(key, entry.priority, List.copyOf(entry.reasons), clock.getAsLong() - entry.due)));
    }

    public Stats stats() {
        return locked(() -> {
            long now = promoteDue();
            LongSummaryStatistics busy =
                    running.values().stream().mapToLong(since -> now - since).summaryStatistics();
            return new Stats(
                    urgent.size(),
                    background.size(),
                    running.size(),
                    busy.getSum(),
                    Math.max(0, busy.getMax()),
                    adds,
                    delayedAdds);
        });
    }

    /** Hands out nothing more. Running keys run on. */
    public void close() {
        locked(() -> {
            closed = true;
            changed.signalAll();
            return true;
        });
    }

    /** The lock is held for far less time than it takes to park a thread and wake it. */
    private void acquire() {
        for (int spins = 0; spins < MAX_SPINS; spins++) {
            if (lock.tryLock()) {
                return;
            }
            Thread.onSpinWait();
        }
        lock.lock();
    }

    private <V> V locked(Supplier<V> action) {
        acquire();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }
}
