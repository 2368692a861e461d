package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

class WritesTest extends ClusterTest {
    private final AtomicInteger runs = new AtomicInteger();
    private Manager manager;
    private Controller<Widget> controller;

    private Widget operate(Reconciler<Widget> reconciler) {
        Widget widget = admin.create(Widget.of("w", 1));
        manager = manager();
        controller = manager.controller(Widget.class)
                .owns(ConfigMap.class)
                .owns(Service.class)
                .reconcile((each, context) -> {
                    try {
                        return reconciler.reconcile(each, context);
                    } finally {
                        runs.incrementAndGet();
                    }
                });
        manager.start();
        await().until(() -> runs.get() > 0);
        return widget;
    }

    private void runAgain() {
        int before = runs.get();
        controller.trigger(key("w"));
        await().until(() -> runs.get() > before);
    }

    private static Result createOneChild(Widget widget, Context<Widget> context) {
        if (context.related(ConfigMap.class).isEmpty()) {
            context.create(new ConfigMapBuilder()
                    .withNewMetadata()
                    .withGenerateName("child-")
                    .endMetadata()
                    .build());
        }
        return Result.done();
    }

    @Test
    void aGeneratedChildIsCreatedOnceThoughTheWatchIsHeldBack() {
        proxy.inject(WATCH, Fault.holdBody());
        operate(WritesTest::createOneChild);
        runAgain();
        runAgain();
        assertThat(cluster.client().configMaps().list().getItems()).hasSize(1);
    }

    @Test
    void aChildThatCameAndWentInAGapIsMadeAgain() {
        Predicate<FaultProxy.Request> children = WATCH.and(request -> request.isFor("configmaps"));
        FaultProxy.Rule stalled = proxy.inject(children, Fault.stall(), 1);
        operate(WritesTest::createOneChild);
        admin.delete(cluster.client().configMaps().list().getItems().get(0));
        await().until(() -> stalled.hits() == 1);
        proxy.inject(children, Fault.answer(200, EXPIRED), 1);
        proxy.cut(children);
        await().until(() -> cluster.client().configMaps().list().getItems().size() == 1);
    }

    @Test
    void aCreateWhoseAnswerIsLostIsNotRepeated() {
        FaultProxy.Rule held = proxy.inject(WATCH, Fault.holdBody());
        proxy.inject(WRITE, Fault.loseAnswer(), 1);
        operate(WritesTest::createOneChild);
        await().until(() ->
                proxy.count(request -> !request.isWrite() && request.path().contains("/configmaps/child-")) > 0);
        held.close();
        await().until(() -> runs.get() > 1);
        cluster.awaitQuiescence(manager);
        assertThat(cluster.client().configMaps().list().getItems()).hasSize(1);
        assertThat(proxy.count(WRITE)).isOne();
        assertThat(proxy.count(LIST.and(request -> request.isFor("configmaps"))))
                .as("one read settled it")
                .isOne();
    }

    @Test
    void getsListsAndIndexesShowOurWritesAndDeletesAtOnce() throws Exception {
        ConfigMap old = create("old");
        proxy.inject(WATCH, Fault.holdBody());
        Manager own = manager().start();
        Informer<ConfigMap> cache = own.informer(maps().withLabels("side=in"));
        Index<ConfigMap> byValue = object -> object.decode().getData().values();
        cache.addIndex(byValue);
        assertThat(cache.awaitSync(MINUTE)).isTrue();
        ConfigMap fresh = own.client().create(map("fresh", "second"));
        own.client().delete(old);
        assertThat(cache.list()).extracting(Snapshot::name).containsExactly("fresh");
        assertThat(cache.list(byValue, "second")).hasSize(1);
        assertThat(cache.get(key("old"))).isEmpty();
        own.client().patch(fresh, Map.of("metadata", Map.of("labels", Map.of("side", "out"))));
        assertThat(cache.list()).isEmpty();
    }

    @Test
    void theEchoOfAWriteIsNotPackedAgain() throws Exception {
        FaultProxy.Rule held = proxy.inject(WATCH, Fault.holdBody());
        Manager own = manager().start();
        Informer<ConfigMap> cache = own.informer(maps().withLabels("side=in"));
        Heard<ConfigMap> heard = listen(cache);
        heard.expect("Synced");
        own.client().create(map("ours", "first"));
        Snapshot<ConfigMap> written = cache.list().get(0);

        held.close();
        heard.expect("Added ours");
        assertThat(cache.list().get(0)).isSameAs(written);
        label(written.decode(), "by", "another");
        heard.expect("Updated ours");
        assertThat(cache.list().get(0).labels()).containsEntry("by", "another");
    }

