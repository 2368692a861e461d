package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.client.internal.PostponedException;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.deletion.DeletionPolicies;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
import dev.watchkeeper.controller.internal.deletion.Sweeper;
import dev.watchkeeper.controller.internal.member.MemberLinks;
import dev.watchkeeper.controller.internal.member.MemberSet;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.BackgroundWork;
import dev.watchkeeper.controller.internal.reconcile.ControllerParts;
import dev.watchkeeper.controller.internal.reconcile.ObjectStates;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.controller.internal.reconcile.ReconcileSpan;
import dev.watchkeeper.controller.internal.reconcile.Reconciliation;
import dev.watchkeeper.controller.internal.reconcile.RetryPolicy;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.EventRouter;
import dev.watchkeeper.controller.internal.source.Poller;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** The one implementation of {@link Controller}. It connects a controller's parts, and starts and stops them. */
public final class RunningController<T extends HasMetadata> implements Controller<T>, ShardOwnership.Listener {
    private static final Duration EXPIRY_CHECK = Duration.ofSeconds(30);
    private static final Duration LAST_COMMITS = Duration.ofSeconds(5);

    private static final Logger log = LoggerFactory.getLogger(RunningController.class);

    private final ControllerSpec<T> spec;
    private final ControllerServices services;
    private final Consumer<RunningController<?>> onClose;
    private final WorkQueue<Key, Trigger> queue;
    private final Echoes echoes = new Echoes();
    private final ControllerParts<T> parts;
    private final EventRouter<T> router;
    private final RetryPolicy retries;
    private final Workers workers;
    private final Map<Key, Attempt> running = new ConcurrentHashMap<>();
    private final List<Scheduler.Task> helpers = new CopyOnWriteArrayList<>();
    private final List<Consumer<ReconcileRecord>> listeners = new CopyOnWriteArrayList<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final LongAdder droppedTriggers = new LongAdder();
    private final ThrottledLog triggerLog;
    private final ControllerView<T> view;

    public RunningController(
            ControllerSpec<T> spec,
            ControllerServices services,
            MemberSet members,
            Consumer<RunningController<?>> onClose) {
        this.spec = spec;
        this.services = services;
        this.onClose = onClose;
        LongSupplier nanos = services.clock()::nanos;
        ControllerSpec.RateLimit limit = spec.rateLimit;
        queue = new WorkQueue<>(
                nanos, spec.backoff, limit == null ? null : new TokenBucket(limit.perSecond(), limit.burst(), nanos));
        var caches = new CacheSet<>(spec, services.informers());
        parts = new ControllerParts<>(
                spec,
                services,
                caches,
                new ObjectStates(queue),
                spec.onDeleted == null
                        ? null
                        : new PendingDeletes<>(spec.name, spec.onDeleted, caches.primaries(), services, queue),
                spec.sweeps.stream()
                        .map(sweep -> new Sweeper<>(spec.name, sweep, caches.primaries(), services, queue))
                        .toList(),
                new DeletionPolicies(),
                new BackgroundWork(spec.name, services.scheduler(), queue),
                new Fights(services.clock()),
                new MemberLinks<>(spec, members, caches, queue));
        retries = new RetryPolicy(
                spec,
                services,
                queue,
                parts.states(),
                record -> listeners.forEach(listener -> listener.accept(record)));
        workers = new Workers(
                spec.name,
                queue,
                services.scheduler(),
                this::runIfOurs,
                key -> services.claimOn(key) == null || parts.areReadyFor(key));
        view = new ControllerView<>(parts, queue, workers, running, droppedTriggers);
        triggerLog = new ThrottledLog(log, services.clock());
        router = new EventRouter<>(spec, caches, queue, echoes, services.scheduler());
        router.start(this::observe, this::observeDeletion);
        if (spec.inMembers != null) {
            members.addListener(parts.members());
        }
    }

