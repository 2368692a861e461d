package dev.watchkeeper.diagnostics.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.leader.internal.Standing;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.transport.Cluster;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Listens to a manager's parts, and answers for them: metrics, readiness and findings. Thread-safe. */
public final class Diagnostics implements AutoCloseable {
    private static final Duration SAMPLE_PERIOD = Duration.ofSeconds(1);

    public final Clock clock;
    private final MeterRegistry registry;
    private final Duration patience;
    private final Meters meters;
    private final FindingMeters findingMeters;

    /** By the member's name, which is empty for the manager's own cluster. */
    private final Map<String, ClusterHealth> clusters = new ConcurrentSkipListMap<>();

    private final Map<String, Activity> activities = new ConcurrentSkipListMap<>();
    private final Map<String, Supplier<Optional<String>>> checks = new ConcurrentSkipListMap<>();
    private final List<Supplier<List<Finding>>> sources = new CopyOnWriteArrayList<>();

    /** Since when each shard has had no holder. */
    private final Map<Integer, Long> unheldSince = new ConcurrentSkipListMap<>();

    private volatile @Nullable Coordinator coordinator;
    private volatile @Nullable Long sampledAt;
    private volatile @Nullable String dead;
    private final List<Runnable> livenessChecks = new CopyOnWriteArrayList<>();

    public Diagnostics(MeterRegistry registry, Duration patience, Clock clock) {
        this.registry = registry;
        this.patience = patience;
        this.clock = clock;
        meters = new Meters(registry);
        findingMeters = new FindingMeters(meters, this::findings, clock);
    }

    public MeterRegistry registry() {
        return registry;
    }

    public void joined(ControllerServices services, Cluster cluster, RequestMeters requests) {
        clusters.put(services.member(), new ClusterHealth(services, cluster, requests, registry));
    }

    public void left(String member) {
        Optional.ofNullable(clusters.remove(member)).ifPresent(ClusterHealth::close);
    }

    public void added(RunningController<?> controller) {
        ControllerView<?> view = controller.view();
        var activity = new Activity(view, controller::retry, new ControllerMeters(registry, view));
        controller.onRecord(activity.meters::record);
        controller.onRecord(activity::record);
        activities.put(view.name(), activity);
    }

    public void removed(RunningController<?> controller) {
        requireNonNull(activities.remove(controller.view().name())).meters.close();
    }

    public Collection<Activity> activities() {
        return activities.values();
    }

    public Collection<ClusterHealth> clusters() {
        return clusters.values();
    }

    public void watch(Coordinator watched, Claims claims) {
        coordinator = watched;
        Tags name = Tags.of("name", watched.name());
        meters.gauge(
                "leader.election.master.status",
                "1 while this process leads, or holds any shard.",
                name,
                Math::max,
                () -> claims.holdsAny() ? 1 : 0);
        if (claims.partitioning().shards() > 1) {
            meters.gauge(
                    "watchkeeper.shards",
                    "Shards that this process holds.",
                    name,
                    () -> claims.held().size());
            meters.gauge(
                    "watchkeeper.unheld.shards",
                    "Shards that no replica holds, as far as this one knows.",
                    name,
                    Math::max,
                    () -> watched.standing().unheld().size());
        }
        check(
                "election " + watched.name(),
                () -> watched.standing()
                        .trouble()
                        .filter(found -> found.sort() == Trouble.Sort.CHECK)
                        .map(Trouble::cause));
    }

    /** Adds the series of informers and findings that are new. */
    public void beforeScrape() {
        informers();
        findingMeters.count();
        findingMeters.registerNewCodes();
    }

    public Optional<Standing> standing() {
        return Optional.ofNullable(coordinator).map(Coordinator::standing);
    }

    public void check(String name, Supplier<Optional<String>> problem) {
        if (checks.putIfAbsent(name, problem) != null) {
            throw new IllegalArgumentException("there is already a check named '" + name + "'");
        }
    }

