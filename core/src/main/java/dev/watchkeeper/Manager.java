package dev.watchkeeper;

import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.internal.ControllerSpecBuilder;
import dev.watchkeeper.internal.ManagerParts;
import dev.watchkeeper.internal.ManagerSettings;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.manager.internal.RunningManager;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Fabric8;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs controllers and informers over one cluster, sharing their caches. Thread-safe: controllers and informers can be
 * added and closed while it runs. It keeps no global state, exits the JVM only when {@link #run()} is asked for a
 * {@linkplain #plan() plan}, and leaves no thread after {@link #close()}.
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
public final class Manager extends Internals.Holder<ManagerParts> implements AutoCloseable {
    private final ManagerParts parts = Internals.of(this);
    private final RunningManager running = parts.kernel;

    private Manager(ManagerOptions options) {
        super(new ManagerParts(options));
    }

    /** Options for a manager, all of which have defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** A manager's options. Not thread-safe. */
    public static final class Builder extends Internals.Holder<ManagerOptions> {
        private final ManagerOptions options = Internals.of(this);
        private final List<Function<String, @Nullable String>> settings = new ArrayList<>();

        private boolean divided;

        private Builder() {
            super(new ManagerOptions());
        }

        /** {@link Cluster#fromEnvironment()} by default. */
        public Builder cluster(Cluster chosen) {
            options.cluster = chosen;
            return this;
        }

        /** Where watches look unless they say otherwise; all by default. */
        public Builder namespaces(Namespaces chosen) {
            options.namespaces = chosen;
            return this;
        }

        /**
         * Reconciles only while this process holds a Lease. Standbys keep warm caches; a leader that loses becomes one.
         */
        public Builder leaderElection(Election chosen) {
            return coordinate(chosen, new Partitioning.Elected());
        }

        /** The same with {@link Election#named}'s defaults. */
        public Builder leaderElection(String name) {
            return leaderElection(Election.named(name));
        }

        /**
         * Divides the objects among all replicas, in place of leader election. Each replica caches everything, unless
         * {@link #dividedCaches()} is chosen.
         */
        public Builder sharding(Election chosen) {
            return coordinate(chosen, new Partitioning.ByKey(Partitioning.SHARDS));
        }

        /** The same with {@link Election#named}'s defaults. */
        public Builder sharding(String name) {
            return sharding(Election.named(name));
        }

        /**
         * With {@link #sharding}, divides by namespace, and has each replica cache only its own namespaces. Reading
         * another's is an error. Cluster-scoped kinds and watches that are {@link Watch#everywhere()} stay whole.
         */
        public Builder dividedCaches() {
            divided = true;
            return this;
        }

        private Builder coordinate(Election chosen, Partitioning partitioning) {
            if (options.election != null) {
                throw new IllegalStateException("a manager takes one leader election or one sharding, and already has "
                        + options.election.name());
            }
            options.election = (ElectionSpec) chosen;
            options.partitioning = partitioning;
            return this;
        }

        /** Makes {@code onDeleted} and durable subscribers survive restarts, and warms caches. The caller closes it. */
        public Builder store(StateStore chosen) {
            options.store = chosen;
            return this;
        }

        /** Sends metrics to the application's registry instead of a Prometheus registry of the manager's own. */
        public Builder metrics(MeterRegistry chosen) {
            options.registry = chosen;
            return this;
        }

        /**
         * Makes each reconcile an observation, with a child for each request that its worker makes. With a tracing
         * handler they are spans, and the trace's headers go to the API server.
         */
        public Builder observations(ObservationRegistry chosen) {
            options.observations = chosen;
            return this;
        }

        /** Serves {@code /metrics}, {@code /healthz}, {@code /readyz} and the status page. Port 0 takes a free one. */
        public Builder listen(String host, int port) {
            options.listen = new InetSocketAddress(host, port);
            return this;
        }

        /** Shows the status page, with its names and stack traces, to other machines as well. */
        public Builder exposeStatusPage() {
            options.exposeStatusPage = true;
            return this;
        }

        /** How long {@link Manager#close()} lets reconciles run before it interrupts them; 25 s by default. */
        public Builder shutdownTimeout(Duration timeout) {
            options.shutdownTimeout = Backoff.positive("the shutdown timeout", timeout);
            return this;
        }

        /** How long a condition must last to become a finding: from 1 s to 5 minutes, and 30 s by default. */
        public Builder diagnoseAfter(Duration time) {
            if (time.toSeconds() < 1 || time.toSeconds() > 300) {
                throw new IllegalArgumentException("diagnoseAfter takes 1 s to 5 minutes, not " + time);
            }
            options.patience = time;
            return this;
        }

        /** How many reconciles a controller runs at once, unless it says otherwise; 4 by default. */
        public Builder workers(int count) {
            options.workers = ControllerSpecBuilder.checkedWorkers(count);
            return this;
        }

        /**
         * Serves {@code /metrics} over TLS, and only to a bearer token that the API server vouches for and that may
         * {@code get} that path. {@link #listen} then serves them to this machine alone. The certificate is
         * self-signed, and made at each start.
         */
        public Builder secureMetrics(String host, int port) {
            options.metricsListen = new InetSocketAddress(host, port);
            return this;
        }

        /** The same with {@code tls.crt} and {@code tls.key} from a directory, whose rotation is followed. */
        public Builder secureMetrics(String host, int port, Path certificates) {
            options.metricsCertificates = certificates;
            return secureMetrics(host, port);
        }

        /**
         * Reads the usual settings from system properties, such as {@code watchkeeper.namespaces}, and then from
         * variables, such as {@code WATCHKEEPER_NAMESPACES}. They override what the code says. The manual lists them.
         */
        public Builder settingsFromEnvironment() {
            return settings(ManagerSettings::fromEnvironment);
        }

        /** The same from a framework's configuration, which gives a property's value or null. */
        public Builder settings(Function<String, @Nullable String> properties) {
            settings.add(properties);
            return this;
        }

        /**
         * Makes no request to the cluster yet.
         *
         * @throws IllegalStateException if the class path has a fabric8 before 7.4, or parts of two versions
         * @throws IllegalArgumentException if a setting is malformed
         */
        public Manager build() {
            Fabric8.check(KubernetesClient.class.getClassLoader());
            if (divided && options.partitioning.shards() == 1) {
                throw new IllegalStateException("dividedCaches needs sharding");
            }
            ManagerOptions chosen = options.copy();
            chosen.partitioning = divided ? new Partitioning.ByNamespace(Partitioning.SHARDS) : options.partitioning;
            // Whatever the code says: an operator that ignored this would really run.
            new ManagerSettings(ManagerSettings::fromEnvironment).applyPlanTo(chosen);
            settings.forEach(properties -> new ManagerSettings(properties).applyTo(chosen));
            return new Manager(chosen);
        }
    }

    /** Begins a controller of every object of a model class in the manager's namespaces. */
    public <T extends HasMetadata> ControllerBuilder<T> controller(Class<T> type) {
        return controller(Watch.of(type));
    }

    /** Begins a controller of the objects that a watch selects. */
    public <T extends HasMetadata> ControllerBuilder<T> controller(Watch<T> watch) {
        return parts.controller(watch);
    }

    /** The informer for every object of a model class in the manager's namespaces. */
    public <T extends HasMetadata> Informer<T> informer(Class<T> type) {
        return informer(Watch.of(type));
    }

    /** The informer for a watch: the same one each time, until it is closed. Its cache is shared with controllers. */
    public <T extends HasMetadata> Informer<T> informer(Watch<T> watch) {
        return running.informer(watch);
    }

    /** Live reads and writes outside a reconcile. It works before the start, and is not fenced by leadership. */
    public Client client() {
        return parts.clients;
    }

    /**
     * A fabric8 client with the manager's credentials, for what {@link Client} lacks: exec, logs, port forwarding. It
     * is not fenced by leadership or limited by the rate limit, and its writes reach the caches only by the watch. It
     * is made on first use, shared by all callers, and closed with the manager.
     */
    public KubernetesClient unfencedClient() {
        return parts.clients.unfenced();
    }

    /** The other clusters that it works in; none at first. */
    public Members members() {
        return parts.members;
    }

    /** The cluster that it runs over. */
    public Cluster cluster() {
        return running.home().cluster();
    }

    /** The registry that holds the manager's meters; yours may join them. */
    public MeterRegistry metrics() {
        return running.diagnostics().registry();
    }

    /** Where the status server listens, if it does. */
    public Optional<InetSocketAddress> address() {
        return parts.servers.address();
    }

    /** Where {@link Builder#secureMetrics} listens, if it does. */
    public Optional<InetSocketAddress> metricsAddress() {
        return parts.servers.metricsAddress();
    }

    /** Whether this process leads now. Without an election it does once started; with sharding, one replica does. */
    public boolean isLeader() {
        return running.isLeader();
    }

    /**
     * Starts something each time this process becomes the leader, and closes it when that ends. It must return soon: it
     * runs on a pooled thread, or on the caller's if the process leads already. If it throws, {@link #run()} does.
     * Tasks close in reverse order, each on a pooled thread; once the Lease has lapsed, none waits for another.
     */
    public void whileLeading(Callable<? extends AutoCloseable> start) {
        parts.leaderTasks.add(start);
    }

    /**
     * Starts something with the manager, on every replica, and closes it after the controllers: a webhook server, for
     * one. It runs on the thread that calls {@link #start()}, before the watches, or at once if that has happened. If
     * it throws, so does that call.
     */
    public void whileRunning(Callable<? extends AutoCloseable> start) {
        parts.whileRunning(start);
    }

    /** Adds to {@link #rbacRules()} what is done outside controllers. The supplier is asked when the rules are. */
    public void needs(Supplier<List<PolicyRule>> rules) {
        parts.needs(rules);
    }

    /** Adds a condition of readiness; it returns what is wrong, is called on any thread, and must be quick. */
    public void readinessCheck(String name, Supplier<Optional<String>> problem) {
        running.diagnostics().check(name, problem);
    }

    /**
     * Adds a check for what only a restart can mend. It is called each second, and must be quick. Once it returns a
     * problem, {@code /healthz} fails and {@link #run()} throws.
     */
    public void livenessCheck(String name, Supplier<Optional<String>> problem) {
        running.livenessCheck(name, problem);
    }

    /** Adds findings of your own to {@link #findings()}. The source is called on any thread, and must be quick. */
    public void diagnose(Supplier<List<Finding>> source) {
        parts.findings.report(source);
    }

    /** Why the manager is not ready, as {@code /readyz} says it; empty if it is. */
    public List<String> problems() {
        return running.diagnostics().problems();
    }

    /** What makes the operator slow or wrong now, worst first. */
    public List<Finding> findings() {
        return parts.findings.all();
    }

    /**
     * The RBAC rules for everything declared so far: what is watched, what controllers own and need, the election and
     * the store. It makes no request, so each kind is taken to have the plural that its {@link Kind} has.
     */
    public List<PolicyRule> rbacRules() {
        return parts.rbacRules();
    }

    /**
     * Reconciles every object of each {@linkplain ControllerBuilder#plannable() plannable} controller, and changes
     * nothing. Every write is a dry run on the server, and later reads see its result. It takes no Lease, and runs no
     * cleanup, sweep or long work. It has caches of its own, so the manager may be running or not.
     *
     * <p>Meanwhile {@link #unfencedClient()} refuses to write, and the writes of {@link #client()} join the plan. If
     * the manager has been started, only those of the plan's own threads do, and the others are refused. If it has not,
     * both clients refuse to write from the end of the plan until the start. A refusal is an
     * {@link IllegalStateException}.
     *
     * <p>With {@code WATCHKEEPER_PLAN=true} or {@code json} in the environment, {@link #run()} prints the plan instead,
     * and ends the process: with 1 if anything failed or was not planned, or else with 3 if something would change, or
     * else with 0. {@link #start()} prints the plan and throws.
     */
    public Plan plan() {
        return new Plan(parts.plan());
    }

    /**
     * Starts everything in the background, on daemon threads, and returns at once. Starting again does nothing.
     *
     * @throws IllegalStateException after printing the {@linkplain #plan() plan}, if the settings ask for one
     */
    public Manager start() {
        parts.start();
        return this;
    }

    /**
     * Starts, and blocks until the manager is closed, the JVM is told to stop, or the thread is interrupted; then
     * closes.
     *
     * @throws StateException if stored state was refused
     */
    public void run() {
        parts.run();
    }

    /**
     * Blocks until the manager is closed or cannot go on. Unlike {@link #run()} it neither starts nor closes, and adds
     * no shutdown hook, so it suits a framework that owns the process.
     *
     * @throws RuntimeException the cause, if the manager cannot go on
     */
    public void await() throws InterruptedException {
        running.await();
    }

    /**
     * Stops intake, lets running reconciles finish while still renewing the Lease, releases it, and ends every thread.
     * Whatever users' code does, it ends: what outlasts the {@link Builder#shutdownTimeout} is interrupted, and what
     * ignores that for 5 s is logged and left running. The Lease is then left to run out.
     */
    @Override
    public void close() {
        running.close();
    }
}
