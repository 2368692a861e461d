package dev.watchkeeper.manager.internal;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.diagnostics.internal.RequestMeters;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.LeaseProtocol;
import dev.watchkeeper.leader.internal.Standing;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.TracingTransport;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A manager's kernel, and the order in which that and its parts start and stop. */
public final class RunningManager {
    private static final Logger log = LoggerFactory.getLogger("dev.watchkeeper.Manager");
    private static final Duration MOMENT = Duration.ofSeconds(1);
    private static final Duration LAST_REQUESTS = Duration.ofSeconds(10);

    private final Scheduler scheduler;
    private final Clock clock;
    private final ManagerOptions options;
    private final ClusterRuntime home;
    private final ControllerServices services;
    private final ControllerRegistry controllers;

    private final Diagnostics diagnostics;

    private final @Nullable Coordinator coordinator;
    private final List<ManagerPart> parts = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final CompletableFuture<Boolean> shutDown = new CompletableFuture<>();

    @GuardedBy("this")
    private final Map<Watch<?>, ManagedInformer<?>> informers = new HashMap<>();

    private volatile @Nullable RuntimeException failure;
    private volatile boolean started;
    private volatile Supplier<Optional<String>> announcement = Optional::empty;
    private volatile boolean announced;
    private volatile boolean closed;

    public RunningManager(ManagerOptions options, LeaseProtocol.Factory protocols) {
        this.options = options;
        Cluster cluster = options.cluster();
        ElectionSpec election = options.election;
        scheduler = options.embedding.scheduler();
        clock = scheduler.clock();
        MeterRegistry registry =
                options.registry != null ? options.registry : new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        var requests = new RequestMeters(registry, cluster);
        var claims = new Claims(options.embedding.partitioning(options.partitioning), clock);
        home = new ClusterRuntime(
                cluster,
                TracingTransport.around(options.embedding.transport(cluster, scheduler), options.observations),
                scheduler,
                new ClusterRuntime.Options(
                        options.namespaces,
                        options.store,
                        election != null,
                        requests,
                        this::fail,
                        claims,
                        options.secretReads.get(),
                        options.destinations.get()));
        services = home.services(claims, options.shutdownTimeout, options.observations, "");
        diagnostics = new Diagnostics(registry, clock);
        diagnostics.joined(services, cluster, requests);
        diagnostics.check("manager", this::lifecycleProblem);
        controllers = new ControllerRegistry(diagnostics, clock);
        options.embedding.built(controllers);
        coordinator = election == null
                ? null
                : new Coordinator(home.leases(election), election, claims, scheduler, protocols);
        if (coordinator != null) {
            diagnostics.watch(coordinator, claims);
            claims.addListener(home.informers());
        }
    }

    /** Parts start and close in the order in which they are added. */
    public <P extends ManagerPart> P add(P part) {
        parts.add(part);
        return part;
    }

    /** What the log is to say has started; empty for silence. */
    public void announce(Supplier<Optional<String>> what) {
        announcement = what;
    }

    public boolean isStarted() {
        return started;
    }

    private Optional<String> lifecycleProblem() {
        return Optional.ofNullable(
                failure != null ? Text.of(failure) : closed ? "closed" : started ? null : "not started");
    }

    @SuppressWarnings("unchecked") // Each is filed under its own watch.
    public synchronized <T extends HasMetadata> Informer<T> informer(Watch<T> watch) {
        requireOpen();
        informers.values().removeIf(ManagedInformer::isClosed);
        return (Informer<T>) informers.computeIfAbsent(
                watch, unused -> new ManagedInformer<>(home.informers(), watch, clock, () -> {}));
    }

    public ControllerRegistry controllers() {
        return controllers;
    }

    public ControllerServices services() {
        return services;
    }

    public Scheduler scheduler() {
        return scheduler;
    }

    public ClusterRuntime home() {
        return home;
    }

    public Diagnostics diagnostics() {
        return diagnostics;
    }

    public boolean isLeader() {
        return services.claims().isLeading();
    }

    public void livenessCheck(String name, Supplier<Optional<String>> problem) {
        diagnostics.checkLiveness(name, () -> closed ? Optional.empty() : problem.get(), this::fail);
    }

    public void start() {
        requireOpen();
        if (!started) {
            parts.forEach(ManagerPart::launch);
            startKernel();
            parts.forEach(ManagerPart::launch);
        }
    }

    private synchronized void startKernel() {
        requireOpen();
        if (started) {
            return;
        }
        started = true;
        if (coordinator == null) {
            services.claims().claimEverything(options.embedding.life());
        }
        if (options.startsControllers) {
            controllers.start();
        }
        home.informers().start();
        parts.forEach(ManagerPart::start);
        if (coordinator != null) {
            coordinator.start();
        }
        diagnostics.start(scheduler);
        announcement.get().ifPresent(what -> {
            announced = true;
            scheduler
                    .logOf(RunningManager.class)
                    .info(
                            "Started Watchkeeper {} with {}; {}",
                            requireNonNullElse(
                                    RunningManager.class.getPackage().getImplementationVersion(), "(unreleased)"),
                            what,
                            diagnostics.standing().map(Standing::introduce).orElse("no election, so it acts alone"));
        });
    }

    public void run() {
        Runnable unhook = ThreadScheduler.onShutdown(this::close);
        boolean interrupted = false;
        try {
            startUnlessClosed();
            await();
        } catch (InterruptedException e) {
            interrupted = true;
        } finally {
            close();
            unhook.run();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void startUnlessClosed() {
        try {
            start();
        } catch (RuntimeException e) {
            if (!closed) {
                throw e;
            }
        }
    }

    public void await() throws InterruptedException {
        try {
            ended.get();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        }
        if (failure != null) {
            throw failure;
        }
    }

    public void fail(RuntimeException cause) {
        if (failure == null && !closed) {
            failure = cause;
            if (ended.getNumberOfDependents() == 0) {
                log.error("The manager cannot go on: {}", Text.of(cause));
            }
            ended.complete(true);
        }
    }

    public void close() {
        boolean first;
        synchronized (this) {
            first = !closed;
            closed = true;
        }
        if (!first) {
            Deadline.after(clock, services.drainTimeout().plusMinutes(1)).await(shutDown);
            return;
        }
        try {
            shutDown();
        } finally {
            shutDown.complete(true);
            ended.complete(true);
        }
    }

    private void shutDown() {
        Deadline drain = Deadline.after(clock, services.drainTimeout());
        parts.forEach(ManagerPart::interrupt);
        boolean drained = controllers.close(drain);
        for (ManagerPart part : parts) {
            drained &= part.drain(drain);
        }
        services.events().flush(MOMENT);
        if (coordinator != null) {
            Deadline release = Deadline.after(clock, LAST_REQUESTS);
            coordinator.stop(release.await(home.informers().stopLeading()) && drained, release);
        }
        parts.forEach(part -> part.close(Deadline.after(clock, LAST_REQUESTS)));
        home.close();
        // Code that has ignored one interrupt has had its time.
        scheduler.close(drained ? ThreadScheduler.INTERRUPT_GRACE : MOMENT);
        diagnostics.close();
        if (announced && failure == null) {
            scheduler
                    .logOf(RunningManager.class)
                    .info(drained ? "Stopped cleanly" : "Stopped, but some work has ignored its interrupt");
        }
    }

    public void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
    }
}
