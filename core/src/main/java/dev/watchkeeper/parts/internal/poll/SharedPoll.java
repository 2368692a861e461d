package dev.watchkeeper.parts.internal.poll;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Reads the outside state of all objects in one call, while this process has any keys. After a reconcile it takes one
 * more reading in that period, to see what that has made or repaired.
 */
public final class SharedPoll<T extends HasMetadata> implements Part<T>, Claims.Listener {
    /** What the user has declared. */
    public record Spec(String name, Duration period, Callable<? extends Map<Key, ?>> state) {}

    private final Spec poll;
    private final ControllerKernel<T> kernel;
    private final Trigger trigger;
    private final Map<Key, Baseline> baselines = new HashMap<>();

    /** The keys that no reading vouches for: those reconciled before the first, and new objects. */
    private final Set<Key> unread = ConcurrentHashMap.newKeySet();

    private final Set<Key> seen = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean mayReadAgain = new AtomicBoolean();
    private final AtomicBoolean readingAgain = new AtomicBoolean();
    private volatile boolean hasRead;

    /** Reconciles wait a moment for this, so that an unchanged object needs no second. */
    private volatile CompletableFuture<Boolean> firstTry = CompletableFuture.completedFuture(true);

    private volatile Periodic.@Nullable Job job;

    public SharedPoll(Spec poll, ControllerKernel<T> kernel) {
        this.poll = poll;
        this.kernel = kernel;
        trigger = new Trigger(Trigger.Type.EXTERNAL, poll.name(), "");
    }

    @Override
    public void start() {
        Periodic.Job started =
                kernel.periodic.every(poll.period(), Trouble.Sort.POLL, "the poll '" + poll.name() + "'", this::poll);
        job = started;
        kernel.listeners.add(record -> {
            if (mayReadAgain.getAndSet(false)) {
                readingAgain.set(true);
                started.runWithin(poll.period().dividedBy(10));
            }
        });
    }

    @Override
    public void acquired(ShardClaim claim) {
        if (!hasRead && firstTry.isDone()) {
            firstTry = new CompletableFuture<>();
            requireNonNull(job).runWithin(Duration.ZERO);
        }
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        return CompletableFuture.completedFuture(true);
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        if (!firstTry.isDone()) {
            kernel.services.clock().await(firstTry, ObjectPoll.PATIENCE);
            firstTry.complete(false);
        }
        boolean isNew = seen.add(turn.owner.key()) && !turn.triggers().contains(Triggers.START);
        synchronized (unread) {
            if (!hasRead || isNew) {
                unread.add(turn.owner.key());
            }
        }
        return next.run(turn);
    }

    private void poll() throws Exception {
        try {
            if (kernel.services.claims().holdsAny()) {
                boolean again = readingAgain.getAndSet(false);
                compare(new HashMap<>(poll.state().call()), again);
            } else {
                hasRead = false;
                baselines.clear();
            }
        } finally {
            firstTry.complete(true);
        }
    }

    private void compare(Map<Key, ?> readings, boolean again) {
        mayReadAgain.compareAndSet(false, !again);
        boolean first;
        synchronized (unread) {
            first = !hasRead;
            hasRead = true;
            unread.forEach(
                    key -> baselines.computeIfAbsent(key, unused -> absent()).doubt());
            unread.clear();
        }
        readings.keySet().forEach(key -> baselines.computeIfAbsent(key, unused -> absent()));
        baselines.forEach((key, baseline) -> {
            if (first) {
                baseline.set(readings.get(key));
            }
            if (again && baseline.awaitsConfirmation()) {
                baseline.note(readings.get(key));
            } else if (baseline.check(readings.get(key))) {
                enqueue(key);
            }
        });
        baselines.values().removeIf(Baseline::isBlank);
    }

    private static Baseline absent() {
        var baseline = new Baseline();
        baseline.set(null);
        return baseline;
    }

    private void enqueue(Key key) {
        kernel.queue.add(key, trigger, WorkQueue.Priority.URGENT, Duration.ZERO);
    }

    @Override
    public void forget(Key key) {
        seen.remove(key);
        unread.remove(key);
    }
}