    /** Returns true for a change that no filter may stop: it may have mended an object that could not be decoded. */
    private boolean observe(Change.OfObject<T> change) {
        if (parts.deletes() != null) {
            parts.deletes().observe(change);
        }
        observeDeletion(change);
        ObjectStates.State state = parts.states().find(change.object().key());
        return state != null && state.undecodable;
    }

    private void observeDeletion(Change.OfObject<T> change) {
        parts.policies().observe(change);
        parts.background().observe(change);
    }

    /** The listener hears of each reconcile, on its worker. */
    public void onRecord(Consumer<ReconcileRecord> listener) {
        listeners.add(listener);
    }

    public void start() {
        Scheduler scheduler = services.scheduler();
        services.ownership().addListener(this);
        workers.start(spec.workers);
        if (spec.inMembers != null) {
            helpers.add(scheduler.loop(name() + "-members", parts.members()));
        }
        parts.sweepers().forEach(sweeper -> helpers.add(scheduler.loop(name() + "-sweep", sweeper)));
        spec.polls.forEach(poll -> helpers.add(scheduler.loop(name() + "-poll", new Poller(poll, services, queue))));
        PendingDeletes<T> deletes = parts.deletes();
        if (deletes != null) {
            helpers.add(scheduler.loop(name() + "-deletes", () -> {
                deletes.expireOthers();
                return EXPIRY_CHECK;
            }));
        }
    }

    /**
     * For a test of a controller that has not been started: reconciles a key on the calling thread, with caches that
     * are current, and throws what the reconcile threw.
     */
    public Result runOnce(Key key, Deadline deadline) throws Exception {
        Outcome outcome;
        do {
            while (!parts.areReadyFor(key)) {
                if (deadline.hasPassed()) {
                    throw new IllegalStateException("the controller " + name() + " cannot run: "
                            + view.obstacle().orElse("its caches are behind"));
                }
                services.clock().sleep(Duration.ofMillis(1));
            }
            parts.caches().catchUp(key.namespace(), services.clock().nanos());
            outcome = runIfOurs(new WorkQueue.Item<>(key, WorkQueue.Priority.URGENT, List.of(Triggers.EXTERNAL), 0));
        } while (outcome instanceof Outcome.NotReady);
        if (outcome instanceof Outcome.Failed failure) {
            Optional<PostponedException> postponed = PostponedException.in(failure.cause());
            if (postponed.isPresent()) {
                return Result.waiting(postponed.get().reason(), Text.of(postponed.get()));
            }
            if (failure.cause() instanceof Error error) {
                throw error;
            }
            throw (Exception) failure.cause();
        }
        return outcome instanceof Outcome.Succeeded success ? success.result() : Result.done();
    }

