package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.controller.internal.reconcile.ReconcileSpan;
import dev.watchkeeper.controller.internal.reconcile.Reconciliation;
import dev.watchkeeper.controller.internal.reconcile.RetryPolicy;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/**
 * The one implementation of {@link Controller}. It gives each key to a worker, and starts and stops the kernel and its
 * parts.
 */
public final class RunningController<T extends HasMetadata> implements Controller<T>, Claims.Listener {

    private static final Duration LAST_COMMITS = Duration.ofSeconds(5);

    private static final Logger log = LoggerFactory.getLogger(RunningController.class);

    final ControllerKernel<T> kernel;
    private final ControllerSpec<T> spec;
    private final ControllerServices services;
    private final Consumer<RunningController<?>> onClose;
    private final WorkQueue<Key, Trigger> queue;
    private final Turn.Factory<T> turns;
    private final RetryPolicy retries;

    private final Workers workers;
    private final Map<Key, Attempt> running = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final LongAdder droppedTriggers = new LongAdder();
    private final ThrottledLog triggerLog;
    private final ControllerView<T> view;

    public RunningController(
            ControllerKernel<T> kernel, Turn.Factory<T> turns, Consumer<RunningController<?>> onClose) {
        this.kernel = kernel;
        this.turns = turns;
        this.onClose = onClose;
        spec = kernel.spec;
        services = kernel.services;
        queue = kernel.queue;
        retries = new RetryPolicy(kernel);
        workers = new Workers(spec.name, queue, services.scheduler(), this::runIfOurs, key -> {
            Refusal refusal = kernel.toBegin(key).refusal();
            return refusal == null || !refusal.reason().isWait();
        });
        view = new ControllerView<>(kernel, running, droppedTriggers);
        triggerLog = new ThrottledLog(log, services.clock());
        kernel.router.start(this::observe);
    }

    /** No filter may stop a change that may have mended an object which could not be decoded. */
    private boolean observe(Change.OfObject<T> change) {
        boolean forced = kernel.states.isUndecodable(change.object().key());
        for (Part<T> part : kernel.parts) {
            forced |= part.observe(change);
        }
        return forced;
    }

    /** The listener hears of each reconcile, on its worker. */
    public void onRecord(Consumer<ReconcileRecord> listener) {
        kernel.listeners.add(listener);
    }

    public void start() {
        kernel.parts.forEach(Part::start);
        services.claims().addListener(this);
        workers.start(spec.workers);
    }

