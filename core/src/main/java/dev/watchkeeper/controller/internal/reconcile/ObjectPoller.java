package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * One poll of each object's outside state. It has a queue of its own, so that it neither ends a backoff nor takes a
 * worker. An object is polled just after each reconcile too, or what that has made could be undone unseen.
 */
public final class ObjectPoller<T extends HasMetadata> {
    private enum Turn {
        AFTER_RECONCILE,
        PERIODIC
    }

    private record Reading(String uid, @Nullable Object value) {}

    private final ControllerSpec.ObjectPoll<T> poll;
    private final ControllerParts<T> parts;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> reconciles;
    private final WorkQueue<Key, Turn> polls;
    private final Map<Key, Reading> last = new ConcurrentHashMap<>();
    private final List<Scheduler.Task> threads = new CopyOnWriteArrayList<>();

    public ObjectPoller(
            ControllerSpec.ObjectPoll<T> poll, ControllerParts<T> parts, WorkQueue<Key, Trigger> reconciles) {
        this.poll = poll;
        this.parts = parts;
        this.reconciles = reconciles;
        services = parts.home().services();
        polls = new WorkQueue<>(
                services.clock()::nanos,
                parts.home().spec().backoff,
                null,
                services.clock().newLock());
    }

    public void start() {
        for (int i = 0; i < parts.home().spec().workers; i++) {
            threads.add(services.scheduler().startWorker(parts.home().spec().name + "-poll-" + i, this::takeKeys));
        }
    }

    public void reconciled(Key key) {
        polls.add(key, Turn.AFTER_RECONCILE, WorkQueue.Priority.URGENT, Duration.ZERO);
    }

    private void takeKeys() {
        while (true) {
            try {
                WorkQueue.Item<Key, Turn> item = polls.take();
                if (item == null) {
                    return;
                }
                try {
                    poll(item.key(), item.reasons().contains(Turn.AFTER_RECONCILE));
                } finally {
                    polls.done(item.key());
                }
            } catch (InterruptedException stray) {
                // Only closing the queue ends a thread.
            }
        }
    }

    private void poll(Key key, boolean afterReconcile) {
        Object id = List.of(poll, key);
        Snapshot<T> object = parts.home().caches().primaries().peek(key);
        ShardClaim claim = services.claims().of(key.namespace(), key.name());
        ObjectStates.State state = parts.states().find(key);
        // One that is failing is retried anyway, and is polled again once that has succeeded.
        Trouble trouble = parts.troubles().find(key);
        if (object == null
                || claim == null
                || state == null
                || !state.uid.equals(object.uid())
                || object.deletionTime().isPresent()
                || (trouble != null
                        && trouble.sort() != Trouble.Sort.STALLED
                        && trouble.sort() != Trouble.Sort.WAITING)) {
            last.remove(key);
            parts.troubles().clear(id);
            return;
        }
        var trigger = new Trigger(Trigger.Type.EXTERNAL, poll.name(), "");
        try {
            var attempt = new Attempt(
                    new WorkQueue.Item<>(key, WorkQueue.Priority.BACKGROUND, List.of(trigger), 0),
                    claim,
                    new Echoes().begin(key),
                    services.scheduler());
            attempt.onlyRead();
            Object value = poll.state()
                    .read(
                            object.decode(),
                            new ReconcileContext<>(parts, attempt, object, state, new StatusDraft(object)));
            Reading before = last.put(key, new Reading(object.uid(), value));
            parts.troubles().clear(id);
            if (before == null || !before.uid().equals(object.uid()) || !Objects.deepEquals(before.value(), value)) {
                // Just after a reconcile, the change is most likely its own. But nobody can be sure.
                reconciles.add(
                        key,
                        trigger,
                        afterReconcile ? WorkQueue.Priority.BACKGROUND : WorkQueue.Priority.URGENT,
                        afterReconcile ? poll.period() : Duration.ZERO);
            }
        } catch (Throwable e) {
            parts.troubles().failed(id, Trouble.Sort.POLL, "the poll '" + poll.name() + "' of " + key, e);
        }
        polls.add(
                key,
                Turn.PERIODIC,
                WorkQueue.Priority.BACKGROUND,
                services.scheduler().jitter(poll.period()));
    }

    public boolean isIdle() {
        WorkQueue.Stats stats = polls.stats();
        return stats.urgent() + stats.background() + stats.running() == 0;
    }

    public void hurry() {
        polls.hurry(key -> true);
    }

    public void stop() {
        polls.close();
        threads.forEach(Scheduler.Task::cancel);
    }
}
