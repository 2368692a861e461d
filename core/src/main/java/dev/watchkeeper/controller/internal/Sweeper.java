package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.internal.Handle;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs one {@link Sweep}: finds orphans on a thread of its own, and leaves their removal to the workers. */
final class Sweeper<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Sweeper.class);
    private static final Trigger TRIGGER = new Trigger(Trigger.Type.EXTERNAL, "sweep", "");
    private static final Duration RETRY = Duration.ofSeconds(10);

    private final String controller;
    private final SweepSpec sweep;
    private final Handle<T> primaries;
    private final ShardOwnership grants;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<Key, List<Sweep.Entry>> orphans = new ConcurrentHashMap<>();
    private final Semaphore due = new Semaphore(0);
    private volatile @Nullable String braking;

    Sweeper(
            String controller,
            SweepSpec sweep,
            Handle<T> primaries,
            ShardOwnership grants,
            WorkQueue<Key, Trigger> queue) {
        this.controller = controller;
        this.sweep = sweep;
        this.primaries = primaries;
        this.grants = grants;
        this.queue = queue;
    }

    void sweepSoon() {
        due.release();
    }

    Optional<String> braking() {
        return Optional.ofNullable(braking);
    }

    void run() {
        try {
            for (Duration wait = sweep.period(); ; ) {
                due.tryAcquire(Threads.jitter(wait).toNanos(), NANOSECONDS);
                // Shards come in bursts, and a forbidden namespace may never sync.
                for (int waited = 0; waited < 100 && (waited == 0 || !primaries.isReadyFor("")); waited++) {
                    Thread.sleep(100);
                }
                due.drainPermits();
                wait = grants.held().isEmpty() || sweepOnce() || sweep.period().compareTo(RETRY) < 0
                        ? sweep.period()
                        : RETRY;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean sweepOnce() throws InterruptedException {
        try {
            List<Sweep.Entry> ours = sweep.lister().call().stream()
                    .filter(entry -> primaries.covers(entry.owner().namespace()))
                    .toList();
            List<Sweep.Entry> judged = ours.stream()
                    .filter(entry -> primaries.isReadyFor(entry.owner().namespace()))
                    .toList();
            List<Sweep.Entry> found = judged.stream().filter(this::isOrphan).toList();
            braking = sweep.brakes(found.size(), judged.size())
                    ? found.size() + " of " + judged.size()
                            + " outside entries have no owner, so the sweep removed none"
                    : null;
            if (braking != null) {
                log.warn("{}: {}", controller, braking);
                return true;
            }
            // The brake judges all replicas' entries together; each then removes its own.
            found.stream()
                    .filter(entry -> grants.claimOn(
                                    entry.owner().namespace(), entry.owner().name())
                            != null)
                    .collect(Collectors.groupingBy(Sweep.Entry::owner))
                    .forEach((key, entries) -> {
                        orphans.put(key, entries);
                        queue.add(key, TRIGGER, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
                    });
            return judged.size() == ours.size();
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception | Error e) {
            if (!Thread.currentThread().isInterrupted()) {
                log.warn("The sweep of {} failed, and removed nothing", controller, e);
            }
            return false;
        }
    }

    private boolean isOrphan(Sweep.Entry entry) {
        Snapshot<T> cached = primaries.peek(entry.owner());
        return (cached == null || !cached.uid().equals(entry.ownerUid()))
                && !primaries.existsLive(entry.owner(), entry.ownerUid());
    }

    /**
     * On the worker that holds the key, before its reconcile: a successor of the same name then restores what it needs.
     */
    void removeOrphans(Key key, Runnable requireMandate) throws InterruptedException {
        for (Sweep.Entry entry : requireNonNullElse(orphans.remove(key), List.<Sweep.Entry>of())) {
            requireMandate.run();
            try {
                sweep.remover().run(entry);
                log.info("Swept {}, whose owner {} is gone", Text.line(entry.id(), 200), key);
            } catch (InterruptedException e) {
                throw e;
            } catch (Exception e) {
                log.warn("Cannot sweep {}; the next sweep tries again", Text.line(entry.id(), 200), e);
            }
        }
    }
}
