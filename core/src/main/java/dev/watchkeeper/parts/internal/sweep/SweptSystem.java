package dev.watchkeeper.parts.internal.sweep;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far the sweep of one outside system has come. Its listings, and its removals for other replicas' keys, run one at
 * a time on a thread of their own, so that a system which hangs holds up no other. Thread-safe.
 */
final class SweptSystem<T extends HasMetadata> {
    private static final Trigger TRIGGER = new Trigger(Trigger.Type.EXTERNAL, "sweep", "");
    private static final Duration RETRY = Duration.ofSeconds(10);
    private static final Duration WHILE_LOADING = Duration.ofSeconds(1);

    /** After this long, the other systems no longer wait for a listing. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    /** After this long, work that has not ended is a failure. */
    private static final Duration HUNG = Duration.ofMinutes(2);

    final Survey<T> survey;
    private final SweepServices<T> parts;
    private final ControllerServices services;
    private final Map<Key, Queue<Orphan>> verdicts = new ConcurrentHashMap<>();
    private final Queue<Orphan> ofOtherReplicas = new ConcurrentLinkedQueue<>();

    /** The entries of the last listing that have no owner, until they are removed. */
    private final Map<Sweep.Entry, Orphan> open = new ConcurrentHashMap<>();

    private volatile Set<Key> openKeys = Set.of();

    /** Those among them that had no object. One that comes may claim its entry. */
    private volatile Set<Key> awaitingOwner = Set.of();

    private volatile Survey.@Nullable Result result;
    private volatile boolean undecided;
    private volatile boolean known;
    private volatile long busySince;
    private volatile @Nullable Deadline due;
    private volatile boolean busy;
    private volatile Scheduler.@Nullable Task task;

    SweptSystem(SweepSpec sweep, boolean knownToAll, SweepServices<T> parts) {
        this.parts = parts;
        services = parts.services();
        survey = new Survey<>(sweep, knownToAll, parts.primaries(), parts::requiredReceipts, services);
        listWithin(Duration.ZERO);
    }

    synchronized void listWithin(Duration time) {
        Deadline before = due;
        if (before == null || before.remaining().compareTo(time) > 0) {
            due = Deadline.after(services.clock(), time);
        }
    }

    /** Whether work has begun lately, and has not ended. */
    boolean isBusy() {
        return busy && services.clock().since(busySince).compareTo(PATIENCE) < 0;
    }

    boolean hasWork() {
        Deadline next = due;
        return !busy && !undecided && (!ofOtherReplicas.isEmpty() || (next != null && next.hasPassed()));
    }

    /** Whether the others' verdicts should wait for this one's listing. They wait for none that has been failing. */
    boolean isAwaited() {
        return (isBusy() || hasWork()) && isHealthy();
    }

    boolean isHealthy() {
        return parts.troubles().find(this) == null;
    }

    void reportIfHung() {
        if (busy && services.clock().since(busySince).compareTo(HUNG) > 0 && isHealthy()) {
            parts.troubles()
                    .failed(
                            this,
                            Trouble.Sort.SWEEP,
                            "its sweep",
                            new TimeoutException(
                                    "the outside system has not answered for " + HUNG.toMinutes() + " minutes"));
        }
    }

    void startWork() {
        busySince = services.clock().nanos();
        busy = true;
        task = services.scheduler().startWorker(parts.controller() + "-sweep", () -> {
            try {
                if (ofOtherReplicas.isEmpty()) {
                    list();
                } else {
                    removeForOthers();
                }
            } finally {
                busy = false;
            }
        });
    }

    private void list() {
        due = null;
        try {
            Survey.Result found = survey.take();
            // As objects come back from a backup they claim their entries, so a list that still changes is soon out of
            // date.
            boolean changed = found.orphans().stream()
                    .filter(survey::isOursToSettle)
                    .anyMatch(orphan -> !orphan.standing().isRemovable() && !open.containsKey(orphan.entry()));
            if (changed || !found.complete()) {
                listWithin(parts.primaries().coverage("") == Coverage.LOADING ? WHILE_LOADING : RETRY);
            }
            parts.troubles().clear(this);
            result = found;
            undecided = true;
        } catch (Exception | Error e) {
            result = null;
            known = false;
            parts.troubles().failed(this, Trouble.Sort.SWEEP, "its sweep", e);
            listWithin(RETRY);
        }
    }

    /** Null before the first listing, and after one that failed. */
    Survey.@Nullable Result result() {
        return result;
    }

    boolean isUndecided() {
        return undecided;
    }

