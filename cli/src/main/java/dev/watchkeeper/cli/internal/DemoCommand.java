package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.demo.internal.Stage;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.examples.middleware.Middleware;
import dev.watchkeeper.examples.middleware.MiddlewareOperator;
import dev.watchkeeper.examples.zservice.DnsRegistry;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.examples.zservice.ZServiceOperator;
import dev.watchkeeper.examples.zservice.ZServiceWebhooks;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.webhook.Webhooks;
import java.io.Closeable;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "demo",
        description =
                "Run the example operators on a local control plane, narrate what they do, and check the outcome.")
final class DemoCommand implements Callable<Integer> {
    private static final List<URL> CRDS = Stream.concat(
                    Stream.of(ZService.crd(), Middleware.crd()), Fleet.crds().stream())
            .toList();

    @Option(names = "--keep", description = "Leave it running afterwards, for kubectl.")
    boolean keep;

    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            description =
                    "Use this cluster. With --keep, no scenes are played: the CRDs are installed, and the operators run for all namespaces.")
    @Nullable
    Path kubeconfig;

    @Option(names = "--context", paramLabel = "NAME", description = "The context in that kubeconfig.")
    @Nullable
    String context;

    @Option(
            names = "--dns",
            paramLabel = "DIR",
            description = "Where the ZService operator keeps its DNS records. Default: a temporary directory.")
    @Nullable
    Path dns;

    @Option(names = "--sharded", description = "With --keep: run as one of several replicas that divide the objects.")
    boolean sharded;

    @Option(
            names = "--webhooks",
            description = "With --keep: default and validate ZServices. The API server must be on this machine.")
    boolean webhooks;

    @Mixin
    ListenOption listen;

    @CommandLine.Spec
    CommandLine.Model.CommandSpec command;

    @Override
    public Integer call() throws Exception {
        if (context != null && kubeconfig == null) {
            throw new UsageException("--context needs --kubeconfig: the demo never picks a cluster by itself");
        }
        if ((sharded || webhooks) && !keep) {
            throw new UsageException((sharded ? "--sharded" : "--webhooks") + " needs --keep");
        }
        // The scenes start and stop many managers, and tell of that themselves.
        System.getProperties()
                .putIfAbsent("org.slf4j.simpleLogger.log.dev.watchkeeper.manager.internal.RunningManager", "warn");
        Path scratch = Files.createTempDirectory("watchkeeper-demo-");
        try (Closeable unused = Child.removeAtEnd(scratch);
                ControlPlane plane = kubeconfig != null ? null : controlPlane()) {
            Path file = plane != null ? plane.kubeconfig() : requireNonNull(kubeconfig);
            Cluster cluster = Cluster.fromKubeconfig(file, context);
            Path records = requireNonNullElse(dns, scratch.resolve("dns"));
            try (var stage = new Stage(
                    cluster,
                    file,
                    context,
                    scratch,
                    command.root().userObject().getClass().getName())) {
                if (plane == null) {
                    stage.install(CRDS);
                }
                if (plane != null || !keep) {
                    stage.play(records, plane, keep ? Manager.Builder::build : listen::build);
                }
            }
            if (keep) {
                operate(cluster, records, plane);
            }
        }
        return 0;
    }

    private static ControlPlane controlPlane() {
        ControlPlane.Builder builder = ControlPlane.builder().progress(System.err::println);
        CRDS.forEach(builder::crd);
        return builder.start();
    }

    /** They serve until the JVM ends. Left registered on someone's cluster, they would refuse every ZService. */
    private static void serveWebhooks(Cluster cluster, Manager manager, boolean unregister) {
        Manager lender =
                Manager.builder().cluster(cluster).metrics(manager.metrics()).build();
        Webhooks served = ZServiceWebhooks.of(lender)
                .listen("127.0.0.1", 0)
                .selfIssuedAt("zservice-webhooks", "127.0.0.1")
                .start();
        if (unregister) {
            Runtime.getRuntime().addShutdownHook(new Thread(served::unregister));
        }
    }

    private void operate(Cluster cluster, Path records, @Nullable ControlPlane plane) {
        Manager.Builder builder = Manager.builder().cluster(cluster);
        try (Manager manager = listen.build(
                sharded
                        ? builder.sharding("zservice-operator")
                        : builder.leaderElection(Election.named("zservice-operator")))) {
            ZServiceOperator.install(manager, new DnsRegistry(records));
            MiddlewareOperator.install(manager);
            if (webhooks) {
                serveWebhooks(cluster, manager, plane == null);
            }
            System.err.println("The ZService and Middleware operators are running; DNS records are in " + records);
            if (plane != null) {
                DevCommand.explain(plane);
            }
            manager.run();
        }
    }
}
