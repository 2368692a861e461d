package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A running controller: its queue and its workers. The one implementation of {@link Controller}. */
public final class Loop<T extends HasMetadata> implements Controller<T>, ShardOwnership.Listener {
    private static final Trigger EXTERNAL = new Trigger(Trigger.Type.EXTERNAL, "", "");

    /** A reconcile under way. */
    public record Running(Key key, Duration elapsed, Thread thread) {}

    final Blueprint<T> blueprint;
    final Services services;
    final Consumer<Report> reports;
    final WorkQueue<Key, Trigger> queue;
    final Echoes echoes = new Echoes();
    final Sources<T> sources;
    final @Nullable Tombstones<T> tombstones;
    final List<Sweeper<T>> sweepers;
    final Map<Key, Memory> memories = new ConcurrentHashMap<>();
    private final Consumer<Loop<?>> onClose;
    private final Map<Key, Pass<T>> running = new ConcurrentHashMap<>();
    /** Keys whose caches are not usable yet. They wait here and not on a worker, so other namespaces go on. */
    private final Map<Key, WorkQueue.Item<Key, Trigger>> parked = new ConcurrentHashMap<>();

    private final List<Thread> workers = new CopyOnWriteArrayList<>();
    private final List<Thread> helpers = new CopyOnWriteArrayList<>();
    private final AtomicBoolean unparking = new AtomicBoolean();
    private final AtomicBoolean closed = new AtomicBoolean();

    public Loop(Blueprint<T> blueprint, Services services, Consumer<Report> reports, Consumer<Loop<?>> onClose) {
        this.blueprint = blueprint;
        this.services = services;
        this.reports = reports;
        this.onClose = onClose;
        queue = new WorkQueue<>(System::nanoTime, blueprint.backoff, blueprint.bucket);
        sources = new Sources<>(blueprint, services, queue, echoes);
        tombstones = blueprint.onDeleted == null
                ? null
                : new Tombstones<>(blueprint.name, blueprint.onDeleted, sources.primaries, services, queue);
        sweepers = blueprint.sweeps.stream()
                .map(sweep -> new Sweeper<>(blueprint.name, sweep, sources.primaries, services.grants(), queue))
                .toList();
        sources.bind(this::observe);
    }

    /** Returns true for a change that no filter may stop: it may have mended an object that could not be decoded. */
    private boolean observe(Change.OfObject<T> change) {
        if (tombstones != null) {
            tombstones.observe(change);
        }
        Memory memory = memories.get(change.object().key());
        return memory != null && memory.undecodable;
    }

    public void start() {
        Threads threads = services.threads();
        services.grants().addListener(this);
        for (int i = 0; i < blueprint.workers; i++) {
            workers.add(threads.startWorker(name() + "-" + i, this::work));
        }
        sweepers.forEach(sweeper -> helpers.add(threads.start(name() + "-sweep", sweeper::run)));
        for (Blueprint.Poll poll : blueprint.polls) {
            helpers.add(threads.repeat(
                    name() + "-poll",
                    poll.period(),
                    new Poller(
                            poll,
                            services.grants(),
                            (key, trigger) -> queue.add(key, trigger, WorkQueue.Priority.URGENT, Duration.ZERO))));
        }
        if (tombstones != null) {
            helpers.add(threads.repeat(name() + "-tombstones", Duration.ofSeconds(30), tombstones::expireOthers));
        }
    }

    private void work() {
        while (true) {
            try {
                WorkQueue.Item<Key, Trigger> item = queue.take();
                if (item == null) {
                    return;
                }
                try {
                    runIfOurs(item);
                } finally {
                    queue.done(item.key());
                }
            } catch (InterruptedException stray) {
                // Meant for a reconcile that has ended. Only closing the queue ends a worker.
            } catch (RuntimeException | Error e) {
                LoggerFactory.getLogger(Loop.class).error("A worker of {} failed outside a reconcile", name(), e);
            }
        }
    }

    private void runIfOurs(WorkQueue.Item<Key, Trigger> item) {
        Key key = item.key();
        ShardClaim grant = services.grants().claimOn(key.namespace(), key.name());
        if (grant == null || !grant.enter()) {
            forget(key);
            return;
        }
        try {
            var pass = new Pass<>(this, item, grant);
            running.put(key, pass);
            echoes.began(key);
            pass.run();
        } finally {
            echoes.ended(key);
            running.remove(key);
            grant.exit();
        }
    }

    boolean isReadyFor(Key key) {
        return (tombstones == null || tombstones.isReadyFor(key))
                && (!sources.primaries.covers(key.namespace()) || sources.areReadyFor(key.namespace()));
    }