    @Test
    void aTransformThatFailedOnTheAnswerRunsAgainOnTheEcho() throws Exception {
        FaultProxy.Rule held = proxy.inject(WATCH, Fault.holdBody());
        var runs = new AtomicInteger();
        Manager own = manager().start();
        Informer<ConfigMap> cache = own.informer(maps().transformed(map -> {
            if (runs.incrementAndGet() == 1) {
                throw new IllegalStateException("only once");
            }
            return map;
        }));
        Heard<ConfigMap> heard = listen(cache);
        heard.expect("Synced");
        own.client().create(map("ours", "first"));
        await().until(() -> cache.list().size() == 1 && runs.get() == 1);

        held.close();
        heard.expect("Added ours");
        assertThat(cache.list().get(0).decode().getData()).containsValue("first");
    }

    @Test
    void anApplyIsSkippedInAnyOrderOfMembersButNotWhenOnlyItsOwnerDiffers() {
        operate((each, context) -> {
            List<String> names = runs.get() == 0 ? List.of("a", "b") : List.of("b", "a");
            ConfigMap desired = map("child", "same");
            names.forEach(name -> desired.getData().put(name, name));
            (runs.get() < 2 ? context : context.unowned()).apply(desired);
            return Result.done();
        });
        runAgain();
        assertThat(proxy.count(WRITE)).isOne();

        runAgain();
        assertThat(admin.fetch(ConfigMap.class, key("child"))
                        .orElseThrow()
                        .getMetadata()
                        .getOwnerReferences())
                .isEmpty();
    }

    @Test
    void aChildWhoseStatusAloneIsWrittenIsKeptWhetherOrNotThatIsSkipped() {
        operate((each, context) -> {
            Service child = context.get(Service.class, "s")
                    .orElseGet(() -> context.create(new ServiceBuilder()
                            .withNewMetadata()
                            .withName("s")
                            .endMetadata()
                            .withNewSpec()
                            .addNewPort()
                            .withPort(80)
                            .endPort()
                            .endSpec()
                            .build()));
            context.applyStatus(child, Map.of("loadBalancer", Map.of()));
            context.prune(Service.class);
            return Result.done();
        });
        runAgain();
        runAgain();
        assertThat(proxy.count(request -> request.method().equals("DELETE"))).isZero();
    }

    @Test
    void aConvergedOperatorWritesNothingYetRepairsDriftAndRemovesDroppedFields() {
        Widget widget = operate((each, context) -> {
            context.apply(new ServiceBuilder()
                    .withNewMetadata()
                    .withName("s")
                    .withLabels(each.getSpec().size() == 1 ? Map.of("first", "yes") : Map.of())
                    .endMetadata()
                    .withNewSpec()
                    .addNewPort()
                    .withPort(80)
                    .endPort()
                    .addToSelector("app", "w")
                    .endSpec()
                    .build());
            context.applyStatus(Map.of("size", each.getSpec().size()));
            return Result.done();
        });
        cluster.awaitQuiescence(manager);
        assertThat(runs).as("echoes do not trigger").hasValue(1);
        Service service = admin.fetch(Service.class, key("s")).orElseThrow();
        assertThat(service.getMetadata().getOwnerReferences())
                .singleElement()
                .matches(owner -> owner.getController()
                        && owner.getUid().equals(widget.getMetadata().getUid()));
        admin.applyStatus(
                service,
                Map.of("conditions", List.of(new Condition("2020-01-01T00:00:00Z", "", 1L, "Fine", "True", "Ready"))));
        await().until(() -> runs.get() == 2);
        runAgain();
        assertThat(proxy.count(WRITE)).isEqualTo(2);

        admin.patch(service, Map.of("spec", Map.of("selector", Map.of("app", "drifted"))));
        cluster.await(
                Service.class,
                "s",
                live -> live.getSpec().getSelector().get("app").equals("w"));
        admin.applyStatus(widget, Map.of("size", 99));
        cluster.await(Widget.class, "w", live -> live.getStatus().get("size").equals(1));
        admin.patch(widget, Map.of("spec", Map.of("size", 2)));
        cluster.await(Service.class, "s", live -> live.getMetadata().getLabels().isEmpty());
        admin.delete(service);
        cluster.await(
                Service.class,
                "s",
                live -> !live.getMetadata()
                        .getUid()
                        .equals(service.getMetadata().getUid()));
    }

    @Test
    void writingStatusOnEachFailureDoesNotDefeatBackoff() {
        Queue<Trigger> triggers = new ConcurrentLinkedQueue<>();
        operate((widget, context) -> {
            triggers.addAll(context.triggers());
            context.applyStatus(Map.of("attempt", runs.get()));
            throw new IOException("down");
        });
        await().until(() -> runs.get() > 6);
        assertThat(triggers).extracting(Trigger::type).containsOnly(Trigger.Type.START, Trigger.Type.RETRY);
    }

