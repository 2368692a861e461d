package dev.watchkeeper.parts.internal.findings;

import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.diagnostics.internal.ClusterHealth;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.diagnostics.internal.Meters;
import dev.watchkeeper.diagnostics.internal.RequestMeters;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.manager.internal.ManagerPart;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps the recent past of a manager's controllers and clusters, and draws findings from it. Thread-safe. */
public final class Findings implements Diagnostics.Listener, ManagerPart {
    public final Diagnostics health;
    public final Clock clock;
    private final Duration patience;
    private final Meters meters;
    private final FindingMeters findingMeters;
    private final Map<String, Activity> activities = new ConcurrentSkipListMap<>();
    private final List<Supplier<List<Finding>>> sources = new CopyOnWriteArrayList<>();

    /** Each cluster's request totals, one for each of the last seconds. */
    private final Map<ClusterHealth, Deque<RequestMeters.Totals>> totals = new ConcurrentHashMap<>();

    /** Since when each shard has had no holder. */
    private final Map<Integer, Long> unheldSince = new ConcurrentSkipListMap<>();

    private volatile @Nullable Long sampledAt;

    public Findings(Diagnostics health, Duration patience) {
        this.health = health;
        this.patience = patience;
        clock = health.clock;
        meters = new Meters(health.registry());
        findingMeters = new FindingMeters(meters, this::all, clock);
    }

    @Override
    public void start() {
        sampledAt = clock.nanos();
    }

    @Override
    public void added(RunningController<?> controller) {
        var activity = new Activity(controller.view(), controller::retry);
        controller.onRecord(activity::record);
        activities.put(controller.view().name(), activity);
    }

    @Override
    public void removed(RunningController<?> controller) {
        activities.remove(controller.view().name());
    }

    public Collection<Activity> activities() {
        return activities.values();
    }

    @Override
    public void sample() {
        sampledAt = clock.nanos();
        findingMeters.registerNewCodes();
        activities.values().forEach(Activity::sample);
        totals.keySet().retainAll(Set.copyOf(health.clusters()));
        for (ClusterHealth cluster : health.clusters()) {
            Activity.keep(
                    totals.computeIfAbsent(cluster, unused -> new ConcurrentLinkedDeque<>()),
                    cluster.requests.totals(),
                    (int) patience.toSeconds() + 1);
        }
        health.standing().ifPresent(standing -> {
            unheldSince.keySet().retainAll(standing.unheld());
            standing.unheld().forEach(shard -> unheldSince.putIfAbsent(shard, clock.nanos()));
        });
    }

    /** Adds the series of informers and findings that are new. */
    public void beforeScrape() {
        health.informers();
        findingMeters.count();
        findingMeters.registerNewCodes();
    }

    public List<Finding> all() {
        var diagnosis = new Diagnosis(patience, clock);
        for (ClusterHealth cluster : health.clusters()) {
            Deque<RequestMeters.Totals> window = totals.getOrDefault(cluster, new ArrayDeque<>());
            boolean warmedUp = window.size() > patience.toSeconds();
            if (warmedUp) {
                diagnosis.traffic(window.getFirst(), window.getLast(), cluster);
            }
            diagnosis.informers(cluster, warmedUp);
        }
        activities.values().forEach(diagnosis::controller);
        health.standing().ifPresent(standing -> diagnosis.election(standing, unheldSince));
        health.failedChecks(member -> member.isEmpty() || canSee(member)).forEach(diagnosis::add);
        sources.forEach(diagnosis::ask);
        return diagnosis.findings();
    }

    /** A member that cannot be seen has its finding, and its stored state cannot be checked against it either. */
    private boolean canSee(String member) {
        return health.clusters().stream()
                .filter(cluster -> cluster.services.member().equals(member))
                .flatMap(cluster -> cluster.informers().stream())
                .allMatch(InformerStatus::ready);
    }

    public void report(Supplier<List<Finding>> source) {
        sources.add(source);
    }

    /** What is worth knowing, and yet no reason to take the process out of service. A member's trouble is none. */
    public List<String> notes() {
        List<String> notes = new ArrayList<>();
        for (ClusterHealth cluster : health.clusters()) {
            for (InformerStatus status : cluster.informers()) {
                status.undecodable().stream().limit(20).forEach(notes::add);
                String why = status.ready() ? " is optional: " : " is in a member cluster: ";
                status.trouble()
                        .filter(unused -> status.ready() || cluster.isMember())
                        .ifPresent(found -> notes.add(status.name() + why + found.cause()));
            }
        }
        return notes;
    }

    /** Empty until the manager has started. */
    public Optional<Duration> sinceSample() {
        return Optional.ofNullable(sampledAt).map(clock::since);
    }

    @Override
    public void close(Deadline deadline) {
        meters.close();
    }
}