    @Override
    public void acquired(ShardClaim claim) {
        kernel.parts(Claims.Listener.class).forEach(part -> part.acquired(claim));
        // Without an election the claim comes first, and the informers announce every object themselves.
        if (claim.takenOverAt().isPresent()) {
            services.scheduler().execute(() -> {
                if (!closed.get()) {
                    kernel.caches
                            .allKeys()
                            .filter(keysOf(claim))
                            .forEach(key ->
                                    queue.add(key, Triggers.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
                }
            });
        }
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        kernel.states.forgetAll(keysOf(claim));
        return all(Stream.concat(
                kernel.parts(Part.Detached.class).map(part -> part.cancel(keysOf(claim))),
                kernel.parts(Claims.Listener.class).map(part -> part.lost(claim))));
    }

    private Predicate<Key> keysOf(ShardClaim claim) {
        return key -> services.shardOf(key) == claim.shard();
    }

    Outcome runIfOurs(WorkQueue.Item<Key, Trigger> item) {
        Key key = item.key();
        ShardClaim claim = services.claims().of(key.namespace(), key.name());
        if (claim == null || !claim.enter()) {
            kernel.states.forget(key);
            return new Outcome.Nothing();
        }
        var attempt = new Attempt(item, claim, kernel.echoes.begin(key), services.scheduler());
        boolean succeeded = false;
        running.put(key, attempt);
        MDC.put("controller", view.name());
        MDC.put("object", key.toString());
        MDC.put("reconcileId", attempt.id);
        try {
            ObservationRegistry observations = services.observations();
            Outcome outcome = services.secretReads()
                    .during(
                            attempt.secrets,
                            () -> observations == null
                                    ? run(attempt)
                                    : ReconcileSpan.around(observations, view.name(), attempt, () -> run(attempt)));
            succeeded = outcome instanceof Outcome.Succeeded
                    || (outcome instanceof Outcome.Failed failure
                            && Refusal.waitIn(failure.cause()).isPresent());
            return outcome;
        } finally {
            List.of("controller", "object", "reconcileId").forEach(MDC::remove);
            attempt.echoes.end(succeeded);
            running.remove(key);
            claim.exit();
        }
    }

    private Outcome run(Attempt attempt) {
        Future<?> timer = spec.timeout == null ? null : services.scheduler().schedule(spec.timeout, attempt::timeOut);
        var reconciliation = new Reconciliation<>(kernel, turns, attempt);
        Outcome outcome = reconciliation.run();
        boolean late = attempt.end();
        if (timer != null) {
            timer.cancel(false);
        }
        if (late && !(outcome instanceof Outcome.Failed)) {
            outcome = reconciliation.failed(new TimeoutException());
        }
        if (outcome instanceof Outcome.Failed failure) {
            retries.failed(attempt, failure, late, reconciliation);
        } else if (outcome instanceof Outcome.Succeeded success) {
            retries.succeeded(attempt, success);
        } else if (outcome instanceof Outcome.Refused refused) {
            Refusal refusal = refused.refusal();
            // A cache's trouble is a finding of its own.
            if (refusal.reason() == Refusal.Reason.STILL_RUNNING) {
                kernel.states.report(attempt.key, Trouble.Sort.HELD_UP, refusal.reason().word, refusal.message(), null);
            }
            workers.park(attempt.item);
        } else {
            kernel.troubles.clear(attempt.key);
        }

        return outcome;
    }

    @Override
    public String name() {
        return spec.name;
    }

    @Override
    public void trigger(Key key) {
        // A standby's triggers do no harm, as every replica is usually told; one among shards is easily a mistake.
        if (!tryTrigger(key) && services.claims().partitioning().shards() > 1) {
            triggerLog.warn(
                    view.name() + " was triggered for " + key
                            + ", which this replica does not hold. Tell every replica, or use tryTrigger",
                    null);
        }
    }

    @Override
    public boolean tryTrigger(Key key) {
        queue.add(key, Triggers.EXTERNAL, WorkQueue.Priority.URGENT, Duration.ZERO);
        Claims claims = services.claims();
        boolean held = !closed.get()
                && (!claims.partitioning().isContested() || claims.refusal(key.namespace(), key.name()) == null);
        droppedTriggers.add(held ? 0 : 1);
        return held;
    }

    @Override
    public <S extends HasMetadata> void watch(Source<T, S> source) {
        kernel.router.add(source);
    }

    @Override
    public void unwatch(Source<T, ?> source) {
        kernel.router.remove(source);
    }

    /** Ends a key's backoff. */
    public void retry(Key key) {
        queue.forget(key);
        queue.add(key, new Trigger(Trigger.Type.EXTERNAL, "retry", ""), WorkQueue.Priority.URGENT, Duration.ZERO);
    }

    public ControllerSpec<T> spec() {
        return spec;
    }

    public ControllerView<T> view() {
        return view;
    }

    @Override
    public void close() {
        closeAll(List.of(this), Deadline.after(services.clock(), services.drainTimeout()), services.clock());
    }

    /**
     * Closes controllers together, so that the waits do not add up. Running reconciles get until the deadline, and
     * after an interrupt a few seconds more. Says whether all of them have ended.
     */
    public static boolean closeAll(List<RunningController<?>> controllers, Deadline drain, Clock clock) {
        List<RunningController<?>> open = controllers.stream()
                .filter(each -> each.closed.compareAndSet(false, true))
                .toList();
        for (RunningController<?> each : open) {
            each.workers.stop();
            each.kernel.periodic.close();
        }
        boolean ended = allEnded(controllers, drain);
        controllers.forEach(each -> each.running.values().forEach(Attempt::timeOut));
        Future<?> detached = all(controllers.stream()
                .flatMap(each -> each.kernel.parts(Part.Detached.class))
                .map(part -> part.cancel(key -> true)));
        Deadline grace = Deadline.after(clock, ThreadScheduler.INTERRUPT_GRACE);
        ended = (ended || allEnded(controllers, grace)) && grace.await(detached);
        Deadline.after(clock, LAST_COMMITS).await(all(open.stream().map(RunningController::free)));
        return ended;
    }

    private static boolean allEnded(List<RunningController<?>> controllers, Deadline deadline) {
        boolean ended = true;
        for (RunningController<?> each : controllers) {
            ended &= each.workers.await(deadline);
        }
        return ended;
    }

    private CompletableFuture<?> free() {
        services.claims().removeListener(this);
        onClose.accept(this);
        CompletableFuture<?> parts = all(kernel.parts.stream().map(Part::close));
        return CompletableFuture.allOf(parts, kernel.caches.close());
    }

    private static CompletableFuture<?> all(Stream<CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    boolean isAtWorkOn(Predicate<Key> keys) {
        return running.keySet().stream().anyMatch(keys)
                || kernel.parts(Part.Detached.class).anyMatch(part -> part.isAtWorkOn(keys));
    }

    /** After it has been closed: the keys on which it, or one before it, is still at work. */
    public Predicate<Key> stillRunning() {
        return isAtWorkOn(key -> true) ? kernel.stillRunning.or(key -> isAtWorkOn(key::equals)) : kernel.stillRunning;
    }
}
