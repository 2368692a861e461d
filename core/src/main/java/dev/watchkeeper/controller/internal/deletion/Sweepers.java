package dev.watchkeeper.controller.internal.deletion;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SweepSpec;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A controller's sweeps: those that it has declared, and one for each outside system that its objects name. */
public final class Sweepers<T extends HasMetadata> implements Scheduler.Step {
    private static final Duration CHECK = Duration.ofSeconds(1);

    private record Running<T extends HasMetadata>(Sweeper<T> sweeper, Scheduler.Task loop) {}

    private final ControllerSpec<T> spec;
    private final Function<SweepSpec, Sweeper<T>> factory;
    private final Supplier<Set<ControllerSpec.OutsideSystem>> named;
    private final Scheduler scheduler;
    private final Troubles troubles;
    private final Map<Object, Running<T>> running = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private boolean stopped;

    public Sweepers(
            ControllerSpec<T> spec,
            Function<SweepSpec, Sweeper<T>> factory,
            Supplier<Set<ControllerSpec.OutsideSystem>> named,
            Scheduler scheduler,
            Troubles troubles) {
        this.spec = spec;
        this.factory = factory;
        this.named = named;
        this.scheduler = scheduler;
        this.troubles = troubles;
    }

    public List<Sweeper<T>> all() {
        return running.isEmpty()
                ? List.of()
                : running.values().stream().map(Running::sweeper).toList();
    }

    public void start() {
        IntStream.range(0, spec.sweeps.size()).forEach(i -> start(i, spec.sweeps.get(i)));
    }

    private synchronized void start(Object id, SweepSpec sweep) {
        if (!stopped) {
            Sweeper<T> sweeper = factory.apply(sweep);
            running.put(id, new Running<>(sweeper, scheduler.loop(spec.name + "-sweep", sweeper)));
        }
    }

    /** Follows the systems that objects name. */
    @Override
    public Duration run() {
        Set<ControllerSpec.OutsideSystem> systems = named.get();
        running.keySet().stream()
                .filter(id -> id instanceof ControllerSpec.OutsideSystem && !systems.contains(id))
                .toList()
                .forEach(id -> {
                    Running<T> unnamed = requireNonNull(running.remove(id));
                    unnamed.loop().cancel();
                    unnamed.loop().await(Deadline.after(scheduler.clock(), CHECK));
                    troubles.clear(unnamed.sweeper());
                });
        try {
            systems.stream()
                    .filter(system -> !running.containsKey(system))
                    .forEach(system -> start(system, system.sweep()));
            troubles.clear(this);
        } catch (RuntimeException e) {
            troubles.failed(this, Trouble.Sort.SWEEP, "its sweep", e);
        }
        return CHECK;
    }

    public synchronized void stop() {
        stopped = true;
        running.values().forEach(each -> each.loop().cancel());
    }
}
