package dev.watchkeeper.diagnostics.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.source.ControllerServices;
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
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A manager's metrics, readiness and liveness. Thread-safe. */
public final class Diagnostics implements AutoCloseable {
    private static final Duration SAMPLE_PERIOD = Duration.ofSeconds(1);

    /** Hears of each controller, and of each second that passes. */
    public interface Listener {
        void added(RunningController<?> controller);

        void removed(RunningController<?> controller);

        void sample();
    }

    public final Clock clock;
    private final MeterRegistry registry;

    private final Meters meters;

    /** By the member's name, which is empty for the manager's own cluster. */
    private final Map<String, ClusterHealth> clusters = new ConcurrentSkipListMap<>();

    private final Map<String, ControllerView<?>> controllers = new ConcurrentSkipListMap<>();
    private final Map<String, ControllerMeters> controllerMeters = new ConcurrentHashMap<>();
    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final Map<String, Supplier<Optional<String>>> checks = new ConcurrentSkipListMap<>();

    private volatile @Nullable Coordinator coordinator;

    private volatile @Nullable String dead;
    private final List<Runnable> livenessChecks = new CopyOnWriteArrayList<>();

    public Diagnostics(MeterRegistry registry, Clock clock) {
        this.registry = registry;

        this.clock = clock;
        meters = new Meters(registry);
    }

    public void addListener(Listener listener) {
        listeners.add(listener);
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
        var series = new ControllerMeters(registry, view);
        controller.onRecord(series::record);
        controllerMeters.put(view.name(), series);
        controllers.put(view.name(), view);
        listeners.forEach(listener -> listener.added(controller));
    }

    public void removed(RunningController<?> controller) {
        listeners.forEach(listener -> listener.removed(controller));
        controllers.remove(controller.view().name());
        requireNonNull(controllerMeters.remove(controller.view().name())).close();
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

    /** Takes a sample each second, until the scheduler is closed. */
    public void start(Scheduler scheduler) {

        var unused = scheduler.executeAfter(SAMPLE_PERIOD, () -> {
            start(scheduler);
            livenessChecks.forEach(Runnable::run);
            clusters.values().forEach(ClusterHealth::informers);
            listeners.forEach(Listener::sample);
        });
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

    /** {@code inCluster} chooses, by a member's name, whose controllers count. */
    public List<Trouble> failedChecks(Predicate<String> inCluster) {
        List<Trouble> failed = new ArrayList<>();
        for (ControllerView<?> view : controllers.values()) {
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

    @Override
    public void close() {
        clusters.values().forEach(ClusterHealth::close);
        meters.close();
    }
}