    @Test
    void aWriteThatChangesNothingDoesNotSwallowSomeoneElsesChange() {
        Queue<Integer> sizes = new ConcurrentLinkedQueue<>();
        operate((widget, context) -> {
            if (runs.get() == 0) {
                admin.patch(widget, Map.of("spec", Map.of("size", 2)));
            }
            context.patch(widget, Map.of("metadata", Map.of("labels", Map.of("side", "in"))));
            sizes.add(widget.getSpec().size());
            return Result.done();
        });
        await().untilAsserted(() -> assertThat(sizes).containsExactly(1, 2));
    }

    @Test
    void anUpdateKeepsUnknownFieldsAndRefusesStaleAndPartialCopies() throws Exception {
        Kind<GenericKubernetesResource> raw = Kind.of("test.watchkeeper.dev/v1", "Widget");
        admin.create(untyped(raw, "w", Map.of("size", 1, "colour", "red")));
        Widget widget = admin.fetch(Widget.class, key("w")).orElseThrow();
        widget.setSpec(new Widget.Spec(2, null));
        admin.update(widget);
        assertThat(admin.fetch(raw, key("w")).orElseThrow().<Object>get("spec"))
                .isEqualTo(Map.of("size", 2, "colour", "red"));
        assertThatThrownBy(() -> admin.update(widget))
                .isInstanceOfSatisfying(
                        ApiException.class, e -> assertThat(e.code()).isEqualTo(409));
        create("m");
        for (Watch<ConfigMap> partial : List.of(maps().metadataOnly(), maps().transformed(map -> map))) {
            Informer<ConfigMap> informer = informer(partial);
            assertThat(informer.awaitSync(MINUTE)).isTrue();
            assertThatThrownBy(() ->
                            admin.update(informer.list().get(0).decode().edit().build()))
                    .hasMessageContaining("transformed or metadata-only");
        }
    }

    @Test
    void aDeleteAPatchAndAStatusSpareASuccessorOfTheSameName() {
        Widget first = admin.create(Widget.of("w", 1));
        assertThat(admin.delete(first)).isTrue();
        assertThat(admin.fetch(Widget.class, key("w"))).isEmpty();
        Widget second = admin.create(Widget.of("w", 2));
        assertThat(admin.delete(first)).isFalse();
        assertThatThrownBy(() -> label(first, "a", "b")).isInstanceOf(ApiException.class);
        assertThatThrownBy(() -> admin.applyStatus(first, Map.of("a", 1))).isInstanceOf(ApiException.class);
        assertThat(admin.fetch(Widget.class, key("w"))
                        .orElseThrow()
                        .getMetadata()
                        .getResourceVersion())
                .isEqualTo(second.getMetadata().getResourceVersion());
    }

    @Test
    void applyAllOwnsSkipsAndKeepsFromPruningAsApplyDoes() {
        operate((each, context) -> {
            context.prune(ConfigMap.class);
            context.applyAll(List.of(map("a", "1"), map("b", "2")));
            return Result.done();
        });
        runAgain();
        assertThat(proxy.count(WRITE)).isEqualTo(2);
        assertThat(cluster.client().configMaps().list().getItems())
                .hasSize(2)
                .allMatch(map -> map.getMetadata().getOwnerReferences().size() == 1);
    }

    @Test
    void applyAllStopsAtTheFirstFailure() {
        assertThatThrownBy(() -> admin.applyAll(List.of(map("a", ""), map("Not_A_Name", ""), map("c", ""))))
                .isInstanceOf(ApiException.class)
                .hasMessageContaining("Not_A_Name");
        assertThat(cluster.client().configMaps().list().getItems())
                .extracting(map -> map.getMetadata().getName())
                .containsExactly("a");
    }

    @Test
    void childrenArePrunedOnlyAfterASuccessAndOnlyOurOwn() {
        create("stranger");
        Widget widget = operate((each, context) -> {
            context.prune(ConfigMap.class);
            if (each.getSpec().size() == 2) {
                throw new TerminalException("before applying anything");
            }
            context.apply(map("kept", ""));
            context.apply(map("size-" + each.getSpec().size(), ""));
            return Result.done();
        });
        admin.patch(widget, Map.of("spec", Map.of("size", 2)));
        await().until(() -> manager.metrics()
                        .get("controller.runtime.terminal.reconcile.errors")
                        .counter()
                        .count()
                > 0);
        assertThat(cluster.client().configMaps().list().getItems()).hasSize(3);
        admin.patch(widget, Map.of("spec", Map.of("size", 3)));
        cluster.awaitGone(ConfigMap.class, "size-1");
        assertThat(cluster.client().configMaps().list().getItems())
                .extracting(map -> map.getMetadata().getName())
                .containsExactly("kept", "size-3", "stranger");
    }
}
