package dev.watchkeeper.it;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Filters;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ControllerTest extends ClusterTest {
    private final Queue<String> runs = new ConcurrentLinkedQueue<>();

    @Test
    void aReadNeverTakesAPartialCacheForTheWhole() {
        create("m");
        admin.create(Widget.of("w", 1));
        Watch<Secret> some = Watch.of(Secret.class).withLabels("a=b");
        var seen = new CompletableFuture<List<Object>>();
        Manager manager = manager();
        manager.controller(Widget.class)
                .reads(Watch.of(ConfigMap.class).metadataOnly())
                .reads(ConfigMap.class)
                .reads(some)
                .reads(Watch.of(Secret.class).metadataOnly())
                .reconcile((widget, context) -> {
                    seen.complete(List.of(
                            context.get(ConfigMap.class, "m").orElseThrow().getData(),
                            context.cache(some).list(),
                            catchThrowable(() -> context.cache(Secret.class))
                                    .getMessage()
                                    .contains("name one with context.cache(watch)")));
                    return Result.done();
                });
        manager.start();
        assertThat(seen).succeedsWithin(MINUTE).isEqualTo(List.of(Map.of("value", "first"), List.of(), true));
    }

    @Test
    void notYetIsRefusedOutsideACleanupEvenWhileTheObjectIsBeingDeleted() {
        Widget widget = Widget.of("w", 1);
        widget.addFinalizer("example.com/other");
        admin.delete(admin.create(widget));
        var refusal = new CompletableFuture<Throwable>();
        Manager manager = manager();
        manager.controller(Widget.class).reconcile((each, context) -> {
            refusal.complete(catchThrowable(() -> context.notYet(MINUTE)));
            return Result.done();
        });
        manager.start();
        assertThat(refusal.orTimeout(60, SECONDS).join()).hasMessageContaining("notYet is for cleanups");
    }

    @Test
    void theDerivedRulesCoverShardsAndAStoresCluster(@TempDir Path directory) {
        SqlStore store = cluster.closing(Stores.sqlite(directory));
        assertThat(manager(options -> options.sharding("ours").store(store)).rbacRules())
                .extracting(rule -> rule.getResources() + "" + rule.getResourceNames() + rule.getVerbs())
                .containsExactly("[namespaces][kube-system][get]", "[leases][][create, delete, get, list, update]");
    }

    @Test
    void theDerivedRulesCoverLabelledNamespacesAndOnlyTheElectionsOwnLease() {
        Manager manager = manager(
                options -> options.namespaces(Namespaces.labelled("team=a")).leaderElection("ours"));
        manager.informer(Secret.class);
        assertThat(manager.rbacRules())
                .extracting(rule -> rule.getResources() + "" + rule.getResourceNames() + rule.getVerbs())
                .containsExactly(
                        "[namespaces][][list, watch]",
                        "[secrets][][list, watch]",
                        "[leases][][create]",
                        "[leases][ours][get, update]");
        assertThat(proxy.requests()).isEmpty();
    }

    @Test
    void aMovedLabelReconcilesBothOwners() {
        admin.create(Widget.of("a", 1));
        admin.create(Widget.of("b", 1));
        Manager manager = manager();
        manager.controller(Widget.class)
                .watches(ConfigMap.class, Mapper.byLabel("widget"), Duration.ofMillis(50))
                .reconcile((widget, context) -> {
                    context.applyStatus(
                            Map.of("maps", context.related(ConfigMap.class).size()));
                    return Result.done();
                });
        manager.start();
        ConfigMap map = label(create("m"), "widget", "a");
        awaitStatus("a", "maps", 1);
        label(map, "widget", "b");
        awaitStatus("a", "maps", 0);
        awaitStatus("b", "maps", 1);
    }

    @Test
    void referencesAndFunctionsMapBothWaysAndSourcesComeAndGo() {
        Source<Widget, ConfigMap> referenced = Source.of(
                maps(),
                Mapper.byReference((Widget widget) -> List.of(widget.getSpec().config())));
        Source<Widget, ConfigMap> prefixed = Source.of(
                maps().withLabels("side=in"),
                Mapper.of((Snapshot<ConfigMap> map) -> List.of(key(map.name().substring(0, 1)))));
        Manager manager = manager().start();
        Controller<Widget> controller = manager.controller(Widget.class)
                .watches(referenced)
                .reconcile((widget, context) -> {
                    context.applyStatus(Map.of(
                            "seen",
                            context.related(referenced).size() * 10
                                    + context.related(prefixed).size()));
                    return Result.done();
                });
        controller.watch(prefixed);
        admin.create(untyped(Kind.of(Widget.class), "w", Map.of("config", "settings")));
        awaitStatus("w", "seen", 0);
        create("settings");
        awaitStatus("w", "seen", 10);
        create("w-child");
        awaitStatus("w", "seen", 11);
        controller.unwatch(prefixed);
        await().until(() ->
                manager.metrics().find("watchkeeper.informer.objects").gauges().size() == 2);
        controller.close();
        await().until(() ->
                manager.metrics().find("watchkeeper.informer.objects").gauges().isEmpty());
    }

    @Test
    void eachRunKnowsWhyItRunsAndFiltersSkipTheRest() {
        Widget widget = admin.create(Widget.of("w", 1));
        var outside = new AtomicReference<Map<Key, Integer>>(Map.of());
        Manager manager = manager();
        Controller<Widget> controller = manager.controller(Widget.class)
                .filter(Filters.generationChanged())
                .polls("dns", Duration.ofMillis(20), outside::get)
                .reconcile((each, context) -> {
                    runs.add((context.triggers().get(0).type() + " "
                                    + context.triggers().get(0).source())
                            .strip());
                    if (runs.size() == 1) {
                        throw new AssertionError("even an Error is retried");
                    }
                    return runs.size() == 2 ? Result.againAfter(Duration.ofMillis(10)) : Result.done();
                });
        manager.start();
        awaitRuns(3);
        label(widget, "ignored", "yes");
        cluster.awaitQuiescence(manager);
        admin.patch(widget, Map.of("spec", Map.of("size", 2)));
        awaitRuns(4);
        controller.trigger(key("w"));
        awaitRuns(5);
        outside.set(Map.of(key("w"), 1));
        // One run for the polled change, and one that confirms what it left.
        awaitRuns(7);
        assertThat(runs)
                .containsExactly(
                        "START", "RETRY", "SCHEDULED", "CHANGE Widget", "EXTERNAL", "EXTERNAL dns", "EXTERNAL dns");
    }

    @Test
    void noReconcileStartsBeforeEveryCacheIsSynced() {
        admin.create(Widget.of("w", 1));
        create("m");
        FaultProxy.Rule held = proxy.inject(request -> request.isFor("configmaps"), Fault.holdBody());
        Manager manager = manager();
        manager.controller(Widget.class).reads(ConfigMap.class).reconcile((widget, context) -> {
            runs.add("saw " + context.get(ConfigMap.class, "m").isPresent());
            return Result.done();
        });
        manager.start();
        await().until(() ->
                manager.metrics().get("workqueue.adds").functionCounter().count() > 0 && held.hits() > 0);
        held.close();
        cluster.awaitQuiescence(manager);
        assertThat(runs).containsExactly("saw true");
    }

    @Test
    void aTerminalErrorIsNotRetriedAndARepeatedOneIsCountedInAnEvent() {
        admin.create(Widget.of("terminal", 1));
        admin.create(Widget.of("failing", 2));
        Manager manager = manager();
        manager.controller(Widget.class).reconcile((widget, context) -> {
            runs.add(widget.getMetadata().getName());
            if (widget.getSpec().size() == 1) {
                throw new TerminalException("cannot ever work");
            }
            context.cache(Secret.class);
            return Result.done();
        });
        manager.start();
        await().untilAsserted(
                        () -> assertThat(cluster.client().v1().events().list().getItems())
                                .hasSize(2)
                                .anyMatch(event -> event.getCount() >= 3
                                        && event.getReason().equals("ReconcileFailed")
                                        && event.getMessage().contains("context.fetch")));
        assertThat(runs).containsOnlyOnce("terminal");
        assertThat(proxy.count(request -> request.isFor("secrets"))).isZero();
        assertThat(new Spawned(List.of(
                                required(cluster.controlPlane().kubectl(), "kubectl"),
                                "--kubeconfig",
                                kubeconfig(),
                                "--cache-dir=target/kubectl",
                                "-n",
                                cluster.namespace(),
                                "describe",
                                "widgets.test.watchkeeper.dev",
                                "terminal"))
                        .output())
                .contains("cannot ever work");
    }

    @Test
    void eventsAreRateLimitedPerObject() {
        admin.create(Widget.of("w", 1));
        Manager manager = manager();
        manager.controller(Widget.class).reconcile((widget, context) -> {
            IntStream.range(0, 100).forEach(i -> context.event("Noisy", "number " + i));
            context.warning("Last", "a warning has its own budget");
            return Result.done();
        });
        manager.start();
        await().until(() -> cluster.client().v1().events().list().getItems().stream()
                .anyMatch(event -> event.getReason().equals("Last")));
        assertThat(cluster.client().v1().events().list().getItems()).hasSize(26);
    }

    @Test
    void aTimeoutInterruptsButTheKeyStaysLockedUntilTheWorkerHasLeft() {
        admin.create(Widget.of("w", 1));
        var leave = new CompletableFuture<Boolean>();
        Manager manager = manager();
        // These take all the platform threads.
        manager.controller(Secret.class).workers(32).reconcile((secret, context) -> Result.done());
        Controller<Widget> controller = manager.controller(Widget.class)
                .timeout(Duration.ofSeconds(1))
                .reconcile((widget, context) -> {
                    if (runs.isEmpty()) {
                        assertThatThrownBy(() -> Thread.sleep(Long.MAX_VALUE)).isInstanceOf(InterruptedException.class);
                        runs.add("interrupted");
                        leave.join();
                        assertThatThrownBy(() -> context.create(map("late", "")))
                                .hasMessageContaining("timed out");
                        runs.add("left");
                    } else {
                        runs.add("again, virtual: "
                                + Thread.currentThread().toString().startsWith("Virtual"));
                    }
                    return Result.done();
                });
        manager.start();
        awaitRuns(1);
        controller.trigger(key("w"));
        await().during(Duration.ofMillis(300)).until(() -> runs.size() == 1);
        leave.complete(true);
        awaitRuns(3);
        assertThat(runs)
                .startsWith(
                        "interrupted",
                        "left",
                        "again, virtual: " + (Runtime.version().feature() >= 21));
        assertThat(manager.metrics()
                        .get("controller.runtime.reconcile.timeouts")
                        .tag("controller", controller.name())
                        .counter()
                        .count())
                .isPositive();
    }

    @Test
    void conflictingOptionsAreRefusedByName() {
        Manager manager = manager(options -> options.sharding("shards"));
        manager.controller(Widget.class).reconcile((widget, context) -> Result.done());
        assertThatThrownBy(() -> manager.controller(Widget.class).reconcile((widget, context) -> Result.done()))
                .hasMessageContaining("already a controller named 'widget'");
        assertThatThrownBy(() -> manager.controller(Secret.class)
                        .onDeleted(secret -> {})
                        .reconcile((secret, context) -> Result.done()))
                .hasMessageContaining("PostgreSQL");
        assertThatThrownBy(() -> Manager.builder().sharding("a").leaderElection("b"))
                .hasMessageContaining("already has a");
    }

    private void awaitRuns(int count) {
        await().until(() -> runs.size() >= count);
    }

    private void awaitStatus(String name, String field, Object value) {
        cluster.await(
                Widget.class,
                name,
                widget -> widget.getStatus() != null
                        && value.equals(widget.getStatus().get(field)));
    }
}
