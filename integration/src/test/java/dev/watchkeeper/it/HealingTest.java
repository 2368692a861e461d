package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.rbac.RoleBindingBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HealingTest extends ClusterTest {
    @ParameterizedTest
    @CsvSource({"true,true", "true,false", "false,true", "false,false"})
    void aStallIsNoticedAndRetriedOnAFreshConnection(boolean inWatch, boolean midStream) {
        create("a");
        Predicate<FaultProxy.Request> target = inWatch ? WATCH : LIST;
        proxy.inject(target, midStream ? Fault.stallBody() : Fault.stall(), 1);
        Informer<ConfigMap> informer = informer(maps());
        Heard<ConfigMap> heard = listen(informer);
        await().until(() -> proxy.count(target) == 1);
        FaultProxy.Request stalled =
                proxy.requests().stream().filter(target).findFirst().orElseThrow();
        try (FaultProxy.Rule unused =
                proxy.inject(request -> request.connection() != stalled.connection(), Fault.holdBody())) {
            await().until(() -> informer.problem().orElse("").contains("stalled"));
        }
        heard.expect("Added a", "Synced");
        create("b");
        heard.expect("Added b");
        await().until(() -> informer.problem().isEmpty());
        assertThat(proxy.requests().stream()
                        .filter(request -> request.connection() == stalled.connection())
                        .reduce((a, b) -> b))
                .containsSame(stalled);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"500|oops", "502|<html>", "429|later", "200|<html>", "200|''", "403|{\"message\":\"forbidden\"}"})
    void aWatchThatKeepsFailingIsUnhealthyUntilItResumesWithoutAGap(int status, String body) {
        Informer<ConfigMap> informer = informer(maps());
        Heard<ConfigMap> heard = listen(informer);
        heard.expect("Synced");
        try (FaultProxy.Rule rule = proxy.inject(WATCH, Fault.answer(status, body))) {
            proxy.cut(WATCH);
            await().until(() -> rule.hits() > 1 && informer.problem().isPresent());
            admin.delete(create("brief"));
            assertThat(rule.hits()).isLessThan(10);
        }
        heard.expect("Added brief", "Deleted brief");
        await().until(() -> informer.problem().isEmpty());
    }

    @Test
    void historyThatTheServerKeepsFailingOnIsGivenUpForARelist() {
        ConfigMap map = create("a");
        Heard<ConfigMap> heard = listen(informer(maps()));
        heard.expect("Added a", "Synced");
        FaultProxy.Rule broken = proxy.inject(
                WATCH,
                Fault.answer(
                        200,
                        "{\"type\":\"ERROR\",\"object\":{\"code\":500,\"message\":\"etcd event received with PrevKv=nil\"}}"),
                3);
        await().until(() -> {
            proxy.cut(WATCH);
            return broken.hits() > 0;
        });
        admin.delete(map);
        await().untilAsserted(() -> assertThat(heard.lines())
                .hasSize(2)
                .startsWith("Gap")
                .last()
                .asString()
                .startsWith("Deleted a"));
    }

    @Test
    void retryAfterIsHonoured() {
        List<Long> times = new CopyOnWriteArrayList<>();
        proxy.inject(
                request -> request.isList() && times.add(System.nanoTime()),
                Fault.answer(429, "later", Map.of("Retry-After", "2")),
                2);
        listen(informer(maps()));
        await().until(() -> times.size() == 2);
        assertThat(Duration.ofNanos(times.get(1) - times.get(0))).isGreaterThanOrEqualTo(Duration.ofSeconds(2));
    }

    @Test
    void aServerThatCannotStreamIsAskedOnlyOnce() {
        Predicate<FaultProxy.Request> streaming = request -> request.uri().contains("sendInitialEvents");
        proxy.inject(streaming, Fault.answer(422, "{\"reason\":\"Invalid\"}"));
        Heard<ConfigMap> heard = listen(informer(maps().withStreamingLists()));
        heard.expect("Synced");
        inAGap(() -> create("a"));
        heard.expect("Gap", "Added a?");
        assertThat(proxy.count(streaming)).isOne();
    }

    @Test
    void anObjectPastTheLimitIsAClearProblem() {
        proxy.inject(LIST, Fault.answer(200, "{\"items\":[{\"data\":\"" + "x".repeat(17 << 20) + "\"}]}"), 1);
        proxy.inject(LIST, Fault.stall());
        Informer<ConfigMap> informer = informer(maps());
        await().until(() -> informer.problem().orElse("").contains("larger than the limit of 16 MiB"));
    }

    @Test
    void threeHundredInformersOnABorrowedClientStarveNoRequest() throws Exception {
        Manager manager = cluster.closing(
                        cluster.builder().cluster(Cluster.of(cluster.client())).build())
                .start();
        List<Heard<ConfigMap>> all = IntStream.range(0, 300)
                .mapToObj(i -> listen(manager.informer(maps().withLabels("other!=v" + i))))
                .toList();
        all.forEach(heard -> heard.expect("Synced"));
        manager.client().create(map("a", ""));
        assertThat(cluster.client().configMaps().withName("a").get()).isNotNull();
        all.forEach(heard -> heard.expect("Added a"));
    }

    @Test
    void aMisfitIsNamedStopsNothingAndIsPickedUpOnceMended() throws Exception {
        GenericKubernetesResource odd = admin.create(untyped(Kind.of(Widget.class), "odd", Map.of("size", "large")));
        admin.create(Widget.of("fine", 1));
        Set<String> reconciled = ConcurrentHashMap.newKeySet();
        Manager manager = manager(options -> options.listen("127.0.0.1", 0));
        manager.controller(Widget.class)
                .onDeleted(widget -> reconciled.add("deleted"))
                .reconcile((widget, context) -> {
                    reconciled.add(widget.getMetadata().getName());
                    return Result.done();
                });
        manager.start();
        await().untilAsserted(() ->
                assertThat(get(manager, "/readyz")).startsWith("200").contains("/odd does not fit", ".spec.size"));
        admin.patch(odd, Map.of("spec", Map.of("size", 2)));
        await().untilAsserted(() -> assertThat(reconciled).containsExactlyInAnyOrder("fine", "odd"));
        assertThat(get(manager, "/readyz")).doesNotContain("odd");
    }

    @Test
    void aMissingCrdHoldsUpOnlyItsOwnControllerWhichSurvivesItsRemovalAndReturn() {
        Kind<GenericKubernetesResource> kind = Kind.of(newGroup() + "/v1", "Gadget");
        Set<String> reconciled = ConcurrentHashMap.newKeySet();
        Manager manager = manager(options -> options.cluster(proxied().withStallTimeout(STALL)));
        manager.controller(Watch.of(kind)).reconcile((gadget, context) -> {
            reconciled.add(gadget.getMetadata().getName());
            return Result.done();
        });
        manager.controller(ConfigMap.class).reads(Watch.of(kind).optional()).reconcile((map, context) -> {
            reconciled.add("map saw " + context.cache(kind).list().size());
            return Result.done();
        });
        create("a");
        manager.start();
        await().until(() -> reconciled.contains("map saw 0"));
        for (String name : List.of("first", "second")) {
            await().until(() -> manager.problems().toString().contains("does not serve " + kind));
            CustomResourceDefinition crd = Widget.crd(kind.group(), "Gadget");
            cluster.controlPlane().installCrd(crd);
            cluster.client().resource(untyped(kind, name, Map.of())).create();
            await().until(() -> reconciled.contains(name) && manager.problems().isEmpty());
            cluster.client().resource(crd).withTimeout(1, TimeUnit.MINUTES).delete();
        }
    }

    @Test
    void aForbiddenNamespaceNamesThePermissionAndStartsWhenItIsGranted() {
        String other = cluster.newNamespace();
        Set<String> reconciled = ConcurrentHashMap.newKeySet();
        Consumer<String> grant = namespace -> admin.create(new RoleBindingBuilder()
                .withNewMetadata()
                .withName("jane")
                .withNamespace(namespace)
                .endMetadata()
                .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", "cluster-admin")
                .addNewSubject()
                .withKind("User")
                .withName("jane")
                .endSubject()
                .build());
        grant.accept(cluster.namespace());
        create("here");
        admin.create(map("there", "")
                .edit()
                .editMetadata()
                .withNamespace(other)
                .endMetadata()
                .build());
        Manager manager = manager(options -> options.cluster(
                        Cluster.of(cluster.controlPlane().config("jane")).withStallTimeout(STALL))
                .namespaces(Namespaces.of(cluster.namespace(), other)));
        manager.controller(ConfigMap.class).owns(Secret.class).reconcile((map, context) -> {
            reconciled.add(map.getMetadata().getName() + context.related(Secret.class));
            return Result.done();
        });
        manager.start();
        await().until(() -> reconciled.equals(Set.of("here[]"))
                && manager.problems().toString().contains("cannot list resource \"configmaps\""));
        grant.accept(other);
        await().until(() -> reconciled.contains("there[]") && manager.problems().isEmpty());
    }
}
