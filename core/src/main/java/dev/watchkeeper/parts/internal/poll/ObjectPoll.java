package dev.watchkeeper.parts.internal.poll;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.ObjectStates;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Reads each object's outside state. An object is also read just after each reconcile, or what that has made could be
 * undone unseen. After a start it is read just before the first one, so that an unchanged object needs no second.
 */
public final class ObjectPoll<T extends HasMetadata> implements Part<T> {
    /** What the user has declared. */
    public record Spec<T extends HasMetadata>(String name, Duration period, Probe<T, ?> state) {}

    /** How long a worker waits for a first reading. */
    static final Duration PATIENCE = Duration.ofSeconds(1);

    /** The same for a while after one has come late, so that a dead system does not hold up the other objects. */
    private static final Duration LESS_PATIENCE = Duration.ofMillis(20);

    private static final Duration WARY_FOR = Duration.ofMinutes(1);

    private final class Polled {
        final Periodic.Job job;

        /** True once a reading has come before the first reconcile; false once it is too late for that. */
        final CompletableFuture<Boolean> first = new CompletableFuture<>();

        final AtomicBoolean reconciled = new AtomicBoolean();
        Baseline baseline = new Baseline();

        Polled(Key key) {
            job = lane.every(
                    poll.period(),
                    Trouble.Sort.POLL,
                    "the poll '" + poll.name() + "' of " + key,
                    () -> poll(key, this));
        }
    }

    private final Spec<T> poll;
    private final ControllerKernel<T> kernel;
    private final Turn.Factory<T> turns;
    private final Periodic.Lane lane;
    private final Clock clock;
    private final Trigger trigger;
    private final Map<Key, Polled> polled = new ConcurrentHashMap<>();
    private volatile Deadline wary;

    public ObjectPoll(Spec<T> poll, ControllerKernel<T> kernel, Turn.Factory<T> turns) {
        this.poll = poll;
        this.kernel = kernel;
        this.turns = turns;
        lane = kernel.periodic.newLane();
        clock = kernel.services.clock();
        trigger = new Trigger(Trigger.Type.EXTERNAL, poll.name(), "");
        wary = Deadline.after(clock, Duration.ZERO);
    }

    @Override
    public void start() {
        kernel.listeners.add(record -> {
            if (kernel.primaries.peek(record.key()) != null) {
                Polled object = polled.computeIfAbsent(record.key(), Polled::new);
                object.first.complete(false);
                object.reconciled.set(true);
                object.job.runWithin(Duration.ZERO);
            }
        });
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        if (turn.triggers().contains(Triggers.START) && !polled.containsKey(turn.owner.key())) {
            Polled object = polled.computeIfAbsent(turn.owner.key(), Polled::new);
            object.job.runWithin(Duration.ZERO);
            boolean patient = wary.hasPassed();
            clock.await(object.first, patient ? PATIENCE : LESS_PATIENCE);
            if (object.first.complete(false) && patient) {
                wary = Deadline.after(clock, WARY_FOR);
            }
        }
        return next.run(turn);
    }

    private void poll(Key key, Polled object) throws Exception {
        Turn<T> turn = turnFor(key);
        if (!object.first.isDone()) {
            readFirst(turn, object);
        } else if (turn == null) {
            object.baseline = new Baseline();
        } else if (object.reconciled.getAndSet(false)) {
            object.baseline.note(read(turn));
        } else if (object.baseline.check(read(turn))) {
            kernel.queue.add(key, trigger, WorkQueue.Priority.URGENT, Duration.ZERO);
        }
    }

    private void readFirst(@Nullable Turn<T> turn, Polled object) {
        try {
            if (turn != null) {
                Object reading = read(turn);
                if (object.first.complete(true)) {
                    object.baseline.set(reading);
                }
            }
        } catch (Exception e) {
            // The function may need what the object's first reconcile makes.
        } finally {
            object.first.complete(false);
        }
    }

    private @Nullable Object read(Turn<T> turn) throws Exception {
        return poll.state().read(turn.owner.decode(), turn);
    }

    /** Null if the object is not to be polled now. One that is failing is retried anyway. */
    private @Nullable Turn<T> turnFor(Key key) {
        Snapshot<T> object = kernel.primaries.peek(key);
        ShardClaim claim = kernel.services.claims().of(key.namespace(), key.name());
        ObjectStates.State state = kernel.states.find(key);
        Trouble trouble = kernel.troubles.find(key);
        if (object == null
                || claim == null
                || state == null
                || !state.uid.equals(object.uid())
                || object.deletionTime().isPresent()
                || (trouble != null
                        && trouble.sort() != Trouble.Sort.STALLED
                        && trouble.sort() != Trouble.Sort.WAITING)) {
            return null;
        }
        var attempt = new Attempt(
                new WorkQueue.Item<>(key, WorkQueue.Priority.BACKGROUND, List.of(trigger), 0),
                claim,
                new Echoes().begin(key),
                kernel.services.scheduler());
        attempt.onlyRead();
        return turns.of(attempt, object, state);
    }

    @Override
    public void forget(Key key) {
        Optional.ofNullable(polled.remove(key)).ifPresent(object -> object.job.cancel());
    }
}