    void park(WorkQueue.Item<Key, Trigger> item) {
        parked.merge(item.key(), item, (old, fresh) -> old.priority() == WorkQueue.Priority.URGENT ? old : fresh);
        if (unparking.compareAndSet(false, true)) {
            unparkSoon();
        }
    }

    private void unparkSoon() {
        var unused = services.threads().schedule(Duration.ofMillis(parked.size() > 1000 ? 200 : 20), this::unpark);
    }

    private void unpark() {
        if (closed.get()) {
            return;
        }
        try {
            for (WorkQueue.Item<Key, Trigger> item : List.copyOf(parked.values())) {
                if ((services.grants()
                                                .claimOn(
                                                        item.key().namespace(),
                                                        item.key().name())
                                        == null
                                || isReadyFor(item.key()))
                        && parked.remove(item.key(), item)) {
                    item.reasons().forEach(reason -> queue.add(item.key(), reason, item.priority(), Duration.ZERO));
                }
            }
        } finally {
            unparking.set(false);
            if (!parked.isEmpty() && unparking.compareAndSet(false, true)) {
                unparkSoon();
            }
        }
    }

    /** A new object under an old name starts afresh. */
    Memory memoryOf(Key key, String uid) {
        Memory known = memories.get(key);
        if (known == null || !known.uid.equals(uid)) {
            forget(key);
            known = new Memory(uid);
            memories.put(key, known);
        }
        return known;
    }

    void forget(Key key) {
        memories.remove(key);
        queue.forget(key);
    }

    @Override
    public void acquired(ShardClaim grant) {
        if (tombstones != null) {
            tombstones.open(grant);
        }
        // Without an election the grant comes first, and the informers announce every object themselves.
        if (grant.takenOverAt().isPresent()) {
            Stream.concat(sources.allKeys(), tombstones == null ? Stream.empty() : tombstones.keys().stream())
                    .filter(key -> services.grants().shardOf(key.namespace(), key.name()) == grant.shard())
                    .forEach(key -> queue.add(key, Sources.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
        }
        sweepers.forEach(Sweeper::sweepSoon);
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim grant) {
        return CompletableFuture.runAsync(() -> revoked(grant), services.threads()::execute);
    }

    private void revoked(ShardClaim grant) {
        memories.keySet().stream()
                .filter(key -> services.grants().shardOf(key.namespace(), key.name()) == grant.shard())
                .forEach(this::forget);
        if (tombstones != null) {
            tombstones.close(grant);
        }
    }

    @Override
    public String name() {
        return blueprint.name;
    }

    @Override
    public void trigger(Key key) {
        queue.add(key, EXTERNAL, WorkQueue.Priority.URGENT, Duration.ZERO);
    }

    @Override
    public <S extends HasMetadata> void watch(Source<T, S> source) {
        sources.add(source);
    }

    @Override
    public void unwatch(Source<T, ?> source) {
        sources.remove(source);
    }

    public int workerCount() {
        return blueprint.workers;
    }

    public WorkQueue.Stats queueStats() {
        return queue.stats();
    }

    public List<Blueprint.Need> needs() {
        return blueprint.needs;
    }

    public List<Running> running() {
        return running.entrySet().stream()
                .map(entry -> new Running(
                        entry.getKey(),
                        Duration.ofNanos(System.nanoTime() - entry.getValue().startedAt),
                        entry.getValue().thread))
                .toList();
    }

    public List<Trouble> troubles() {
        return memories.values().stream()
                .map(memory -> memory.trouble)
                .filter(Objects::nonNull)
                .toList();
    }

    /** Why reconciles are waiting, in all namespaces or some. */
    public Optional<String> obstacle() {
        return closed.get() ? Optional.empty() : sources.obstacle();
    }

    public Optional<String> storeProblem() {
        return tombstones == null ? Optional.empty() : tombstones.problem();
    }

    public List<String> brakes() {
        return sweepers.stream().flatMap(sweeper -> sweeper.braking().stream()).toList();
    }

    /** Takes no more work; the first step of closing. */
    public void stopIntake() {
        queue.close();
        helpers.forEach(Thread::interrupt);
    }

    /** Waits for running reconciles, then interrupts them, and says whether all have ended. */
    public boolean drain(Duration within) {
        if (!Threads.join(workers, within).isEmpty()) {
            running.values().forEach(Pass::timeOut);
            Threads.stop(workers);
        }
        return workers.stream().noneMatch(Thread::isAlive);
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            stopIntake();
            drain(services.drainTimeout());
            free();
        }
    }

    /** The last step of closing. */
    public void free() {
        closed.set(true);
        Threads.stop(helpers);
        services.grants().removeListener(this);
        onClose.accept(this);
        sources.close();
        if (tombstones != null) {
            tombstones.closeAll();
        }
    }
}
