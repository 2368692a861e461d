package dev.watchkeeper.cli.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.io.internal.Crds;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.fleet.FleetAgent;
import dev.watchkeeper.fleet.FleetMonitor;
import dev.watchkeeper.fleet.Host;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.json.Fabric8;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.client.VersionInfo;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "fleet",
        description = "Track the liveness of machines that are not kubelets.",
        subcommands = {HostsCommand.class, WorkloadsCommand.class})
final class FleetCommand {
    private static final String HOST = "HOST";
    private static final String TTL = "Seconds or a duration; 0 for no expiry.";

    @Command(description = "Install the CRDs, and wait until they are established.")
    void install(@Mixin ClusterOptions options) throws IOException, InterruptedException {
        try (Manager manager = Manager.builder().cluster(options.cluster()).build()) {
            VersionInfo server = manager.client().serverVersion();
            if (server.getMajor().equals("1") && Fabric8.minor(server) < 31) {
                throw new IllegalStateException(
                        "the fleet needs field selectors for custom resources (CustomResourceFieldSelectors), which came with Kubernetes 1.31; this server is "
                                + server.getGitVersion());
            }
            Crds.install(manager.client(), Fleet.crds());
        }
        System.err.println("The Host and Workload CRDs are established.");
    }

    @Command(description = "Judge heartbeats, mark workloads down, and place new ones. Replicas elect a leader.")
    void monitor(
            @Mixin ClusterOptions options,
            @Mixin ListenOption listen,
            @Option(
                            names = {"-A", "--all-namespaces"},
                            description = "Monitor every namespace.")
                    boolean all,
            @Option(
                            names = "--brake-hosts",
                            defaultValue = "10",
                            paramLabel = "N",
                            description = "The smallest fleet that the brake applies to. Default: 10.")
                    int hosts,
            @Option(
                            names = "--brake-share",
                            defaultValue = "0.5",
                            paramLabel = "SHARE",
                            description =
                                    "Declare nobody dead while more than this share is overdue; 1 releases the brake. Default: 0.5.")
                    double share) {
        FleetMonitor.Brake brake = UsageException.checking(() -> new FleetMonitor.Brake(hosts, share));
        try (Manager manager = listen.build(Manager.builder()
                .cluster(options.cluster().withStallTimeout(Duration.ofSeconds(15)))
                .namespaces(options.namespaces(all))
                .leaderElection(Election.named(MonitorWatch.LEASE).inNamespace(options.namespace())))) {
            FleetMonitor.install(manager, brake);
            manager.whileLeading(() -> {
                MonitorWatch.announce(manager.client(), options.namespace(), all);
                return () -> {};
            });
            manager.run();
        }
    }

    @Command(description = "Keep a Host's heartbeat, and probe and report its workloads.")
    void agent(
            @Parameters(paramLabel = HOST) String host,
            @Mixin ClusterOptions options,
            @Mixin ListenOption listen,
            @Option(names = "--ttl", defaultValue = "30s", paramLabel = "TTL", description = TTL + " Default: 30s.")
                    Duration ttl) {
        if (ttl.isNegative()) {
            throw new UsageException("an agent's --ttl cannot be negative; set-status withdraws a heartbeat");
        }
        // A stalled renewal must be given up in time for another.
        Cluster cluster = ttl.isZero()
                ? options.cluster()
                : options.cluster()
                        .withStallTimeout(Duration.ofSeconds(Math.max(2, Math.min(40, ttl.toSeconds() / 3))));
        try (Manager manager = listen.build(Manager.builder().cluster(cluster))) {
            FleetAgent.install(manager, new Key(options.namespace(), host), ttl);
            manager.run();
        }
    }

    @Command(description = "Add a Host.")
    void add(@Parameters(paramLabel = HOST) String host, @Mixin ClusterOptions options) {
        change(options, host, fleet -> {
            try {
                fleet.add(host);
            } catch (ApiException e) {
                throw e.code() == 409
                        ? new IllegalStateException(
                                "there is already a Host " + host + " in the namespace " + options.namespace(), e)
                        : e;
            }
            return "added";
        });
    }

    @Command(description = "Print a kubeconfig with which one Host's agent can write only what is its own.")
    void credentials(
            @Parameters(paramLabel = HOST) String host,
            @Mixin ClusterOptions options,
            @Option(
                            names = "--duration",
                            defaultValue = "365d",
                            paramLabel = "TIME",
                            description = "How long the token is valid; the server may shorten it. Default: 365d.")
                    Duration duration)
            throws InterruptedException {
        try (Manager manager = Manager.builder().cluster(options.cluster()).build()) {
            var credentials = new AgentCredentials(
                    options.cluster(),
                    manager.client(),
                    manager.client()
                            .fetch(Host.class, new Key(options.namespace(), host))
                            .orElseThrow(
                                    () -> new IllegalArgumentException("there is no Host " + host + " in the namespace "
                                            + options.namespace() + "; run `watchkeeper fleet add` first")));
            TokenRequest token = credentials.issue(duration);
            System.out.print(credentials.kubeconfig(token));
            System.err.println(host + ": the token expires at "
                    + token.getStatus().getExpirationTimestamp() + ", or when the Host is removed");
        } catch (KindNotServedException e) {
            throw notInstalled(e);
        }
    }

    @Command(description = "Remove a Host that has no workloads.")
    void remove(@Parameters(paramLabel = HOST) String host, @Mixin ClusterOptions options) {
        change(options, host, fleet -> {
            fleet.remove(host);
            return "removed";
        });
    }

    @Command(description = "Place no new workloads on a Host. It stays alive, and its workloads stay as they are.")
    void bypass(
            @Parameters(paramLabel = HOST) String host,
            @Mixin ClusterOptions options,
            @Option(names = "--off", description = "Lift the bypass.") boolean off) {
        change(options, host, fleet -> {
            fleet.bypass(host, !off);
            return off ? "no longer bypassed" : "bypassed";
        });
    }

    @Command(name = "set-status", description = "Write a Host's heartbeat once.")
    void setStatus(
            @Parameters(paramLabel = HOST) String host,
            @Mixin ClusterOptions options,
            @Option(names = "--ttl", required = true, paramLabel = "TTL", description = TTL + " Negative to withdraw.")
                    Duration ttl,
            @Option(names = "--value", paramLabel = "TEXT", description = "Default: the present value.") @Nullable
                    String value) {
        change(
                options,
                host,
                fleet -> fleet.bind(host, ttl, value)
                        .name()
                        .toLowerCase(Locale.ROOT)
                        .replace('_', ' '));
    }

    private static void change(ClusterOptions options, String host, Function<Fleet, String> change) {
        try (Manager manager = Manager.builder().cluster(options.cluster()).build()) {
            System.err.println(
                    Text.line(host, 300) + ": " + change.apply(new Fleet(manager.client(), options.namespace())));
        } catch (KindNotServedException e) {
            throw notInstalled(e);
        }
    }

    static IllegalStateException notInstalled(KindNotServedException cause) {
        return new IllegalStateException("the fleet's CRDs are not installed; run `watchkeeper fleet install`", cause);
    }
}
