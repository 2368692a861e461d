package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.Claimant;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.deletion.OwnerLeases;
import dev.watchkeeper.controller.internal.deletion.PendingDeletes;
import dev.watchkeeper.controller.internal.deletion.Receipts;
import dev.watchkeeper.controller.internal.deletion.SweepServices;
import dev.watchkeeper.controller.internal.deletion.Sweepers;
import dev.watchkeeper.controller.internal.deletion.Tombstones;
import dev.watchkeeper.controller.internal.deletion.Witnesses;
import dev.watchkeeper.controller.internal.member.Leftovers;
import dev.watchkeeper.controller.internal.member.MemberLinks;
import dev.watchkeeper.controller.internal.member.MemberSet;
import dev.watchkeeper.controller.internal.member.Site;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.BackgroundWork;
import dev.watchkeeper.controller.internal.reconcile.ControllerParts;
import dev.watchkeeper.controller.internal.reconcile.ObjectPoller;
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
import dev.watchkeeper.controller.internal.source.References;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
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

/** The one implementation of {@link Controller}. It connects a controller's parts, and starts and stops them. */
public final class RunningController<T extends HasMetadata> implements Controller<T>, Claims.Listener {
    private static final Duration EXPIRY_CHECK = Duration.ofSeconds(30);
    private static final Duration LAST_COMMITS = Duration.ofSeconds(5);

    private static final Logger log = LoggerFactory.getLogger(RunningController.class);

    private final ControllerSpec<T> spec;
    private final ControllerServices services;
    private final Consumer<RunningController<?>> onClose;
    private final WorkQueue<Key, Trigger> queue;
    private final Echoes echoes = new Echoes();
    private final CacheSet<T> caches;
    private final ControllerParts<T> parts;
    private final EventRouter<T> router;
    private final RetryPolicy retries;
    private final List<ObjectPoller<T>> pollers;
    private final Workers workers;
    private final Map<Key, Attempt> running = new ConcurrentHashMap<>();
    private final List<Scheduler.Task> helpers = new CopyOnWriteArrayList<>();
    private final List<Consumer<ReconcileRecord>> listeners = new CopyOnWriteArrayList<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final LongAdder droppedTriggers = new LongAdder();
    private final ThrottledLog triggerLog;
    private final ControllerView<T> view;

    /** {@code stillRunning} has the keys on which a closed controller of the same name is still at work. */
    public RunningController(
            ControllerSpec<T> spec,
            ControllerServices services,
            MemberSet members,
            Predicate<Key> stillRunning,
            Consumer<RunningController<?>> onClose) {
        this.spec = spec;
        this.services = services;
        this.onClose = onClose;
        Clock clock = services.clock();
        ControllerSpec.RateLimit limit = spec.rateLimit;
        queue = new WorkQueue<>(
                clock::nanos,
                spec.backoff,
                limit == null ? null : new TokenBucket(limit.perSecond(), limit.burst(), clock::nanos),
                clock.newLock());
        InformerHandle<T> primaries = new InformerHandle<>(services.informers(), spec.watch).filled();
        caches = new CacheSet<>(spec, services.informers(), primaries);
        var troubles = new Troubles(services.qualified(spec.name), services.scheduler());
        var references = new References(spec.name, caches, services, queue, troubles);
        var home = new Site<>(
                Claimant.HOME, spec, services, caches, references, new Fights(clock), services.clusterId(), members);
        var states = new ObjectStates(queue, troubles, references);
        router = new EventRouter<>(spec, caches, queue, echoes, troubles, services.scheduler());
        var leases = new OwnerLeases<>(spec, caches, services, queue, router::resyncSoon, troubles);
        var receipts = new Receipts<>(spec, leases, services.scheduler());
        parts = new ControllerParts<>(
                home,
                new MemberLinks<>(home, queue),
                states,
                troubles,
                spec.onDeleted == null || services.isDryRun()
                        ? new PendingDeletes<>() {}
                        : new Tombstones<>(spec.name, spec.onDeleted, primaries, services, queue),
                new Sweepers<>(
                        spec,
                        states::systems,
                        new SweepServices<>(spec.name, primaries, receipts, services, queue, troubles)),
                leases,
                new Witnesses(spec, leases),
                receipts,
                new BackgroundWork(spec.name, services.scheduler(), queue),
                stillRunning);
        pollers = spec.objectPolls.stream()
                .map(poll -> new ObjectPoller<>(poll, parts, queue))
                .toList();
        retries = new RetryPolicy(parts, queue, record -> listeners.forEach(listener -> listener.accept(record)));
        workers = new Workers(spec.name, queue, services.scheduler(), this::runIfOurs, key -> {
            Refusal refusal = parts.refusal(key);
            return refusal == null || !refusal.reason().isWait();
        });
        view = new ControllerView<>(parts, queue, running, droppedTriggers);
        triggerLog = new ThrottledLog(log, clock);

        router.start(this::observe, this::observeDeletion);
        if (!spec.inMembers.isEmpty()) {
            members.addListener(parts.members());
        }
    }

