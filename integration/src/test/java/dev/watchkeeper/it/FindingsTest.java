package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Each finding, caused for real. */
class FindingsTest extends ClusterTest {
    private Manager operate(Cluster through, int objects, Reconciler<ConfigMap> reconciler) {
        IntStream.range(0, objects).forEach(i -> create("m" + i));
        Manager manager = manager(options -> options.cluster(through)
                .diagnoseAfter(Duration.ofSeconds(2))
                .shutdownTimeout(Duration.ofMillis(100))
                .listen("127.0.0.1", 0));
        manager.controller(ConfigMap.class).workers(2).reconcile(reconciler);
        return manager.start();
    }

    private static Finding found(Manager manager, String code) {
        Finding finding = await().until(
                        () -> manager.findings().stream()
                                .filter(each -> each.code().equals(code))
                                .findFirst(),
                        Optional::isPresent)
                .orElseThrow();
        assertThat(finding.remedy()).isNotBlank();
        return finding;
    }

    private Result fetchForever(ConfigMap map, Context<ConfigMap> context) {
        context.fetch(Secret.class, key("absent"));
        return Result.againAfter(Duration.ZERO);
    }

    @Test
    void saturatedWorkersAndAStuckReconcileWithItsStack() {
        Manager manager = operate(proxied(), 5, (map, context) -> waitsForTheDatabase());
        assertThat(found(manager, "workers-saturated").evidence()).contains("3 keys wait");
        Finding stuck = found(manager, "stuck-reconcile");
        assertThat(stuck.subject()).contains(cluster.namespace() + "/m");
        assertThat(stuck.evidence()).contains("waitsForTheDatabase");
    }

    private static Result waitsForTheDatabase() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
        return Result.done();
    }

    @Test
    void clientThrottlingWhichTheDoctorNames() {
        Manager manager = operate(proxied().withRateLimit(5, 5), 3, this::fetchForever);
        assertThat(found(manager, "client-throttling").evidence()).contains("limit of 5 a second");
        Spawned doctor = spawn(Main.class, "doctor", url(manager), "-o", "json");
        assertThat(doctor.exit()).isEqualTo(3);
        assertThat(doctor.json().get(0).findValuesAsString("code")).contains("client-throttling");
    }

    @Test
    void theDoctorTellsOfAFailureThatIsNoFindingYet() {
        create("a");
        Manager manager = manager(options -> options.listen("127.0.0.1", 0).diagnoseAfter(Duration.ofMinutes(5)));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            throw new TerminalException("no");
        });
        cluster.awaitQuiescence(manager.start());
        assertThat(spawn(Main.class, "doctor", url(manager)).output())
                .contains("No findings.", "configmap " + key("a") + ". Failing for");
    }

    @Test
    void serverThrottling() {
        proxy.inject(request -> request.isFor("secrets"), Fault.answer(429, "Too many requests"));
        assertThat(found(operate(proxied(), 3, this::fetchForever), "server-throttling")
                        .evidence())
                .contains("429");
    }

    @Test
    void serverLatency() {
        proxy.inject(request -> request.isFor("secrets"), Fault.delay(Duration.ofMillis(1100)));
        assertThat(found(operate(proxied(), 3, this::fetchForever), "server-latency")
                        .evidence())
                .contains("on average");
    }

    @Test
    void aHotLoopWithItsSource() {
        Manager manager = operate(proxied(), 1, (map, context) -> {
            context.patch(map, Map.of("data", Map.of("value", "ours")));
            return Result.done();
        });
        Manager rival = cluster.manager();
        rival.controller(ConfigMap.class).reconcile((map, context) -> {
            context.patch(map, Map.of("data", Map.of("value", "theirs")));
            Thread.sleep(10);
            return Result.done();
        });
        rival.start();
        assertThat(found(manager, "hot-loop").evidence()).contains("change ConfigMap " + key("m0"));
    }

    @Test
    void aFailingObjectAndAStuckFinalizer() {
        Manager manager = operate(proxied(), 1, (map, context) -> {
            throw new IOException("no route to the database");
        });
        manager.controller(Widget.class)
                .finalizer("example.com/f", (widget, context) -> {
                    throw new IOException("bucket not empty");
                })
                .reconcile((widget, context) -> {
                    context.delete(widget);
                    return Result.againAfter(Duration.ZERO);
                });
        admin.create(Widget.of("w", 1));
        assertThat(found(manager, "failing-object").evidence()).contains("no route to the database");
        assertThat(found(manager, "stuck-finalizer").evidence()).contains("bucket not empty");
    }

    @Test
    void aForbiddenWatchAStaleOneAndASlowHandler() {
        Manager manager = operate(
                Cluster.of(proxy.route(cluster.configWith(
                                List.of(rule("", "configmaps", "list", "watch"), rule("", "secrets", "list")))))
                        .withStallTimeout(STALL),
                1,
                (map, context) -> Result.done());
        manager.informer(Secret.class).subscribe(change -> {});
        manager.informer(ConfigMap.class)
                .subscribe(Delivery.coalesced().named("audit"), change -> waitsForTheDatabase());
        await().untilAsserted(() ->
                assertThat(found(manager, "forbidden-watch").evidence()).contains("cannot watch resource \"secrets\""));
        assertThat(found(manager, "slow-handler").subject()).startsWith("audit");
        proxy.inject(request -> request.isFor("configmaps"), Fault.stallBody());
        await().untilAsserted(() ->
                assertThat(found(manager, "stale-watch").evidence()).contains("stalled"));
    }

    @Test
    void aHealthyBusyOperatorHasNoneEvenThroughAReconnect() throws Exception {
        var reconciles = new AtomicInteger();
        Manager manager =
                manager(options -> options.diagnoseAfter(Duration.ofSeconds(5)).listen("127.0.0.1", 0));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            reconciles.incrementAndGet();
            context.patch(map, Map.of("data", map.getMetadata().getLabels()));
            return Result.done();
        });
        List<ConfigMap> maps =
                IntStream.range(0, 40).mapToObj(i -> create("m" + i)).toList();
        cluster.awaitQuiescence(manager.start());
        proxy.cut(WATCH);
        var writes = new AtomicInteger();
        await().during(Duration.ofSeconds(7))
                .until(() -> label(maps.get(writes.incrementAndGet() % 40), "n", "v" + writes) != null
                        && manager.findings().isEmpty()
                        && get(manager, "/readyz").startsWith("200"));
        assertThat(reconciles.get()).isGreaterThan(maps.size());
        assertThat(spawn(Main.class, "doctor", url(manager)).output()).isEqualTo("No findings.\n");
    }
}
