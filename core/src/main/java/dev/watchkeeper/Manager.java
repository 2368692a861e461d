package dev.watchkeeper;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.internal.ControllerServices;
import dev.watchkeeper.controller.internal.ControllerSpecBuilder;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.diagnostics.internal.RequestMeters;
import dev.watchkeeper.diagnostics.internal.StatusServer;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.internal.ClusterRuntime;
import dev.watchkeeper.internal.ControllerRegistry;
import dev.watchkeeper.internal.Embedding;
import dev.watchkeeper.internal.ManagedInformer;
import dev.watchkeeper.internal.Roles;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.ownership.internal.LeaderTasks;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.HttpTransport;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs controllers and informers over one cluster, sharing their caches. Thread-safe: controllers and informers can be
 * added and closed while it runs. It keeps no global state, never exits the JVM, and leaves no thread after
 * {@link #close()}.
 *
 * <pre>{@code
 * try (var manager = Manager.builder().leaderElection("widgets").build()) {
 *   manager.controller(Widget.class).owns(ConfigMap.class).reconcile((widget, context) -> {
 *     context.apply(configMapFor(widget));
 *     return Result.done();
 *   });
 *   manager.run();
 * }
 * }</pre>
 */
public final class Manager implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Manager.class);
    private static final Duration MOMENT = Duration.ofSeconds(1);
    private static final Duration LAST_REQUESTS = Duration.ofSeconds(10);

    private final ThreadScheduler scheduler = new ThreadScheduler();
    private final Clock clock = scheduler.clock();
    private final MeterRegistry registry;
    private final ClusterRuntime runtime;
    private final ControllerServices services;
    private final ControllerRegistry controllers;
    private final Diagnostics diagnostics;
    private final LeaderTasks leaderTasks = new LeaderTasks(scheduler, this::fail);
    private final Client client;
    private final @Nullable Coordinator coordinator;
    private final @Nullable StatusServer statusServer;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final CompletableFuture<Boolean> shutDown = new CompletableFuture<>();

    @GuardedBy("this")
    private final Map<Watch<?>, ManagedInformer<?>> informers = new HashMap<>();

    private volatile @Nullable RuntimeException failure;
    private volatile boolean started;
    private volatile boolean closed;

    private Manager(Builder options) {
        Cluster cluster = options.cluster != null ? options.cluster : Cluster.fromEnvironment();
        ElectionSpec election = options.election;
        registry = options.registry != null ? options.registry : new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        var requests = new RequestMeters(registry, cluster);
        Embedding embedding = Embedding.of(cluster);
        runtime = new ClusterRuntime(
                cluster,
                embedding != null ? embedding.transport() : new HttpTransport(cluster, scheduler),
                scheduler,
                new ClusterRuntime.Options(options.namespaces, options.store, election != null, requests, this::fail));
        var ownership = new ShardOwnership(options.sharded ? Coordinator.SHARDS : 1, clock);
        services = runtime.services(ownership, options.shutdownTimeout);
        client = services.clients().plain();
        diagnostics = new Diagnostics(registry, requests, runtime.informers(), cluster, options.patience, clock);
        diagnostics.check("manager", this::lifecycleProblem);
        controllers = new ControllerRegistry(services, diagnostics);
        coordinator =
                election == null ? null : new Coordinator(runtime.leases(election), election, ownership, scheduler);
        if (coordinator != null) {
            diagnostics.watch(coordinator, ownership);
            ownership.addListener(runtime.informers());
        }
        ownership.addListener(leaderTasks);
        if (embedding != null) {
            embedding.built(controllers, services);
        }
        statusServer = options.listen == null
                ? null
                : new StatusServer(options.listen, options.exposeStatusPage, diagnostics, registry, scheduler);
    }

    private Optional<String> lifecycleProblem() {
        return Optional.ofNullable(
                failure != null ? Text.of(failure) : closed ? "closed" : started ? null : "not started");
    }

    /** Options for a manager, all of which have defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** A manager's options. Not thread-safe. */
    public static final class Builder {
        private @Nullable Cluster cluster;
        private @Nullable ElectionSpec election;
        private @Nullable StateStore store;
        private @Nullable MeterRegistry registry;
        private @Nullable InetSocketAddress listen;
        private Namespaces namespaces = Namespaces.all();
        private Duration shutdownTimeout = Duration.ofSeconds(25);
        private Duration patience = Duration.ofSeconds(30);
        private boolean sharded;
        private boolean exposeStatusPage;

        private Builder() {}

        /** {@link Cluster#fromEnvironment()} by default. */
        public Builder cluster(Cluster chosen) {
            cluster = chosen;
            return this;
        }

        /** Where watches look unless they say otherwise; all by default. */
        public Builder namespaces(Namespaces chosen) {
            namespaces = chosen;
            return this;
        }

        /**
         * Reconciles only while this process holds a Lease. Standbys keep warm caches; a leader that loses becomes one.
         */
        public Builder leaderElection(Election chosen) {
            return coordinate(chosen, false);
        }

        /** The same with {@link Election#named}'s defaults. */
        public Builder leaderElection(String name) {
            return leaderElection(Election.named(name));
        }

        /**
         * Divides the objects among all replicas, in place of leader election. Each replica still caches everything.
         */
        public Builder sharding(Election chosen) {
            return coordinate(chosen, true);
        }

        /** The same with {@link Election#named}'s defaults. */
        public Builder sharding(String name) {
            return sharding(Election.named(name));
        }

        private Builder coordinate(Election chosen, boolean shards) {
            if (election != null) {
                throw new IllegalStateException(
                        "a manager takes one leader election or one sharding, and already has " + election.name());
            }
            election = (ElectionSpec) chosen;
            sharded = shards;
            return this;
        }

        /** Makes {@code onDeleted} and durable subscribers survive restarts, and warms caches. The caller closes it. */
        public Builder store(StateStore chosen) {
            store = chosen;
            return this;
        }

        /** Sends metrics to the application's registry instead of a Prometheus registry of the manager's own. */
        public Builder metrics(MeterRegistry chosen) {
            registry = chosen;
            return this;
        }

        /** Serves {@code /metrics}, {@code /healthz}, {@code /readyz} and the status page. Port 0 takes a free one. */
        public Builder listen(String host, int port) {
            listen = new InetSocketAddress(host, port);
            return this;
        }

        /** Shows the status page, with its names and stack traces, to other machines as well. */
        public Builder exposeStatusPage() {
            exposeStatusPage = true;
            return this;
        }

        /** How long {@link Manager#close()} lets reconciles run before it interrupts them; 25 s by default. */
        public Builder shutdownTimeout(Duration timeout) {
            shutdownTimeout = Backoff.positive("the shutdown timeout", timeout);
            return this;
        }

        /** How long a condition must last to become a finding: from 1 s to 5 minutes, and 30 s by default. */
        public Builder diagnoseAfter(Duration time) {
            if (time.toSeconds() < 1 || time.toSeconds() > 300) {
                throw new IllegalArgumentException("diagnoseAfter takes 1 s to 5 minutes, not " + time);
            }
            patience = time;
            return this;
        }

        /** Makes no request to the cluster yet. */
        public Manager build() {
            return new Manager(this);
        }
    }

    /** Begins a controller of every object of a model class in the manager's namespaces. */
    public <T extends HasMetadata> ControllerBuilder<T> controller(Class<T> type) {
        return controller(Watch.of(type));
    }

    /** Begins a controller of the objects that a watch selects. */
    public <T extends HasMetadata> ControllerBuilder<T> controller(Watch<T> watch) {
        return new ControllerSpecBuilder<>(watch, controllers::add);
    }

    /** The informer for every object of a model class in the manager's namespaces. */
    public <T extends HasMetadata> Informer<T> informer(Class<T> type) {
        return informer(Watch.of(type));
    }

    /** The informer for a watch: the same one each time, until it is closed. Its cache is shared with controllers. */
    @SuppressWarnings("unchecked") // Each is filed under its own watch.
    public synchronized <T extends HasMetadata> Informer<T> informer(Watch<T> watch) {
        requireOpen();
        informers.values().removeIf(ManagedInformer::isClosed);
        return (Informer<T>) informers.computeIfAbsent(
                watch, unused -> new ManagedInformer<>(runtime.informers(), watch, clock, () -> {}));
    }

    /** Live reads and writes outside a reconcile. It works before the start, and is not fenced by leadership. */
    public Client client() {
        return client;
    }

    /**
     * A fabric8 client with the manager's credentials, for what {@link Client} lacks: exec, logs, port forwarding. It
     * is not fenced by leadership or limited by the rate limit, and its writes reach the caches only by the watch. It
     * is made on first use, and closed with the manager.
     */
    public KubernetesClient unfencedClient() {
        return runtime.fabric8();
    }

    /** The registry that holds the manager's meters; yours may join them. */
    public MeterRegistry metrics() {
        return registry;
    }

    /** Where the status server listens, if it does. */
    public Optional<InetSocketAddress> address() {
        return Optional.ofNullable(statusServer).map(StatusServer::address);
    }

    /** Whether this process leads now. Without an election it does once started; with sharding, one replica does. */
    public boolean isLeader() {
        return services.ownership().isLeading();
    }

    /**
     * Starts something each time this process becomes the leader, and closes it when that ends. It must return soon: it
     * runs on a pooled thread, or on the caller's if the process leads already. If it throws, {@link #run()} does.
     * Tasks close in reverse order, each on a pooled thread; once the Lease has lapsed, none waits for another.
     */
    public void whileLeading(Callable<? extends AutoCloseable> start) {
        leaderTasks.add(start);
    }

    /** Adds a condition of readiness; it returns what is wrong, is called on any thread, and must be quick. */
    public void readinessCheck(String name, Supplier<Optional<String>> problem) {
        diagnostics.check(name, problem);
    }

    /** Why the manager is not ready, as {@code /readyz} says it; empty if it is. */
    public List<String> problems() {
        return diagnostics.problems();
    }

    /** What makes the operator slow or wrong now, worst first. */
    public List<Finding> findings() {
        return diagnostics.findings();
    }

    /**
     * The RBAC rules for everything declared so far: what is watched, what controllers own and need, the election and
     * the store. It makes no request, so each kind is taken to have the plural that its {@link Kind} has.
     */
    public List<PolicyRule> rbacRules() {
        var roles = new Roles();
        services.informers().watches().forEach(roles::allow);
        controllers.all().forEach(controller -> controller.needs().forEach(roles::allow));
        if (coordinator != null) {
            roles.allow(coordinator);
        }
        if (services.checkpoints() != null) {
            roles.allowClusterIdentity();
        }
        return roles.rules();
    }

    /** Starts everything in the background, on daemon threads, and returns at once. Starting again does nothing. */
    public synchronized Manager start() {
        requireOpen();
        if (!started) {
            started = true;
            if (coordinator == null) {
                services.ownership().claimEverything();
            }
            controllers.start();
            runtime.informers().start();
            if (coordinator != null) {
                coordinator.start();
            }
            diagnostics.start(scheduler);
        }
        return this;
    }

    /**
     * Starts, and blocks until the manager is closed, the JVM is told to stop, or the thread is interrupted; then
     * closes.
     *
     * @throws StateException if stored state was refused
     */
    public void run() {
        Runnable unhook = ThreadScheduler.onShutdown(this::close);
        boolean interrupted = false;
        try {
            synchronized (this) {
                if (!closed) {
                    start();
                }
            }
            ended.get();
        } catch (InterruptedException e) {
            interrupted = true;
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        } finally {
            close();
            unhook.run();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    private void fail(RuntimeException cause) {
        if (failure == null && !closed) {
            failure = cause;
            if (ended.getNumberOfDependents() == 0) {
                log.error("The manager cannot go on: {}", Text.of(cause));
            }
            ended.complete(true);
        }
    }

    /**
     * Stops intake, lets running reconciles finish while still renewing the Lease, releases it, and ends every thread.
     * Whatever users' code does, it ends: what outlasts the {@link Builder#shutdownTimeout} is interrupted, and what
     * ignores that for 5 s is logged and left running. The Lease is then left to run out.
     */
    @Override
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
        boolean drained = controllers.close(drain);
        Future<?> tasks = leaderTasks.close();
        if (!Deadline.after(clock, Backoff.longer(drain.remaining(), MOMENT)).await(tasks)) {
            leaderTasks.interrupt();
            drained &= Deadline.after(clock, ThreadScheduler.INTERRUPT_GRACE).await(tasks);
        }
        services.events().flush(MOMENT);
        if (coordinator != null) {
            Deadline release = Deadline.after(clock, LAST_REQUESTS);
            coordinator.stop(release.await(runtime.informers().stopLeading()) && drained, release);
        }
        if (statusServer != null) {
            statusServer.close();
        }
        runtime.close();
        // Code that has ignored one interrupt has had its time.
        scheduler.close(drained ? ThreadScheduler.INTERRUPT_GRACE : MOMENT);
        diagnostics.close();
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
    }
}
