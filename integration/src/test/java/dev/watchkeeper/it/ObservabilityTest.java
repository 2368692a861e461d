package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.examples.middleware.Engine;
import dev.watchkeeper.examples.middleware.Middleware;
import dev.watchkeeper.examples.middleware.MiddlewareOperator;
import dev.watchkeeper.fleet.FleetMonitor;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.MDC;

class ObservabilityTest extends ClusterTest {
    private static final Path MONITORING = Path.of("..", "deploy", "monitoring");

    @TempDir
    Path directory;

    @Test
    void metricsHaveControllerRuntimesNamesFromZeroAndPassPromtool() throws Exception {
        Manager manager = manager(options -> options.cluster(proxied().withRateLimit(100, 100))
                .leaderElection("test")
                .listen("127.0.0.1", 0));
        manager.controller(ConfigMap.class).named("c").reconcile((map, context) -> Result.done());
        cluster.awaitQuiescence(manager.start());
        String metrics = get(manager, "/metrics").substring("200 ".length());
        assertThat(metrics)
                .contains(
                        "controller_runtime_reconcile_total{controller=\"c\",result=\"requeue_after\"} 0",
                        "controller_runtime_reconcile_errors_total{controller=\"c\"} 0",
                        "controller_runtime_terminal_reconcile_errors_total{",
                        "controller_runtime_reconcile_panics_total{",
                        "controller_runtime_max_concurrent_reconciles{controller=\"c\"} 4",
                        "controller_runtime_reconcile_time_seconds_bucket{controller=\"c\",le=\"1.25\"} 0",
                        "workqueue_depth{controller=\"c\",name=\"c\",priority=\"0\"} 0",
                        "workqueue_adds_total{controller=\"c\",name=\"c\"} 0",
                        "workqueue_retries_total{",
                        "workqueue_unfinished_work_seconds{",
                        "workqueue_queue_duration_seconds_bucket{",
                        "workqueue_work_duration_seconds_bucket{",
                        "rest_client_requests_total{code=\"200\",host=",
                        "rest_client_request_duration_seconds_bucket{",
                        "leader_election_master_status{name=\"test\"}");
        assertThat(metrics.lines().filter(line -> line.startsWith("controller_runtime_reconcile_time_seconds_bucket")))
                .hasSize(41);
        Manager others = manager(options -> options.sharding("shards").listen("127.0.0.1", 0));
        FleetMonitor.install(others, FleetMonitor.Brake.DEFAULT);
        String every = metrics + get(others, "/metrics");
        Spawned recorder = spawn(
                Main.class,
                "record",
                "-n",
                cluster.namespace(),
                "--kubeconfig",
                kubeconfig(),
                "--state",
                directory.resolve("state"),
                "--sink",
                "stdout",
                "--listen",
                "127.0.0.1:0");
        recorder.awaitOutput("recording");
        String recorded;
        try (InputStream in = URI.create(recorder.err().replaceFirst("(?s).*listening on (\\S+).*", "$1/metrics"))
                .toURL()
                .openStream()) {
            recorded = new String(in.readAllBytes(), UTF_8);
        }
        String queries = Files.readString(MONITORING.resolve("dashboard.json"))
                + Files.readString(MONITORING.resolve("alerts.yaml"));
        assertThat(Pattern.compile("\\b[a-z]+(_[a-z]+)+\\b")
                        .matcher(queries)
                        .results()
                        .map(MatchResult::group)
                        .filter(name -> !Set.of("histogram_quantile", "label_values", "last_over_time")
                                .contains(name)))
                .isNotEmpty()
                .allSatisfy(name -> assertThat(every + recorded).containsPattern("(?m)^" + name + "[{ ]"));
        Path promtool = program("promtool");
        assertThat(new Spawned(List.of(
                                "sh",
                                "-c",
                                "\"$0\" check metrics <\"$1\"",
                                promtool,
                                Files.writeString(directory.resolve("metrics"), metrics)))
                        .output())
                .isEmpty();
        assertThat(new Spawned(List.of(promtool, "test", "rules", MONITORING.resolve("alerts-test.yaml"))).output())
                .contains("SUCCESS");
    }

    @Test
    void metricsGoToTheUsersRegistryAndLeaveWithTheManager() {
        var registry = new io.micrometer.core.instrument.simple.SimpleMeterRegistry();
        create("a");
        Manager manager = manager(options -> options.metrics(registry));
        Controller<ConfigMap> controller = manager.controller(ConfigMap.class)
                .owns(Secret.class)
                .reconcile((map, context) -> {
                    context.apply(new SecretBuilder()
                            .withNewMetadata()
                            .withName("s")
                            .endMetadata()
                            .build());
                    return Result.done();
                });
        cluster.awaitQuiescence(manager.start());
        controller.trigger(key("a"));
        await().until(() -> registry.get("watchkeeper.skipped.writes").counter().count() == 1);
        assertThat(registry.get("watchkeeper.reconcile.api.seconds").counter().count())
                .isPositive();
        assertThat(registry.get("watchkeeper.reconcile.triggers")
                        .tag("trigger", "external")
                        .counter()
                        .count())
                .isOne();
        manager.close();
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void logLinesCarryTheControllerTheObjectAndAnId() {
        create("a");
        spawn(Logging.class, kubeconfig(), cluster.namespace()).awaitOutput("configmap " + key("a") + " 16");
    }

    /** The simple logger of the other tests keeps no MDC, so this process has one that does. */
    public static final class Logging extends org.slf4j.simple.SimpleServiceProvider {
        private final org.slf4j.spi.MDCAdapter mdc = new org.slf4j.helpers.BasicMDCAdapter();

        @Override
        public org.slf4j.spi.MDCAdapter getMDCAdapter() {
            return mdc;
        }

        public static void main(String[] args) {
            System.setProperty("slf4j.provider", Logging.class.getName());
            Manager manager = Manager.builder()
                    .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                    .namespaces(Namespaces.of(args[1]))
                    .build();
            manager.controller(ConfigMap.class).reconcile((map, context) -> {
                System.out.println(MDC.get("controller") + " " + MDC.get("object") + " "
                        + MDC.get("reconcileId").length());
                return Result.done();
            });
            manager.run();
        }
    }

    @Test
    void theMiddlewareExampleSummarisesEachEngineAsItsCrdArrivesUnderItsDerivedRole() {
        Manager declared = manager();
        MiddlewareOperator.install(declared);
        Cluster least = Cluster.of(cluster.configWith(declared.rbacRules())).withStallTimeout(STALL);
        Manager manager = manager(options -> options.cluster(least));
        MiddlewareOperator.install(manager);
        cluster.awaitQuiescence(manager.start());
        Map<Engine, Map<String, ?>> specs = Map.of(
                Engine.POSTGRESQL,
                Map.of("instances", 3),
                Engine.ELASTICSEARCH,
                Map.of("nodeSets", List.of(Map.of("count", 1), Map.of("count", 2))));
        specs.forEach((engine, spec) -> {
            cluster.controlPlane()
                    .installCrd(Widget.crd(engine.kind().group(), engine.kind().name()));
            admin.applyStatus(
                    admin.create(untyped(engine.kind(), "db", spec)), Map.of("readyInstances", 2, "availableNodes", 2));
            assertThat(cluster.await(
                                    Middleware.class,
                                    engine.name().toLowerCase(Locale.ROOT) + "-db",
                                    summary -> new Middleware.Status(2).equals(summary.getStatus()))
                            .getSpec()
                            .nodes())
                    .isEqualTo(3);
        });
    }
}
