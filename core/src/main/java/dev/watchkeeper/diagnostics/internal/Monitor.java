package dev.watchkeeper.diagnostics.internal;

import dev.watchkeeper.controller.internal.Blueprint;
import dev.watchkeeper.controller.internal.Loop;
import dev.watchkeeper.controller.internal.Services;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.internal.FeedStatus;
import dev.watchkeeper.informer.internal.Informers;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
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
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Watches a manager's parts, and answers for them: metrics, readiness and findings. Thread-safe. */
public final class Monitor implements AutoCloseable {
    private final MeterRegistry registry;
    private final TrafficMeters traffic;
    private final Informers informers;
    private final Cluster cluster;
    private final Duration patience;
    private final Meters meters;
    private final InformerMeters informerMeters;
    private final Map<String, Activity> activities = new ConcurrentSkipListMap<>();
    private final Map<String, Supplier<Optional<String>>> checks = new ConcurrentSkipListMap<>();
    private final Deque<TrafficMeters.Totals> totals = new ArrayDeque<>();

    public Monitor(
            MeterRegistry registry, TrafficMeters traffic, Informers informers, Cluster cluster, Duration patience) {
        this.registry = registry;
        this.traffic = traffic;
        this.informers = informers;
        this.cluster = cluster;
        this.patience = patience;
        meters = new Meters(registry);
        informerMeters = new InformerMeters(registry);
    }

    /** Builds a controller with its reports wired in. */
    public <T extends HasMetadata> Loop<T> build(Blueprint<T> blueprint, Services services) {
        String name = blueprint.name();
        if (activities.containsKey(name)) {
            throw new IllegalArgumentException(
                    "there is already a controller named '" + name + "'; give this one another with named(...)");
        }
        var controllerMeters = new ControllerMeters(registry, name);
        Loop<T> loop = new Loop<>(
                blueprint,
                services,
                report -> {
                    controllerMeters.record(report);
                    Activity activity = activities.get(name);
                    if (activity != null) {
                        activity.record(report);
                    }
                },
                closed -> {
                    activities.remove(name);
                    controllerMeters.close();
                });
        controllerMeters.watch(loop);
        activities.put(name, new Activity(loop));
        return loop;
    }

    public List<Loop<?>> loops() {
        return activities.values().stream()
                .<Loop<?>>map(activity -> activity.loop)
                .toList();
    }

    Collection<Activity> activities() {
        return activities.values();
    }

    public void watch(Coordinator coordinator, ShardOwnership grants) {
        Tags name = Tags.of("name", coordinator.name());
        meters.gauge(
                "leader.election.master.status",
                "1 while this process leads, or holds any shard.",
                name,
                () -> grants.held().isEmpty() ? 0 : 1);
        if (grants.shards() > 1) {
            meters.gauge(
                    "watchkeeper.shards",
                    "Shards that this process holds.",
                    name,
                    () -> grants.held().size());
        }
        check("election " + coordinator.name(), coordinator::problem);
    }

    public void check(String name, Supplier<Optional<String>> problem) {
        if (checks.putIfAbsent(name, problem) != null) {
            throw new IllegalArgumentException("there is already a check named '" + name + "'");
        }
    }

    /** Called once a second. */
    public void sample() {
        activities.values().forEach(Activity::sample);
        feeds();
        synchronized (totals) {
            Activity.keep(totals, traffic.totals(), (int) patience.toSeconds() + 1);
        }
    }

    List<FeedStatus> feeds() {
        List<FeedStatus> statuses = informers.statuses();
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
        loops().forEach(loop -> loop.storeProblem().ifPresent(problem -> failed.accept(loop.name(), problem)));
        checks.forEach((name, check) -> {
            try {
                check.get().ifPresent(problem -> failed.accept(name, problem));
            } catch (RuntimeException e) {
                failed.accept(name, "the check threw " + Text.of(e));
            }
        });
    }

    public List<Finding> findings() {
        var diagnosis = new Diagnosis(patience);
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
        traffic.close();
        meters.close();
    }
}
