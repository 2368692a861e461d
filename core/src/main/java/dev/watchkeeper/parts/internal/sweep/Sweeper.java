package dev.watchkeeper.parts.internal.sweep;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Sweeps outside systems that share a brake: the one of a declared sweep, or all that the objects name. Their listings
 * are spread over the period. The brake must see them all as they are now, so one that finds something to remove begins
 * a <em>round</em>: the others are listed again, and nothing is removed until that is complete.
 */
final class Sweeper<T extends HasMetadata> {
    private static final Duration PERIOD = Duration.ofSeconds(10);
    private static final Duration WHILE_UNDECIDED = Duration.ofMillis(500);
    private static final Duration BETWEEN_LISTINGS = Duration.ofMillis(10);

    /** A look takes in every system, so with many of them it is made less often. */
    private static final Duration PAUSE_PER_SYSTEM = Duration.ofNanos(100_000);

    private static final int EXAMPLES = 10;

    /** While reconciles are due, they may name more systems. They are waited for until none has for this long. */
    private static final Duration DISCOVERY = Duration.ofSeconds(30);

    private final Supplier<Set<OutsideSystem>> named;
    private final boolean declared;
    private final SweepServices<T> parts;
    private final Periodic.Lane listings;
    private final Clock clock;
    private final Troubles troubles;
    private final Map<OutsideSystem, SweptSystem<T>> systems = Collections.synchronizedMap(new LinkedHashMap<>());
    /** The only ones that a key's turn can concern. */
    final Set<SweptSystem<T>> withOrphans = new CopyOnWriteArraySet<>();

    private volatile Periodic.@Nullable Job job;
    private boolean inRound;
    private Deadline discovery;
    private String tally = "";
    private int reported;

    /** Entries that the brake has held, and whose receipts do not say so yet. Nothing is decided until they do. */
    private final Queue<Orphan> braked = new ArrayDeque<>();

    /** {@code declared} systems are known from the start, and to every replica. */
    Sweeper(Supplier<Set<OutsideSystem>> named, boolean declared, SweepServices<T> parts) {
        this.named = named;
        this.declared = declared;
        this.parts = parts;
        clock = parts.services().clock();
        troubles = parts.troubles();
        listings = parts.periodic().newLane();
        discovery = Deadline.after(clock, Duration.ZERO);
    }

    void start() {
        job = parts.periodic().every(PERIOD, Trouble.Sort.SWEEP, "its sweep", this::look);
        lookSoon();
    }

    void lookSoon() {
        Optional.ofNullable(job)
                .ifPresent(started -> started.runWithin(PAUSE_PER_SYSTEM.multipliedBy(systems.size() / 100 * 100L)));
    }

    /** For a change in what the objects name. A look reads them all, and at a start they come in a burst. */
    void lookInAMoment() {
        Optional.ofNullable(job).ifPresent(started -> started.runWithin(WHILE_UNDECIDED));
    }

    /** Shards come in bursts, which this makes one listing. */
    void listSoon() {
        systems().forEach(system -> system.listWithin(WHILE_UNDECIDED));
        lookSoon();
    }

    List<SweptSystem<T>> systems() {
        synchronized (systems) {
            return List.copyOf(systems.values());
        }
    }

    /** False until every system that it should know by now has been listed and judged. */
    boolean isFullyKnown() {
        Set<OutsideSystem> wanted = parts.permit().holds() ? named.get() : Set.of();
        return systems.keySet().containsAll(wanted) && systems().stream().allMatch(SweptSystem::isFullyKnown);
    }

    private void look() {
        boolean reconciling = !parts.queue().stats().isIdle();
        follow(parts.permit().holds() ? named.get() : Set.of());
        List<SweptSystem<T>> all = systems();
        boolean discovering = !declared && reconciling && !discovery.hasPassed();
        if (discovering || !braked.isEmpty() || !decide(all)) {
            requireNonNull(job).runWithin(WHILE_UNDECIDED);
        }
        report(all);
        noteBraked();
    }

    /** Acts on the listings that are new, or says false if they must wait for a round. */
    private boolean decide(List<SweptSystem<T>> all) {
        boolean complete = all.stream().noneMatch(SweptSystem::isAwaited);
        Map<SweptSystem<T>, Survey.Result> results = new LinkedHashMap<>();
        all.forEach(system -> Optional.ofNullable(system.result()).ifPresent(found -> results.put(system, found)));
        // Entries that may be another cluster's say nothing about this one, and are not counted.
        int gone = results.entrySet().stream()
                .mapToInt(each -> each.getKey().removedBefore(each.getValue())
                        + (int) each.getValue().orphans().stream()
                                .filter(orphan -> orphan.standing() != Orphan.Standing.UNPROVEN)
                                .count())
                .sum();
        int total =
                gone + results.values().stream().mapToInt(Survey.Result::living).sum();
        results.entrySet().removeIf(each -> each.getKey().hasDecided(each.getValue()));
        Optional<Long> news = results.entrySet().stream()
                .filter(each -> each.getKey()
                        .hasNews(each.getValue(), each.getKey().survey.sweep.brakes(gone, total)))
                .map(each -> each.getValue().began())
                .min(Long::compare);
        if (news.isPresent() && !inRound) {
            long asked = 0;
            for (SweptSystem<T> system : all) {
                asked += system.refresh(news.get(), BETWEEN_LISTINGS.multipliedBy(asked)) ? 1 : 0;
            }
            complete &= asked == 0;
        }
        inRound = news.isPresent() && !complete;
        if (!inRound && !results.isEmpty()) {
            tally = gone + " of " + total + " outside entries have lost their owner, so the sweep keeps them";
            reported = -1;
            results.forEach((system, found) -> {
                if (found.orphans().isEmpty()) {
                    withOrphans.remove(system);
                } else {
                    withOrphans.add(system);
                }
                braked.addAll(system.decide(found, system.survey.sweep.brakes(gone, total)));
            });
        }
        return !inRound;
    }

    private void follow(Set<OutsideSystem> wanted) {
        List.copyOf(systems.keySet()).stream()
                .filter(system -> !wanted.contains(system))
                .forEach(system -> requireNonNull(systems.remove(system)).stop());
        withOrphans.retainAll(Set.copyOf(systems()));
        troubles.clear(this);
        for (OutsideSystem system : wanted) {
            try {
                if (!systems.containsKey(system)) {
                    var swept = new SweptSystem<>(system, declared, parts, listings, this::lookSoon);
                    systems.put(system, swept);
                    swept.listWithin(Duration.ZERO);
                    discovery = Deadline.after(clock, DISCOVERY);
                }
            } catch (RuntimeException e) {
                SecretValues.current().addAll(system.secrets());
                troubles.failed(this, Trouble.Sort.SWEEP, "its sweep", e);
            }
        }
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
        }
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
