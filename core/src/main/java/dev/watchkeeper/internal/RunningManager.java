package dev.watchkeeper.internal;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.internal.member.ForwardingClient;
import dev.watchkeeper.controller.internal.member.MemberSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.ControllerSpecBuilder;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.diagnostics.internal.RequestMeters;
import dev.watchkeeper.diagnostics.internal.SecureMetricsServer;
import dev.watchkeeper.diagnostics.internal.StatusServer;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.internal.Coordinator;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.LeaderTasks;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.TracingTransport;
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
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A manager's parts, wired together, and the order in which they start and stop. */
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
    private final MemberRuntimes members;
    private final Diagnostics diagnostics;
    private final LeaderTasks leaderTasks;
    private final Companions companions;
    private final Client client;

    @SuppressWarnings("ThreadLocalUsage") // Each manager has its own plans.
    private final ThreadLocal<Client> clientOfPlan = new ThreadLocal<>();

    private final @Nullable Coordinator coordinator;
    private final Servers servers;
    private final List<Supplier<List<PolicyRule>>> needs = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final CompletableFuture<Boolean> shutDown = new CompletableFuture<>();

    @GuardedBy("this")
    private final Map<Watch<?>, ManagedInformer<?>> informers = new HashMap<>();

    private volatile @Nullable RuntimeException failure;
    private volatile boolean started;
    private volatile boolean announced;
    private volatile boolean closed;

    /** An embedding that reaches into each manager that is built on it. */
    public interface Host extends Embedding {
        void built(RunningManager manager);
    }

    public RunningManager(ManagerOptions options) {
        Cluster cluster = options.cluster();
        ElectionSpec election = options.election;
        Embedding embedding = Embedding.of(cluster);
        scheduler = embedding.scheduler();
        clock = scheduler.clock();
        leaderTasks = new LeaderTasks(scheduler, this::fail);
        companions = new Companions(clock);
        this.options = options;
        MeterRegistry registry =
                options.registry != null ? options.registry : new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        var requests = new RequestMeters(registry, cluster);
        var claims = new Claims(embedding.partitioning(options.partitioning), clock);

        home = new ClusterRuntime(
                cluster,
                TracingTransport.around(embedding.transport(cluster, scheduler), options.observations),
                scheduler,
                new ClusterRuntime.Options(
                        options.namespaces,
                        options.store,
                        election != null,
                        requests,
                        this::fail,
                        claims,
                        options.planning));
        services = home.services(claims, options.shutdownTimeout, options.observations, "");
        LiveClient plain = options.planFormat == null
                ? services.clients().plain()
                : services.clients().plain().dryRun();
        client = new ForwardingClient() {
            @Override
            protected Client client() {
                return requireNonNullElse(clientOfPlan.get(), plain);
            }
        };
        diagnostics = new Diagnostics(registry, options.patience, clock);
        diagnostics.joined(services, cluster, requests);
        diagnostics.check("manager", this::lifecycleProblem);
        var joined = new MemberSet();
        controllers = new ControllerRegistry(services, joined, diagnostics);
        members = new MemberRuntimes(options, services, joined, controllers, diagnostics);
        coordinator = election == null ? null : new Coordinator(home.leases(election), election, claims, scheduler);
        if (coordinator != null) {
            diagnostics.watch(coordinator, claims);
            claims.addListener(home.informers());
        }
        claims.addListener(leaderTasks);

        try {
            servers = options.planning || options.planFormat != null
                    ? new Servers(null, null)
                    : Servers.open(options, diagnostics, home.server(), scheduler);
        } catch (RuntimeException e) {
            home.close();
            scheduler.close(ThreadScheduler.INTERRUPT_GRACE);
            diagnostics.close();
            throw e;
        }
        livenessCheck("the manager's server", servers::problem);
        if (!options.planning && embedding instanceof Host host) {
            host.built(this);
        }
    }

    private Optional<String> lifecycleProblem() {
        return Optional.ofNullable(
                failure != null ? Text.of(failure) : closed ? "closed" : started ? null : "not started");
    }

    public <T extends HasMetadata> ControllerBuilder<T> controller(Watch<T> watch) {
        return new ControllerSpecBuilder<>(watch, controllers::add).workers(options.workers);
    }

    @SuppressWarnings("unchecked") // Each is filed under its own watch.
    public synchronized <T extends HasMetadata> Informer<T> informer(Watch<T> watch) {
        requireOpen();
        informers.values().removeIf(ManagedInformer::isClosed);
        return (Informer<T>) informers.computeIfAbsent(
                watch, unused -> new ManagedInformer<>(home.informers(), watch, clock, () -> {}));
    }

    public List<ControllerSpec<?>> specs() {
        return controllers.specs();
    }

    public ControllerRegistry controllers() {
        return controllers;
    }

    public ControllerServices services() {
        return services;
    }

    ManagerOptions options() {
        return options;
    }

    /** Makes {@link #client()} a dry run on a plan's threads. */
    ThreadLocal<Client> clientOfPlan() {
        return clientOfPlan;
    }

    Scheduler scheduler() {
        return scheduler;
    }

    public KubernetesClient unfencedClient() {
        if (options.planFormat != null || clientOfPlan.get() != null) {
            throw new IllegalStateException("the unfenced client would really write, so a plan cannot use it");
        }
        return home.fabric8();
    }

    public ClusterRuntime home() {
        return home;
    }

    public MemberRuntimes members() {
        return members;
    }

    public Client client() {
        return client;
    }

    public Diagnostics diagnostics() {
        return diagnostics;
    }

    public Optional<InetSocketAddress> address() {
        return Optional.ofNullable(servers.status()).map(StatusServer::address);
    }

    public Optional<InetSocketAddress> metricsAddress() {
        return Optional.ofNullable(servers.metrics()).map(SecureMetricsServer::address);
    }

    public boolean isLeader() {
        return services.claims().isLeading();
    }

    public void whileLeading(Callable<? extends AutoCloseable> start) {
        leaderTasks.add(start);
    }

    public void whileRunning(Callable<? extends AutoCloseable> start) {
        requireOpen();
        companions.add(start);
        if (started) {
            companions.start();
        }
    }

    public void livenessCheck(String name, Supplier<Optional<String>> problem) {
        diagnostics.checkLiveness(name, () -> closed ? Optional.empty() : problem.get(), this::fail);
    }

    public void needs(Supplier<List<PolicyRule>> rules) {
        needs.add(rules);
    }

    public List<PolicyRule> rbacRules() {
        var roles = new Roles();
        addRulesTo(roles);
        return roles.rules();
    }

    public void allow(Roles roles, SiteSpec.Need need) {
        roles.allow(need, options.namespaces);
    }

    public void addRulesTo(Roles roles) {
        services.informers().watches().forEach(roles::allow);
        controllers.specs().stream()
                .filter(spec -> !spec.onEveryMember)
                .forEach(spec -> spec.home.needs.forEach(need -> allow(roles, need)));
        if (options.election != null) {
            roles.allowLeases(
                    options.election.namespace().isEmpty() ? home.cluster().namespace() : options.election.namespace(),
                    options.election.name(),
                    services.claims().partitioning());
        }
        if (services.storage() != null) {
            roles.allowClusterIdentity();
        }
        if (servers.metrics() != null) {
            roles.allowReviews();
        }
        needs.forEach(rules -> rules.get().forEach(rule -> roles.allow("", rule)));
    }

    /** Users' tasks start under no lock, so that one that hangs cannot keep {@link #close()} from interrupting it. */
    public void start() {
        requireOpen();

        if (!started) {
            companions.start();
            startOwnParts();
            companions.start();
        }
    }

    private synchronized void startOwnParts() {
        requireOpen();
        if (started) {
            return;
        }
        started = true;
        if (coordinator == null) {
            services.claims().claimEverything(Embedding.of(home.cluster()).life());
        }
        controllers.start();
        home.informers().start();
        members.start();
        if (coordinator != null) {
            coordinator.start();
        }
        diagnostics.start(scheduler);
        announced = !controllers.specs().isEmpty();
        if (announced) {
            scheduler
                    .logOf(RunningManager.class)
                    .info(
                            "Started Watchkeeper {} with {}; {}; {}",
                            requireNonNullElse(
                                    RunningManager.class.getPackage().getImplementationVersion(), "(unreleased)"),
                            controllers.specs().stream()
                                    .map(spec -> spec.name)
                                    .collect(Collectors.joining(
                                            ", ",
                                            controllers.specs().size() == 1 ? "the controller " : "the controllers ",
                                            "")),
                            address()
                                    .map(at -> "status on " + at.getHostString() + ":" + at.getPort())
                                    .orElse("no status page"),
                            diagnostics
                                    .standing()
                                    .map(it -> it.identity()
                                            + (it.shards() > 1 ? " joins the shards of " : " stands for the Lease ")
                                            + it.election())
                                    .orElse("no election, so it acts alone"));
        }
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

    private void fail(RuntimeException cause) {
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
        companions.interrupt();
        boolean drained = controllers.close(drain);
        Future<?> tasks = leaderTasks.close();
        if (!Deadline.after(clock, Backoff.longer(drain.remaining(), MOMENT)).await(tasks)) {
            leaderTasks.interrupt();
            drained &= Deadline.after(clock, ThreadScheduler.INTERRUPT_GRACE).await(tasks);
        }
        services.events().flush(MOMENT);
        if (coordinator != null) {
            Deadline release = Deadline.after(clock, LAST_REQUESTS);
            coordinator.stop(release.await(home.informers().stopLeading()) && drained, release);
        }
        Deadline.after(clock, LAST_REQUESTS).await(scheduler.submit(companions::close));
        servers.close();
        members.close(Deadline.after(clock, LAST_REQUESTS));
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

    void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
    }
}
