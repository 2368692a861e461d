package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.SweepSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs one {@link Sweep}: finds orphans on a thread of its own, and leaves their removal to the workers. */
public final class Sweeper<T extends HasMetadata> implements Scheduler.Step {
    private static final Trigger TRIGGER = new Trigger(Trigger.Type.EXTERNAL, "sweep", "");
    private static final Duration RETRY = Duration.ofSeconds(10);

    /** How soon a new claim is noticed. Shards come in bursts, which this makes one sweep. */
    private static final Duration CHECK = Duration.ofMillis(500);

    /** It holds only under the claim that was held before the entries were listed. */
    private record Verdict(ShardClaim claim, List<Sweep.Entry> orphans) {}

    /** It counts as current for as long again as it took to make, so that many removals share a slow one. */
    private record Listing(Set<Sweep.Entry> entries, Deadline freshUntil) {}

    private final SweepSpec sweep;
    private final InformerHandle<T> primaries;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Troubles troubles;
    private final Map<Key, Verdict> verdicts = new ConcurrentHashMap<>();
    private final Lock listing;
    private @Nullable Listing latest;
    private volatile Deadline next;

    public Sweeper(
            SweepSpec sweep,
            InformerHandle<T> primaries,
            ControllerServices services,
            WorkQueue<Key, Trigger> queue,
            Troubles troubles) {
        this.sweep = sweep;
        this.primaries = primaries;
        this.services = services;
        this.queue = queue;
        this.troubles = troubles;
        listing = services.clock().newLock();
        next = Deadline.after(services.clock(), Duration.ZERO);
    }

    public void sweepSoon() {
        next = Deadline.after(services.clock(), Duration.ZERO);
    }

    @Override
    public Duration run() {
        if (next.hasPassed()) {
            next = Deadline.after(services.clock(), services.scheduler().jitter(sweep.period()));
            Duration again = sweepOnce();
            next = Deadline.after(services.clock(), Backoff.shorter(next.remaining(), again));
        }
        return Backoff.shorter(next.remaining(), CHECK);
    }

    /** Returns how soon another is needed. */
    private Duration sweepOnce() {
        List<ShardClaim> claims =
                services.ownership().held().stream().filter(ShardClaim::isOpen).toList();
        if (claims.isEmpty()) {
            troubles.clear(this);
            return sweep.period();
        }
        try {
            List<Sweep.Entry> ours = list(true).stream()
                    .filter(entry -> coverage(entry) != Coverage.NOT_WATCHED)
                    .filter(entry -> !services.ownership().partitioning().dividesCaches()
                            || services.claimOn(entry.owner()) != null)
                    .toList();
            List<Sweep.Entry> judged =
                    ours.stream().filter(entry -> coverage(entry).isFollowed()).toList();
            List<Sweep.Entry> found = judged.stream().filter(this::isOrphan).toList();
            if (sweep.brakes(found.size(), judged.size())) {
                verdicts.clear();
                String why = found.size() + " of " + judged.size()
                        + " outside entries have no owner, so the sweep removed none";
                troubles.log(
                        this,
                        troubles.report(this, Trouble.Sort.SWEEP_BRAKED, "its sweep", "", why, null),
                        null,
                        false);
                return sweep.period();
            }
            if (found.isEmpty()) {
                troubles.clear(this);
            }
            // The brake judges all replicas' entries together; each then removes its own.
            found.stream().collect(Collectors.groupingBy(Sweep.Entry::owner)).forEach((key, entries) -> {
                ShardClaim claim = services.claimOn(key);
                if (claim != null && claims.contains(claim)) {
                    verdicts.put(key, new Verdict(claim, entries));
                    queue.add(key, TRIGGER, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
                }
            });
            return judged.size() == ours.size()
                    ? sweep.period()
                    : primaries.coverage("") == Coverage.LOADING ? CHECK.multipliedBy(2) : RETRY;
        } catch (Exception | Error e) {
            troubles.failed(this, Trouble.Sort.SWEEP, "its sweep", e);
            return RETRY;
        }
    }

    private Coverage coverage(Sweep.Entry entry) {
        return primaries.coverage(entry.owner().namespace());
    }

    private Set<Sweep.Entry> list(boolean anew) throws Exception {
        listing.lockInterruptibly();
        try {
            if (anew || latest == null || latest.freshUntil().hasPassed()) {
                long began = services.clock().nanos();
                latest = new Listing(
                        new LinkedHashSet<>(sweep.lister().call()),
                        Deadline.after(services.clock(), services.clock().since(began)));
            }
            return latest.entries();
        } finally {
            listing.unlock();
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
    public void removeOrphans(Key key, ShardClaim claim, Deletions deletions) throws InterruptedException {
        Verdict verdict = verdicts.remove(key);
        for (Sweep.Entry entry :
                verdict != null && verdict.claim().equals(claim) ? verdict.orphans() : List.<Sweep.Entry>of()) {
            try {
                // While the verdict waited for a worker, another object may have taken the entry over.
                Set<Sweep.Entry> present = list(false);
                deletions.pass(
                        "swept " + Text.line(entry.id(), 200),
                        "its owner " + key + " is gone",
                        () -> present.contains(entry),
                        () -> {
                            sweep.remover().run(entry);
                            return true;
                        });
            } catch (InterruptedException | Refusal.Thrown e) {
                throw e;
            } catch (Exception e) {
                troubles.failed(this, Trouble.Sort.SWEEP, "the removal of " + Text.line(entry.id(), 200), e);
                return;
            }
            troubles.clear(this);
        }
    }
}
