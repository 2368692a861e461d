package dev.watchkeeper.parts.internal.findings;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.queue.internal.WorkQueue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** One controller's recent past, bounded: a sample each second, the last reconciles, and keys that never rest. */
public final class Activity {
    static final int SECONDS_KEPT = 300;

    private static final int HOT_RATE = 5;

    /** One second: the queue at its end, and the reconciles that ended in it. */
    record Sample(int depth, int running, int reconciles, long tookNanos, long apiNanos, long longestNanos) {}

    /** A key that has written or rescheduled itself at least {@link #HOT_RATE} times in each of the last seconds. */
    record Streak(int seconds, int reconciles, Trigger trigger) {}

    public final ControllerView<?> controller;
    public final Consumer<Key> retry;

    private final Deque<Sample> samples = new ArrayDeque<>();
    private final Histories histories = new Histories();
    private final Map<Key, Streak> thisSecond = new HashMap<>();
    private Map<Key, Streak> streaks = Map.of();
    private int reconciles;
    private long tookNanos;
    private long apiNanos;
    private long longestNanos;

    Activity(ControllerView<?> controller, Consumer<Key> retry) {
        this.controller = controller;
        this.retry = retry;
    }

    synchronized void record(ReconcileRecord report) {
        histories.add(report);
        longestNanos = Math.max(longestNanos, report.took());
        reconciles++;
        tookNanos += report.took();
        apiNanos += report.inApi();
        Trigger trigger = report.triggers().get(0);
        if (trigger.type() == Trigger.Type.SCHEDULED
                || (report.writes() > 0 && report.error().isEmpty())) {
            thisSecond.merge(
                    report.key(),
                    new Streak(1, 1, trigger),
                    (old, one) -> new Streak(1, old.reconciles() + 1, trigger));
        }
    }

    synchronized void sample() {
        WorkQueue.Stats queue = controller.queueStats();
        keep(
                samples,
                new Sample(
                        queue.urgent() + queue.background(),
                        queue.running(),
                        reconciles,
                        tookNanos,
                        apiNanos,
                        longestNanos),
                SECONDS_KEPT);
        longestNanos = 0;
        reconciles = 0;
        tookNanos = 0;
        apiNanos = 0;
        Map<Key, Streak> next = new HashMap<>();
        thisSecond.forEach((key, now) -> {
            Streak before = streaks.getOrDefault(key, new Streak(0, 0, now.trigger()));
            if (now.reconciles() >= HOT_RATE) {
                next.put(key, new Streak(before.seconds() + 1, before.reconciles() + now.reconciles(), now.trigger()));
            }
        });
        streaks = next;
        thisSecond.clear();
    }

    public synchronized List<Sample> last(int seconds) {
        return samples.stream().skip(Math.max(0, samples.size() - seconds)).toList();
    }

    synchronized Map<Key, Streak> streaks() {
        return streaks;
    }

    public synchronized List<ReconcileRecord> reports(Predicate<Key> keys) {
        return histories.of(keys);
    }

    static <E> void keep(Deque<E> ring, E element, int size) {
        ring.addLast(element);
        if (ring.size() > size) {
            ring.removeFirst();
        }
    }
}
