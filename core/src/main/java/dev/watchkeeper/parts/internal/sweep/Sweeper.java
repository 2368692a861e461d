package dev.watchkeeper.parts.internal.sweep;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Sweeps outside systems that share a brake: the one of a declared sweep, or all that the objects name. They are listed
 * in rounds, and nothing is removed until the round is complete.
 */
final class Sweeper<T extends HasMetadata> implements Scheduler.Step {
    /** How soon a new claim or a new system is noticed. Shards come in bursts, which this makes one round. */
    private static final Duration CHECK = Duration.ofMillis(500);

    private static final Duration WHILE_LISTING = Duration.ofMillis(50);
    private static final int MOST_AT_ONCE = 16;
    private static final int EXAMPLES = 10;

    /** While reconciles are due, they may name more systems. They are waited for until none has for this long. */
    private static final Duration DISCOVERY = Duration.ofSeconds(30);

    private final Supplier<Set<OutsideSystem>> named;
    private final boolean declared;
    private final SweepServices<T> parts;
    private final Clock clock;
    private final Troubles troubles;
    private final Map<OutsideSystem, SweptSystem<T>> systems = Collections.synchronizedMap(new LinkedHashMap<>());
    private volatile Deadline nextRound;
    private Deadline discovery;
    private String tally = "";
    private int reported;

    /** Entries that the brake has held, and whose receipts do not say so yet. Nothing is listed until they do. */
    private final Queue<Orphan> braked = new ArrayDeque<>();

    /** {@code declared} systems are known from the start, and to every replica. */
    Sweeper(Supplier<Set<OutsideSystem>> named, boolean declared, SweepServices<T> parts) {
        this.named = named;
        this.declared = declared;
        this.parts = parts;
        clock = parts.services().clock();
        troubles = parts.troubles();
        nextRound = Deadline.after(clock, Duration.ZERO);
        discovery = nextRound;
    }

    List<SweptSystem<T>> systems() {
        synchronized (systems) {
            return List.copyOf(systems.values());
        }
    }

    /** False until every system that it should know by now has been listed and judged. */
    boolean isFullyKnown() {
        Set<OutsideSystem> wanted = parts.permit().refusal() == null ? named.get() : Set.of();
        return systems.keySet().containsAll(wanted) && systems().stream().allMatch(SweptSystem::isFullyKnown);
    }

    void sweepSoon() {
        nextRound = Deadline.after(clock, Duration.ZERO);
    }

    @Override
    public Duration run() {
        WorkQueue.Stats reconciles = parts.queue().stats();
        follow(parts.permit().refusal() == null ? named.get() : Set.of());
        List<SweptSystem<T>> all = systems();
        if (nextRound.hasPassed() && !all.isEmpty()) {
            Duration period = all.stream()
                    .map(each -> each.survey.sweep.period())
                    .reduce(Backoff::shorter)
                    .orElseThrow();
            nextRound = Deadline.after(clock, parts.services().scheduler().jitter(period));
            all.forEach(each -> each.listWithin(Duration.ZERO));
        }

        boolean discovering = !declared
                && !discovery.hasPassed()
                && reconciles.urgent() + reconciles.background() + reconciles.running() > 0;
        if (!discovering
                && all.stream().anyMatch(SweptSystem::isUndecided)
                && all.stream().noneMatch(SweptSystem::isAwaited)) {
            decide(all);
        }
        noteBraked();
        long room = !braked.isEmpty()
                ? 0
                : MOST_AT_ONCE - all.stream().filter(SweptSystem::isBusy).count();
        all.stream()
                .filter(SweptSystem::hasWork)
                .sorted(Comparator.comparing(each -> !each.isHealthy()))
                .limit(Math.max(0, room))
                .forEach(SweptSystem::startWork);
        all.forEach(SweptSystem::reportIfHung);
        report(all);
        if (all.stream().anyMatch(SweptSystem::isBusy)) {
            return WHILE_LISTING;
        }
        return all.isEmpty() ? CHECK : Backoff.longer(WHILE_LISTING, Backoff.shorter(nextRound.remaining(), CHECK));
    }

    private void follow(Set<OutsideSystem> wanted) {
        List.copyOf(systems.keySet()).stream()
                .filter(system -> !wanted.contains(system))
                .forEach(system -> requireNonNull(systems.remove(system)).stop());
        troubles.clear(this);
        for (OutsideSystem system : wanted) {
            try {
                if (!systems.containsKey(system)) {
                    systems.put(system, new SweptSystem<>(system.sweep(), declared, parts));
                    discovery = Deadline.after(clock, DISCOVERY);
                }
            } catch (RuntimeException e) {
                troubles.failed(this, Trouble.Sort.SWEEP, "its sweep", e);
            }
        }
    }

    /** Entries that may be another cluster's say nothing about this one, and are not counted. */
    private void decide(List<SweptSystem<T>> all) {
        List<Survey.Result> results =
                all.stream().flatMap(each -> Stream.ofNullable(each.result())).toList();
        int gone = (int) results.stream()
                .flatMap(result -> result.orphans().stream())
                .filter(orphan -> orphan.standing() != Orphan.Standing.UNPROVEN)
                .count();
        int total = gone + results.stream().mapToInt(Survey.Result::living).sum();

        tally = gone + " of " + total + " outside entries have lost their owner, so the sweep keeps them";
        reported = -1;
        all.stream()
                .filter(SweptSystem::isUndecided)
                .forEach(system -> braked.addAll(system.decide(system.survey.sweep.brakes(gone, total))));
    }

    private void noteBraked() {
        try {
            for (Orphan orphan = braked.peek(); orphan != null; orphan = braked.peek()) {
                parts.requiredReceipts()
                        .brake(orphan.entry().owner(), orphan.entry().ownerUid(), parts.permit());
                braked.remove();
            }
        } catch (Refusal.Thrown noLongerOurs) {
            braked.clear();
        } catch (ApiException e) {
            troubles.failed(braked, Trouble.Sort.SWEEP, "its sweep", e);
            return;
        }
        troubles.clear(braked);
    }

    private void report(List<SweptSystem<T>> all) {
        List<Orphan> kept = all.stream()
                .flatMap(SweptSystem::orphans)
                .filter(orphan -> !orphan.standing().isRemovable())
                .toList();
        if (kept.size() == reported) {
            return;
        }
        reported = kept.size();
        Object id = List.of(this, "kept");
        if (kept.isEmpty()) {
            troubles.clear(id);
            return;
        }
        boolean byBrake = kept.stream().anyMatch(orphan -> orphan.standing() == Orphan.Standing.BRAKED);
        String cause = (byBrake
                        ? tally
                        : kept.size() == 1
                                ? "1 outside entry has no owner here"
                                : kept.size() + " outside entries have no owner here")
                + ": "
                + kept.stream()
                        .sorted(Comparator.comparing(
                                        (Orphan orphan) -> orphan.entry().owner())
                                .thenComparing(orphan -> orphan.entry().id()))
                        .limit(EXAMPLES)
                        .map(Orphan::toString)
                        .collect(Collectors.joining(", "))
                + (kept.size() > EXAMPLES ? ", and " + (kept.size() - EXAMPLES) + " more" : "");
        Trouble before = troubles.find(id);
        if (before == null || !before.cause().equals(cause)) {
            Trouble.Sort sort = byBrake ? Trouble.Sort.SWEEP_BRAKED : Trouble.Sort.LEFTOVER_ENTRY;
            troubles.log(id, troubles.report(id, sort, "its sweep", "", cause, null), null, false);
        }
    }
}