    /** Returns true for a change that no filter may stop: it may have mended an object that could not be decoded. */
    private boolean observe(Change.OfObject<T> change) {
        parts.deletes().observe(change);
        parts.receipts().observe(change);
        observeDeletion(change);
        return parts.states().isUndecodable(change.object().key());
    }

    private void observeDeletion(Change.OfObject<T> change) {
        parts.members().roster().observe(change);
        parts.witnesses().observe(change);
        parts.background().observe(change);
    }

    /** The listener hears of each reconcile, on its worker. */
    public void onRecord(Consumer<ReconcileRecord> listener) {
        listeners.add(listener);
    }

    public void start() {
        Scheduler scheduler = services.scheduler();
        services.claims().addListener(this);
        workers.start(spec.workers);
        if (!spec.inMembers.isEmpty()) {
            helpers.add(scheduler.loop(name() + "-members", parts.members()));
        }
        if (spec.hasChildrenElsewhere() || !caches.beside().isEmpty()) {
            helpers.add(scheduler.loop(
                    name() + "-leftovers", new Leftovers<>(parts.home(), parts.members()::sites, parts.troubles())));
        }
        parts.sweepers().start();

        pollers.forEach(ObjectPoller::start);
        spec.polls.forEach(poll ->
                helpers.add(scheduler.loop(name() + "-poll", new Poller(poll, services, queue, parts.troubles()))));
        if (spec.onDeleted != null) {
            helpers.add(scheduler.loop(name() + "-deletes", () -> {
                parts.deletes().expireOthers();
                return EXPIRY_CHECK;
            }));
        }
    }

    /**
     * For a test of a controller that has not been started: takes a key's turn on the calling thread, with caches that
     * are current.
     */
    public Outcome runOnce(Key key) throws InterruptedException {
        Refusal refusal = parts.refusal(key);
        if (refusal != null) {
            return new Outcome.Refused(refusal);
        }
        caches.catchUp(key.namespace(), services.clock().nanos());
        return runIfOurs(new WorkQueue.Item<>(key, WorkQueue.Priority.URGENT, List.of(Triggers.EXTERNAL), 0));
    }

    /** For a plan, of a controller that has not been started. */
    public Outcome runWhenReady(Key key, Deadline deadline) {
        var item = new WorkQueue.Item<Key, Trigger>(key, WorkQueue.Priority.URGENT, List.of(Triggers.START), 0);
        deadline.awaitUntil(() -> parts.refusal(key) == null);
        Refusal refusal = parts.refusal(key);
        return refusal != null ? new Outcome.Refused(refusal) : runIfOurs(item);
    }

    public void awaitMembers(Deadline deadline) {
        deadline.awaitUntil(() -> {
            parts.members().run();
            return parts.members()
                    .sites()
                    .allMatch(site -> site.caches().obstacle().isEmpty());
        });
        parts.members().run();
    }