    /** Acts on the last listing, and returns the entries with a receipt that the brake has just held. */
    List<Orphan> decide(boolean braked) {
        undecided = false;
        Survey.Result found = result;
        if (found == null) {
            return List.of();
        }
        known = found.complete();
        Map<Sweep.Entry, Orphan> now = new LinkedHashMap<>();
        found.orphans().stream()
                .filter(survey::isOursToSettle)
                .map(orphan -> braked && orphan.standing().isRemovable() ? orphan.as(Orphan.Standing.BRAKED) : orphan)
                .forEach(orphan -> now.put(orphan.entry(), orphan));
        open.putAll(now);
        open.keySet().stream().filter(entry -> !now.containsKey(entry)).forEach(this::close);
        openKeys = now.keySet().stream().map(Sweep.Entry::owner).collect(Collectors.toSet());
        awaitingOwner = now.values().stream()
                .filter(orphan -> orphan.standing() != Orphan.Standing.HAS_SUCCESSOR)
                .map(orphan -> orphan.entry().owner())
                .collect(Collectors.toSet());
        verdicts.values().forEach(verdict -> verdict.removeIf(orphan -> orphan.standing() != Orphan.Standing.APPROVED));
        now.values().stream().filter(orphan -> orphan.standing().isRemovable()).forEach(this::remove);
        return found.orphans().stream()
                .filter(orphan -> braked && orphan.standing() == Orphan.Standing.PROVEN)
                .toList();
    }

    /** Has a worker do it if this replica holds the key, so that no reconcile runs beside it. */
    void remove(Orphan orphan) {
        Key key = orphan.entry().owner();
        if (orphan.standing() == Orphan.Standing.APPROVED) {
            parts.troubles().clear(failureOf(orphan.entry()));
        }
        if (!services.isOurs(key)) {
            ofOtherReplicas.add(orphan);
            return;
        }
        verdicts.compute(key, (unused, old) -> {
            Queue<Orphan> verdict = requireNonNullElse(old, new ConcurrentLinkedQueue<>());
            verdict.add(orphan);
            return verdict;
        });
        parts.queue().add(key, TRIGGER, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
    }

    /** On the worker that holds the key, before its reconcile. */
    void takeTurn(Key key, Supplier<Deletions> deletions) throws InterruptedException {
        Queue<Orphan> verdict = verdicts.remove(key);
        if (verdict != null && !verdict.isEmpty()) {
            for (Orphan orphan : verdict) {
                attempt(orphan, () -> removeNow(orphan, deletions.get()));
            }
        } else if (awaitingOwner.contains(key)) {
            listWithin(RETRY);
        }
    }

    private void removeForOthers() {
        try {
            for (Orphan orphan = ofOtherReplicas.poll(); orphan != null; orphan = ofOtherReplicas.poll()) {
                Orphan next = orphan;
                // A declared sweep never comes here with a key of its own, unless it has just lost it.
                if (survey.isOursToSettle(next)) {
                    attempt(
                            next,
                            () -> parts.requiredReceipts()
                                    .whileHolding(
                                            next.entry().owner(),
                                            parts.permit(),
                                            () -> removeNow(next, parts.deletions())));
                }
            }
        } catch (InterruptedException | Refusal.Thrown stopped) {
            ofOtherReplicas.clear();
        }
    }

    private void attempt(Orphan orphan, Deletions.Effect<Exception> removal) throws InterruptedException {
        try {
            if (!removal.run()) {
                listWithin(RETRY);
            }
        } catch (InterruptedException | Refusal.Thrown e) {
            throw e;
        } catch (Exception e) {
            parts.troubles().failed(failureOf(orphan.entry()), Trouble.Sort.SWEEP, "the removal of " + orphan, e);
        }
    }

    private boolean removeNow(Orphan orphan, Deletions deletions) throws Exception {
        boolean removed = survey.remove(orphan, deletions);
        close(orphan.entry());
        return removed;
    }

    private void close(Sweep.Entry entry) {
        open.remove(entry);
        parts.troubles().clear(failureOf(entry));
    }

    private Object failureOf(Sweep.Entry entry) {
        return List.of(this, entry);
    }

    /** Why the last removal of an entry failed, if it did. */
    Optional<String> failure(Sweep.Entry entry) {
        return Optional.ofNullable(parts.troubles().find(failureOf(entry))).map(Trouble::cause);
    }

    /** Whether {@link #orphans()} is all that there was at the last listing. */
    boolean isFullyKnown() {
        return known;
    }

    /** The entries without an owner that are still there. */
    Stream<Orphan> orphans() {
        return open.values().stream();
    }

    /** Whether an owner's receipt may still be needed here. */
    boolean mayHaveEntriesOf(Key owner) {
        return result == null || undecided || openKeys.contains(owner);
    }

    void stop() {
        Optional.ofNullable(task).filter(unused -> busy).ifPresent(Scheduler.Task::cancel);
        open.keySet().forEach(this::close);
        parts.troubles().clear(this);
    }
}
