package dev.watchkeeper.controller.internal.deletion;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.SweepSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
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
public final class Sweeper<T extends HasMetadata> implements Scheduler.Step {
    private static final Logger log = LoggerFactory.getLogger(Sweeper.class);
    private static final Trigger TRIGGER = new Trigger(Trigger.Type.EXTERNAL, "sweep", "");
    private static final Duration RETRY = Duration.ofSeconds(10);

    private final String controller;
    private final SweepSpec sweep;
    private final InformerHandle<T> primaries;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<Key, List<Sweep.Entry>> orphans = new ConcurrentHashMap<>();
    private final Semaphore due = new Semaphore(0);
    private volatile @Nullable String braking;
    private Duration wait;

    public Sweeper(
            String controller,
            SweepSpec sweep,
            InformerHandle<T> primaries,
            ControllerServices services,
            WorkQueue<Key, Trigger> queue) {
        this.controller = controller;
        this.sweep = sweep;
        this.primaries = primaries;
        this.services = services;
        wait = sweep.period();
        this.queue = queue;
    }

    public void sweepSoon() {
        due.release();
    }

    public Optional<String> braking() {
        return Optional.ofNullable(braking);
    }

    @Override
    public Duration run() {
        try {
            due.tryAcquire(services.scheduler().jitter(wait).toNanos(), NANOSECONDS);
            // Shards come in bursts, and a forbidden namespace may never sync.
            for (int waited = 0; waited < 100 && (waited == 0 || !primaries.isReadyFor("")); waited++) {
                services.clock().sleep(Duration.ofMillis(100));
            }
            due.drainPermits();
            wait = !services.ownership().holdsAny() || sweepOnce()
                    ? sweep.period()
                    : Backoff.shorter(sweep.period(), RETRY);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return Duration.ZERO;
    }

    private boolean sweepOnce() throws InterruptedException {
        try {
            List<Sweep.Entry> ours = sweep.lister().call().stream()
                    .filter(entry -> primaries.covers(entry.owner().namespace()))
                    .filter(entry -> !services.ownership().isByNamespace() || services.claimOn(entry.owner()) != null)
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
                    .filter(entry -> services.claimOn(entry.owner()) != null)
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
    public void removeOrphans(Key key, Runnable requireMandate) throws InterruptedException {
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