    /** {@code onDead} hears of the problem within a second. */
    public void checkLiveness(String name, Supplier<Optional<String>> problem, Consumer<RuntimeException> onDead) {
        livenessChecks.add(() -> problem.get().ifPresent(what -> {
            dead = name + ": " + what;
            onDead.accept(new IllegalStateException(name + ": " + what));
        }));
    }

    public Optional<String> death() {
        return Optional.ofNullable(dead);
    }

    public void report(Supplier<List<Finding>> source) {
        sources.add(source);
    }

    /** Takes a sample each second, until the scheduler is closed. */
    public void start(Scheduler scheduler) {
        sampledAt = clock.nanos();
        var unused = scheduler.executeAfter(SAMPLE_PERIOD, () -> {
            start(scheduler);
            livenessChecks.forEach(Runnable::run);
            findingMeters.registerNewCodes();
            activities.values().forEach(Activity::sample);
            clusters.values().forEach(cluster -> cluster.sample(patience));
            standing().ifPresent(standing -> {
                unheldSince.keySet().retainAll(standing.unheld());
                standing.unheld().forEach(shard -> unheldSince.putIfAbsent(shard, clock.nanos()));
            });
        });
    }

    /** Empty until the manager has started. */
    public Optional<Duration> sinceSample() {
        return Optional.ofNullable(sampledAt).map(clock::since);
    }

    public List<InformerStatus> informers() {
        return clusters.values().stream()
                .flatMap(cluster -> cluster.informers().stream())
                .toList();
    }

    /** Why the process is not ready; empty if it is. */
    public List<String> problems() {
        Stream<Trouble> blind = Stream.ofNullable(clusters.get(""))
                .flatMap(home -> home.services.informers().statuses("").stream())
                .filter(status -> !status.ready())
                .flatMap(status -> status.trouble().stream());
        return Stream.concat(blind, failedChecks(String::isEmpty).stream())
                .map(Trouble::line)
                .toList();
    }

    /** What is worth knowing, and yet no reason to take the process out of service. A member's trouble is none. */
    public List<String> notes() {
        List<String> notes = new ArrayList<>();
        for (ClusterHealth cluster : clusters.values()) {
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

    /** {@code inCluster} chooses, by a member's name, whose controllers count. */
    private List<Trouble> failedChecks(Predicate<String> inCluster) {
        List<Trouble> failed = new ArrayList<>();
        for (Activity activity : activities.values()) {
            ControllerView<?> view = activity.controller;
            view.failedCheck().filter(unused -> inCluster.test(view.member())).ifPresent(failed::add);
        }
        checks.forEach((name, check) -> {
            Consumer<String> fail = cause -> failed.add(Trouble.of(Trouble.Sort.CHECK, name, cause, clock.nanos()));
            try {
                check.get().ifPresent(fail);
            } catch (Throwable e) {
                fail.accept("the check threw " + Text.of(e));
            }
        });
        return failed;
    }

    public List<Finding> findings() {
        var diagnosis = new Diagnosis(patience, clock);
        for (ClusterHealth cluster : clusters.values()) {
            List<RequestMeters.Totals> window = cluster.window(patience);
            if (!window.isEmpty()) {
                diagnosis.traffic(window.get(0), window.get(1), cluster);
            }
            diagnosis.informers(cluster, !window.isEmpty());
        }
        activities.values().forEach(diagnosis::controller);
        standing().ifPresent(standing -> diagnosis.election(standing, unheldSince));
        failedChecks(member -> member.isEmpty() || canSee(member)).forEach(diagnosis::add);
        sources.forEach(diagnosis::ask);
        return diagnosis.findings();
    }

    /** A member that cannot be seen has its finding, and its stored state cannot be checked against it either. */
    private boolean canSee(String member) {
        return Stream.ofNullable(clusters.get(member))
                .flatMap(cluster -> cluster.informers().stream())
                .allMatch(InformerStatus::ready);
    }

    @Override
    public void close() {
        clusters.values().forEach(ClusterHealth::close);
        meters.close();
    }
}
