package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The threads that take a controller's keys, and the keys that must wait without holding one. */
final class Workers {
    private static final Logger log = LoggerFactory.getLogger(Workers.class);
    private static final int MANY_PARKED = 1000;

    private final String name;
    private final WorkQueue<Key, Trigger> queue;
    private final Scheduler scheduler;
    private final Consumer<WorkQueue.Item<Key, Trigger>> work;
    private final Predicate<Key> isRunnable;
    private final List<Scheduler.Task> threads = new CopyOnWriteArrayList<>();
    private final Map<Key, WorkQueue.Item<Key, Trigger>> parked = new ConcurrentHashMap<>();
    private final AtomicBoolean unparking = new AtomicBoolean();
    private volatile boolean stopped;

    Workers(
            String name,
            WorkQueue<Key, Trigger> queue,
            Scheduler scheduler,
            Consumer<WorkQueue.Item<Key, Trigger>> work,
            Predicate<Key> isRunnable) {
        this.name = name;
        this.queue = queue;
        this.scheduler = scheduler;
        this.work = work;
        this.isRunnable = isRunnable;
    }

    void start(int count) {
        for (int i = 0; i < count; i++) {
            threads.add(scheduler.startWorker(name + "-" + i, this::takeKeys));
        }
    }

    private void takeKeys() {
        while (true) {
            try {
                WorkQueue.Item<Key, Trigger> item = queue.take();
                if (item == null) {
                    return;
                }
                try {
                    // At a start, a key is often parked by one source, and queued by the next.
                    parked.computeIfPresent(item.key(), (key, waiting) -> covers(item, waiting) ? null : waiting);
                    work.accept(item);
                } finally {
                    queue.done(item.key());
                }
            } catch (InterruptedException stray) {
                // Meant for a reconcile that has ended. Only closing the queue ends a worker.
            } catch (RuntimeException | Error e) {
                log.error("A worker of {} failed outside a reconcile", name, e);
            }
        }
    }

    private static boolean covers(WorkQueue.Item<Key, Trigger> item, WorkQueue.Item<Key, Trigger> other) {
        return item.priority() == other.priority() && item.reasons().containsAll(other.reasons());
    }

    /** Sets a key aside until it is runnable, so that other namespaces go on. */
    void park(WorkQueue.Item<Key, Trigger> item) {
        parked.merge(item.key(), item, (old, fresh) -> old.priority() == WorkQueue.Priority.URGENT ? old : fresh);
        unparkSoon();
    }

    private void unparkSoon() {
        if (!stopped && !parked.isEmpty() && unparking.compareAndSet(false, true)) {
            var unused =
                    scheduler.executeAfter(Duration.ofMillis(parked.size() > MANY_PARKED ? 200 : 20), this::unpark);
        }
    }

    private void unpark() {
        try {
            for (WorkQueue.Item<Key, Trigger> item : List.copyOf(parked.values())) {
                if (!stopped && isRunnable.test(item.key()) && parked.remove(item.key(), item)) {
                    item.reasons().forEach(reason -> queue.add(item.key(), reason, item.priority(), Duration.ZERO));
                }
            }
        } finally {
            unparking.set(false);
            unparkSoon();
        }
    }

    /** Hands out no more keys. Those that are running run on. */
    void stop() {
        stopped = true;
        queue.close();
    }

    /** Says whether all have ended by the deadline. */
    boolean await(Deadline deadline) {
        boolean ended = true;
        for (Scheduler.Task thread : threads) {
            ended &= thread.await(deadline);
        }
        return ended;
    }
}