    private Outcome runIfOurs(WorkQueue.Item<Key, Trigger> item) {
        Key key = item.key();
        ShardClaim claim = services.claims().of(key.namespace(), key.name());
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
            retries.failed(attempt, failure, late, reconciliation);
        } else if (outcome instanceof Outcome.Succeeded success) {
            retries.succeeded(attempt, success);
        } else if (outcome instanceof Outcome.Refused refused) {
            Refusal refusal = refused.refusal();
            // A cache's trouble is a finding of its own.
            if (refusal.reason() == Refusal.Reason.STILL_RUNNING) {
                parts.states()
                        .report(attempt.key, Trouble.Sort.HELD_UP, refusal.reason().word, refusal.message(), null);
            }
            workers.park(attempt.item);
        } else {
            parts.troubles().clear(attempt.key);
        }
        pollers.forEach(poller -> poller.reconciled(attempt.key));
        return outcome;
    }

    @Override
    public void acquired(ShardClaim claim) {
        parts.deletes().acquired(claim);
        // Without an election the claim comes first, and the informers announce every object themselves.
        if (claim.takenOverAt().isPresent()) {
            services.scheduler().execute(() -> enqueueShard(claim.shard()));
        }
        parts.sweepers().sweepSoon();
    }

    private void enqueueShard(int shard) {
        if (!closed.get()) {
            Stream.of(
                            caches.allKeys(),
                            parts.deletes().keys().stream(),
                            parts.receipts().keys(),
                            parts.witnesses().keys())
                    .flatMap(keys -> keys)
                    .filter(key -> services.shardOf(key) == shard)
                    .forEach(key -> queue.add(key, Triggers.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
        }
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        parts.states().forgetAll(key -> services.shardOf(key) == claim.shard());
        parts.leases().clearTroubles(key -> services.shardOf(key) == claim.shard());
        CompletableFuture<?> work = parts.background().cancelAll(key -> services.shardOf(key) == claim.shard());
        return CompletableFuture.allOf(work, parts.deletes().lost(claim));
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
        router.add(source);
    }

    @Override
    public void unwatch(Source<T, ?> source) {
        router.remove(source);
    }

    /** Whether nothing is due or running. */
    public boolean isIdle() {
        WorkQueue.Stats stats = queue.stats();
        return stats.urgent() + stats.background() + stats.running() == 0
                && parts.background().isIdle()
                && pollers.stream().allMatch(ObjectPoller::isIdle);
    }

    /** For a test: as if enough time had passed for every retry, delay and sweep. */
    public void hurry() {
        queue.hurry(key -> true);
        pollers.forEach(ObjectPoller::hurry);
        parts.sweepers().sweepSoon();
    }

    /** Ends a key's backoff. */
    public void retry(Key key) {
        queue.forget(key);
        queue.add(key, new Trigger(Trigger.Type.EXTERNAL, "retry", ""), WorkQueue.Priority.URGENT, Duration.ZERO);
    }

    /** Removes an outside entry that a sweep has kept. */
    public void approveRemoval(Sweep.Entry entry) {
        parts.sweepers().approve(entry);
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
            each.parts.sweepers().stop();
            each.pollers.forEach(ObjectPoller::stop);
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
        services.claims().removeListener(this);
        onClose.accept(this);
        parts.members().close();
        parts.home().references().close();
        return CompletableFuture.allOf(Stream.concat(
                        Stream.of(caches.close()),
                        services.claims().held().stream().map(parts.deletes()::lost))
                .toArray(CompletableFuture<?>[]::new));
    }

    /** After it has been closed: the keys on which it, or one before it, is still at work. */
    public Predicate<Key> stillRunning() {
        return running.isEmpty() && parts.background().isIdle()
                ? parts.stillRunning()
                : parts.stillRunning().or(running::containsKey).or(parts.background()::isRunning);
    }
}
