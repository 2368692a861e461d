package dev.watchkeeper.parts.internal.sweep;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far the sweep of one outside system has come. Its listings, and its removals for other replicas' keys, run as
 * periodic jobs. Thread-safe.
 */
final class SweptSystem<T extends HasMetadata> {
    private static final Trigger TRIGGER = new Trigger(Trigger.Type.EXTERNAL, "sweep", "");
    private static final Duration RETRY = Duration.ofSeconds(10);
    private static final Duration WHILE_LOADING = Duration.ofSeconds(1);

    /** After this long, the other systems no longer wait for a listing. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private static final Duration LONGEST_LISTING = Duration.ofMinutes(10);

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
    private volatile Survey.@Nullable Result decided;
    private volatile boolean known;
    private volatile @Nullable Deadline patience;

    /** The others' verdicts wait for a listing that began at this time or later. */
    private volatile long wantedSince;

    /** The entries that it has removed on its own verdict, each with the time of the listing that led to it. */
    private final Map<Sweep.Entry, Long> removed = new ConcurrentHashMap<>();

    private volatile long verdictsFrom;

    private final SecretValues secrets;
    private final Runnable onListed;
    private final Periodic.Lane lane;
    private final Periodic.Job listing;
    private Periodic.@Nullable Job removing;

    SweptSystem(
            OutsideSystem system, boolean knownToAll, SweepServices<T> parts, Periodic.Lane lane, Runnable onListed) {
        secrets = system.secrets();
        this.lane = lane;
        this.parts = parts;
        this.onListed = onListed;
        services = parts.services();
        survey = new Survey<>(system.sweep(), knownToAll, parts.primaries(), parts::requiredReceipts, services);
        wantedSince = services.clock().nanos();
        listing = job(this::list);
    }

    private Periodic.Job job(Periodic.Work work) {
        return lane.every(survey.sweep.period(), Trouble.Sort.SWEEP, "its sweep", work)
                .allowing(LONGEST_LISTING);
    }

    void listWithin(Duration time) {
        listing.runWithin(time);
    }

    /** Asks for a listing no older than some moment. Says whether that takes a new one. */
    boolean refresh(long since, Duration within) {
        wantedSince = since;
        boolean needed = isAwaited();
        if (needed) {
            listWithin(within);
        }
        return needed;
    }

    /** Whether the others' verdicts should wait for its listing. They wait for none that hangs or has been failing. */
    boolean isAwaited() {
        Survey.Result last = result;
        Deadline limit = patience;
        return (last == null || last.began() - wantedSince < 0)
                && listing.isHealthy()
                && (limit == null || !limit.hasPassed());
    }

    private void list() throws Exception {
        patience = Deadline.after(services.clock(), PATIENCE);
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
            result = found;
        } catch (Exception | Error e) {
            SecretValues.current().addAll(secrets);
            result = null;
            known = false;
            listWithin(RETRY);
            throw e;
        } finally {
            patience = null;
            onListed.run();
        }
    }

    boolean hasDecided(Survey.Result found) {
        Survey.Result last = decided;
        return last != null && last.began() == found.began();
    }

    /** Whether acting on a listing could remove an entry, or brake one, that no earlier decision has dealt with so. */
    boolean hasNews(Survey.Result found, boolean braked) {
        return found.orphans().stream()
                .filter(orphan -> orphan.standing().isRemovable())
                .anyMatch(orphan -> {
                    Orphan before = open.get(orphan.entry());
                    return before == null
                            || (braked
                                    ? before.standing() != Orphan.Standing.BRAKED
                                    : !before.standing().isRemovable());
                });
    }

    /** How many entries it has removed in this period that a listing no longer shows. */
    int removedBefore(Survey.Result found) {
        // Listings are not exactly a period apart.
        removed.values()
                .removeIf(began ->
                        found.began() - began > 0.9 * survey.sweep.period().toNanos());
        return removed.size()
                - (int) found.orphans().stream()
                        .filter(orphan -> removed.containsKey(orphan.entry()))
                        .count();
    }

    /** Null before the first listing, and after one that failed. */
    Survey.@Nullable Result result() {
        return result;
    }

    /** Acts on a listing, and returns the entries with a receipt that the brake has just held. */
    List<Orphan> decide(Survey.Result found, boolean braked) {
        known = found.complete();
        verdictsFrom = found.began();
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
        Stream.concat(verdicts.values().stream(), Stream.of(ofOtherReplicas))
                .forEach(verdict -> verdict.removeIf(orphan -> orphan.standing() != Orphan.Standing.APPROVED));

        now.values().stream().filter(orphan -> orphan.standing().isRemovable()).forEach(this::remove);
        decided = found;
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
            // The replica that has just taken the key sweeps a declared system itself.
            if (!survey.knownToAll) {
                ofOtherReplicas.add(orphan);
                removing().runWithin(Duration.ZERO);
            }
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

    private synchronized Periodic.Job removing() {
        removing = removing == null ? job(this::removeForOthers) : removing;
        return removing;
    }

    private void removeForOthers() {
        try {
            for (Orphan orphan = ofOtherReplicas.poll(); orphan != null; orphan = ofOtherReplicas.poll()) {
                Orphan next = orphan;

                attempt(
                        next,
                        () -> parts.requiredReceipts()
                                .whileHolding(
                                        next.entry().owner(),
                                        parts.permit(),
                                        () -> removeNow(next, parts.deletions())));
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
            SecretValues.current().addAll(secrets);
            parts.troubles().failed(failureOf(orphan.entry()), Trouble.Sort.SWEEP, "the removal of " + orphan, e);
        }
    }

    private boolean removeNow(Orphan orphan, Deletions deletions) throws Exception {
        boolean done = survey.remove(orphan, deletions);
        if (done && !survey.knownToAll && orphan.standing() != Orphan.Standing.APPROVED) {
            removed.put(orphan.entry(), verdictsFrom);
        }
        close(orphan.entry());
        return done;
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
        Survey.Result last = result;
        return last == null || !hasDecided(last) || openKeys.contains(owner);
    }

    synchronized void stop() {
        Stream.of(listing, removing).filter(Objects::nonNull).forEach(Periodic.Job::cancel);

        open.keySet().forEach(this::close);
    }
}
