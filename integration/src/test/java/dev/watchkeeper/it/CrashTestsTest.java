package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.examples.middleware.Engine;
import dev.watchkeeper.examples.middleware.MiddlewareOperator;
import dev.watchkeeper.examples.zservice.DnsRegistry;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.examples.zservice.ZServiceOperator;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.fleet.FleetMonitor;
import dev.watchkeeper.fleet.Workload;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.CrashTest;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.rbac.ClusterRole;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBuilder;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CrashTestsTest extends ClusterTest {
    @Test
    void findsACrashBetweenTwoWrites() {
        CrashTest test = CrashTest.of(
                        cluster,
                        (manager, run) -> manager.controller(Widget.class)
                                .owns(ConfigMap.class)
                                .reconcile((widget, context) -> {
                                    if (context.get(ConfigMap.class, "first").isEmpty()) {
                                        context.create(map("first", ""));
                                        context.create(map("second", ""));
                                    }
                                    return Result.done();
                                }))
                .step(run -> run.client().create(Widget.of("w", 1)));
        assertThatThrownBy(test::run)
                .hasMessageContainingAll("a crash following write 1, POST", "- ConfigMap second /metadata/name");
    }

    @Test
    void findsADecisionMadeOnAStaleView() {
        CrashTest test = CrashTest.of(
                        cluster,
                        (manager, run) -> manager.controller(Widget.class)
                                .reads(ConfigMap.class)
                                .reconcile((widget, context) -> {
                                    if (widget.getStatus() == null) {
                                        context.applyStatus(Map.of(
                                                "configured",
                                                context.get(ConfigMap.class, "settings")
                                                        .isPresent()));
                                    }
                                    return Result.done();
                                }))
                .step(run -> {
                    run.client().create(map("settings", ""));
                    // Time for a watch that is not delayed to show it, which is what this controller wrongly relies on.
                    Thread.sleep(1500);
                    run.client().create(Widget.of("w", 1));
                });
        assertThatThrownBy(test::run)
                .hasMessageContainingAll(
                        "delaying the watch of configmaps during step 1", "+ Widget w /status/configured = false");
    }

    @Test
    void refusesToVouchForAControllerThatWritesOutsideTheNamespace() {
        CrashTest test = CrashTest.of(
                        cluster,
                        (manager, run) -> manager.controller(Widget.class).reconcile((widget, context) -> {
                            ConfigMap elsewhere = map("elsewhere", "");
                            elsewhere.getMetadata().setNamespace(cluster.namespace());
                            context.unowned().apply(elsewhere);
                            return Result.done();
                        }))
                .step(run -> run.client().create(Widget.of("w", 1)));
        assertThatThrownBy(test::run).hasMessageContainingAll("wrote outside it", "/configmaps/elsewhere");
    }

    @Test
    void findsARelianceOnSeeingEveryState() {
        CrashTest test = CrashTest.of(
                        cluster,
                        (manager, run) -> manager.controller(Widget.class).reconcile((widget, context) -> {
                            if (widget.getSpec().size() == 0) {
                                context.apply(map("wiped", ""));
                            }
                            return Result.done();
                        }))
                .step(run -> run.client().create(Widget.of("w", 0)))
                .step(run -> run.client().apply(Widget.of("w", 1)));
        assertThatThrownBy(test::run)
                .hasMessageContainingAll("missing the events of steps 1 to 2", "- ConfigMap wiped");
    }

    @Test
    void theZServiceOperatorPasses() {
        assertThat(CrashTest.of(
                                cluster,
                                (manager, run) -> ZServiceOperator.install(manager, new DnsRegistry(run.directory())))
                        .step(run -> run.client()
                                .create(ZService.of(run.namespace(), "old", new ZService.Spec("app:1", 1, 80))))
                        .step(run -> {
                            run.client()
                                    .delete(run.client()
                                            .fetch(ZService.class, new Key(run.namespace(), "old"))
                                            .orElseThrow());
                            run.client().create(ZService.of(run.namespace(), "new", new ZService.Spec("app:2", 2, 80)));
                        })
                        .run())
                .isGreaterThan(15);
    }

    @Test
    void theMiddlewareOperatorPasses() {
        CustomResourceDefinition crd =
                Widget.crd(Engine.MYSQL.kind().group(), Engine.MYSQL.kind().name());
        crd.getSpec().getVersions().get(0).setName("v1alpha1");
        cluster.controlPlane().installCrd(crd);
        assertThat(CrashTest.of(cluster, (manager, run) -> MiddlewareOperator.install(manager))
                        .step(run -> run.client().create(untyped(Engine.MYSQL.kind(), "db", Map.of("replicas", 3))))
                        .run())
                .isGreaterThan(3);
    }

    /** How often the host was seen down depends, rightly, on what the monitor got to see. */
    @Test
    void theFleetMonitorPasses() {
        assertThat(CrashTest.of(cluster, (manager, run) -> FleetMonitor.install(manager, FleetMonitor.Brake.DEFAULT))
                        .ignoring("/status/downs")
                        .step(run -> {
                            var fleet = new Fleet(run.client(), run.namespace());
                            fleet.add("h");
                            fleet.bind("h", Duration.ZERO, "up");
                            var workload = new Workload();
                            workload.getMetadata().setName("w");
                            workload.setSpec(new Workload.Spec("h", null));
                            run.client()
                                    .applyStatus(
                                            run.client().create(workload), Map.of("running", true, "healthy", true));
                        })
                        .step(run -> new Fleet(run.client(), run.namespace()).bind("h", Duration.ofSeconds(-1), null))
                        .run())
                .isGreaterThan(9);
    }

    @Test
    void findsAFaultInTheChildOfAClusterScopedOwner() {
        CrashTest test = CrashTest.of(
                        cluster,
                        (manager, run) -> manager.controller(
                                        Watch.of(ClusterRole.class).withLabels("run=" + run.namespace()))
                                .reconcile((owner, context) -> {
                                    if (context.fetch(ClusterRole.class, new Key("", run.namespace() + "-first"))
                                            .isEmpty()) {
                                        context.apply(role(run.namespace() + "-first", Map.of()));
                                        context.apply(role(run.namespace() + "-second", Map.of()));
                                    }
                                    return Result.done();
                                }))
                .step(run -> run.client().apply(role(run.namespace(), Map.of("run", run.namespace()))));
        assertThatThrownBy(test::run)
                .hasMessageContainingAll("a crash following write 1", "- ClusterRole <namespace>-second");
    }

    private static ClusterRole role(String name, Map<String, String> labels) {
        return new ClusterRoleBuilder()
                .withNewMetadata()
                .withName(name)
                .withLabels(labels)
                .endMetadata()
                .build();
    }
}
