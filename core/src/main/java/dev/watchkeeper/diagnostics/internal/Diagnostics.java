package dev.watchkeeper.diagnostics.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.InformerStatus;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Text;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Listens to a manager's parts, and answers for them: metrics, readiness and findings. Thread-safe. */
public final class Diagnostics implements AutoCloseable {
    private static final Duration SAMPLE_PERIOD = Duration.ofSeconds(1);

    private final MeterRegistry registry;
    private final RequestMeters requests;
    private final InformerRegistry informers;
    private final Cluster cluster;
    private final Duration patience;
    private final Clock clock;
    private final Meters meters;
    private final InformerMeters informerMeters;
    private final Map<String, Activity> activities = new ConcurrentSkipListMap<>();
    private final Map<String, ControllerMeters> controllerMeters = new ConcurrentHashMap<>();
    private final Map<String, Supplier<Optional<String>>> checks = new ConcurrentSkipListMap<>();

    @GuardedBy("totals")
    private final Deque<RequestMeters.Totals> totals = new ArrayDeque<>();

    public Diagnostics(
            MeterRegistry registry,
            RequestMeters requests,
            InformerRegistry informers,
            Cluster cluster,
            Duration patience,
            Clock clock) {
        this.registry = registry;
        this.requests = requests;
        this.informers = informers;
        this.cluster = cluster;
        this.patience = patience;
        this.clock = clock;
        meters = new Meters(registry);
        informerMeters = new InformerMeters(registry);
    }

    public void added(RunningController<?> controller) {
        var activity = new Activity(controller);
        var series = new ControllerMeters(registry, controller.name());
        series.watch(controller);
        controller.onRecord(series::record);
        controller.onRecord(activity::record);
        controllerMeters.put(controller.name(), series);
        activities.put(controller.name(), activity);
    }

    public void removed(RunningController<?> controller) {
        activities.remove(controller.name());
        requireNonNull(controllerMeters.remove(controller.name())).close();
    }

    public MeterRegistry registry() {
        return registry;
    }

    Collection<Activity> activities() {
        return activities.values();
    }

    public void watch(Coordinator coordinator, ShardOwnership ownership) {
        Tags name = Tags.of("name", coordinator.name());
        meters.gauge(
                "leader.election.master.status",
                "1 while this process leads, or holds any shard.",
                name,
                Math::max,
                () -> ownership.holdsAny() ? 1 : 0);
        if (coordinator.isSharded()) {
            meters.gauge(
                    "watchkeeper.shards",
                    "Shards that this process holds.",
                    name,
                    () -> ownership.held().size());
        }
        check("election " + coordinator.name(), coordinator::problem);
    }

    public void check(String name, Supplier<Optional<String>> problem) {
        if (checks.putIfAbsent(name, problem) != null) {
            throw new IllegalArgumentException("there is already a check named '" + name + "'");
        }
    }

    /** Takes a sample each second, until the scheduler is closed. */
    public void start(Scheduler scheduler) {
        var unused = scheduler.executeAfter(SAMPLE_PERIOD, () -> {
            start(scheduler);
            activities.values().forEach(Activity::sample);
            informers();
            synchronized (totals) {
                Activity.keep(totals, requests.totals(), (int) patience.toSeconds() + 1);
            }
        });
    }

    List<InformerStatus> informers() {
        List<InformerStatus> statuses = informers.statuses();
        informerMeters.update(statuses);
        return statuses;
    }

    /** Why the process is not ready; empty if it is. */
    public List<String> problems() {
        List<String> problems = new ArrayList<>();
        informers.statuses().stream()
                .filter(status -> !status.ready())
                .forEach(status -> problems.add(status.name() + ": " + status.problem()));
        failedChecks((name, problem) -> problems.add(name + ": " + problem));
        return problems;
    }

    /** What is worth knowing, and yet no reason to take the process out of service. */
    List<String> notes() {
        return informers.statuses().stream()
                .flatMap(status -> Stream.concat(
                        status.undecodable().stream().limit(20),
                        status.ready() && status.problem() != null
                                ? Stream.of(status.name() + " is optional: " + status.problem())
                                : Stream.empty()))
                .toList();
    }

    private void failedChecks(BiConsumer<String, String> failed) {
        activities.forEach((name, activity) ->
                activity.controller.storeProblem().ifPresent(problem -> failed.accept(name, problem)));
        checks.forEach((name, check) -> {
            try {
                check.get().ifPresent(problem -> failed.accept(name, problem));
            } catch (Throwable e) {
                failed.accept(name, "the check threw " + Text.of(e));
            }
        });
    }

    public List<Finding> findings() {
        var diagnosis = new Diagnosis(patience, clock);
        boolean warmedUp;
        synchronized (totals) {
            warmedUp = totals.size() > patience.toSeconds();
            if (warmedUp) {
                diagnosis.traffic(totals.getFirst(), totals.getLast(), cluster);
            }
        }
        informers.statuses().forEach(status -> diagnosis.informer(status, warmedUp));
        activities.values().forEach(diagnosis::controller);
        failedChecks(diagnosis::failedCheck);
        return diagnosis.findings();
    }

    @Override
    public void close() {
        informerMeters.close();
        requests.close();
        meters.close();
    }
}