    private Outcome runIfOurs(WorkQueue.Item<Key, Trigger> item) {
        Key key = item.key();
        ShardClaim claim = services.claimOn(key);
        if (claim == null || !claim.enter()) {
            parts.states().forget(key);
            return new Outcome.Nothing();
        }
        var attempt = new Attempt(item, claim, echoes.begin(key), services.scheduler());
        boolean succeeded = false;
        running.put(key, attempt);
        MDC.put("controller", view.name());
        MDC.put("object", key.toString());
        MDC.put("reconcileId", attempt.id);
        try {
            ObservationRegistry observations = services.observations();
            Outcome outcome = observations == null
                    ? run(attempt)
                    : ReconcileSpan.around(observations, view.name(), attempt, () -> run(attempt));
            succeeded = outcome instanceof Outcome.Succeeded
                    || (outcome instanceof Outcome.Failed failure
                            && PostponedException.in(failure.cause()).isPresent());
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
        var reconciliation = new Reconciliation<>(parts, attempt);
        Outcome outcome = reconciliation.run();
        boolean late = attempt.end();
        if (timer != null) {
            timer.cancel(false);
        }
        if (late && !(outcome instanceof Outcome.Failed)) {
            outcome = reconciliation.failed(new TimeoutException());
        }
        if (outcome instanceof Outcome.Failed failure) {
            retries.failed(attempt, failure, late, reconciliation::report);
        } else if (outcome instanceof Outcome.Succeeded success) {
            retries.succeeded(attempt, success);
        } else if (outcome instanceof Outcome.NotReady) {
            workers.park(attempt.item);
        }
        return outcome;
    }

    @Override
    public void acquired(ShardClaim claim) {
        if (parts.deletes() != null) {
            parts.deletes().open(claim);
        }
        // Without an election the claim comes first, and the informers announce every object themselves.
        if (claim.takenOverAt().isPresent()) {
            services.scheduler().execute(() -> enqueueShard(claim.shard()));
        }
        parts.sweepers().forEach(Sweeper::sweepSoon);
    }

    private void enqueueShard(int shard) {
        if (!closed.get()) {
            Stream.concat(
                            parts.caches().allKeys(),
                            parts.deletes() == null ? Stream.empty() : parts.deletes().keys().stream())
                    .filter(key -> services.shardOf(key) == shard)
                    .forEach(key -> queue.add(key, Triggers.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
        }
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        parts.states().forgetAll(key -> services.shardOf(key) == claim.shard());
        CompletableFuture<?> work = parts.background().cancelAll(key -> services.shardOf(key) == claim.shard());
        return parts.deletes() == null
                ? work
                : CompletableFuture.allOf(work, parts.deletes().close(claim));
    }

    @Override
    public String name() {
        return spec.name;
    }

    @Override
    public void trigger(Key key) {
        // A standby's triggers do no harm, as every replica is usually told; one among shards is easily a mistake.
        if (!tryTrigger(key) && services.ownership().shards() > 1) {
            triggerLog.warn(
                    view.name() + " was triggered for " + key
                            + ", which this replica does not hold. Tell every replica, or use tryTrigger",
                    null);
        }
    }

    @Override
    public boolean tryTrigger(Key key) {
        queue.add(key, Triggers.EXTERNAL, WorkQueue.Priority.URGENT, Duration.ZERO);
        ShardClaim claim = services.claimOn(key);
        boolean held = !closed.get()
                && (claim != null ? claim.admits() : !services.ownership().isContested());
        droppedTriggers.add(held ? 0 : 1);
        return held;
    }

    @Override
    public <S extends HasMetadata> void watch(Source<T, S> source) {
        router.add(source);
    }

    @Override
    public void unwatch(Source<T, ?> source) {
        router.remove(source);
    }

    public Kind<T> kind() {
        return spec.kind();
    }

    public ControllerSpec<T> spec() {
        return spec;
    }

    public ControllerView<T> view() {
        return view;
    }

    public List<ControllerSpec.Need> needs() {
        return spec.needs;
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
            each.helpers.forEach(Scheduler.Task::cancel);
        }
        boolean ended = allEnded(controllers, drain);
        controllers.forEach(each -> each.running.values().forEach(Attempt::timeOut));
        Future<?> background = CompletableFuture.allOf(controllers.stream()
                .map(each -> each.parts.background().cancelAll(key -> true))
                .toArray(CompletableFuture<?>[]::new));
        Deadline grace = Deadline.after(clock, ThreadScheduler.INTERRUPT_GRACE);
        ended = (ended || allEnded(controllers, grace)) && grace.await(background);
        Deadline.after(clock, LAST_COMMITS)
                .await(CompletableFuture.allOf(
                        open.stream().map(RunningController::free).toArray(CompletableFuture<?>[]::new)));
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
        services.ownership().removeListener(this);
        onClose.accept(this);
        parts.members().close();
        CompletableFuture<?> caches = parts.caches().close();
        return parts.deletes() == null
                ? caches
                : CompletableFuture.allOf(caches, parts.deletes().closeAll());
    }
}
