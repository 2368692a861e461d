package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.rbac.RoleBindingBuilder;
import io.fabric8.kubernetes.client.Config;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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
        // The open watch ends by itself. A cut could strike one that is just opening, and take an error with it.
        await().until(() -> broken.hits() > 0);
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
    void oneServerErrorDoesNotEndStreaming() {
        Predicate<FaultProxy.Request> streaming = request -> request.uri().contains("sendInitialEvents");
        proxy.inject(streaming, Fault.answer(500, "{}"), 1);
        Heard<ConfigMap> heard = listen(informer(maps().withStreamingLists()));
        heard.expect("Synced");
        inAGap(() -> create("a"));
        heard.expect("Gap", "Added a?");
        assertThat(proxy.count(streaming)).isEqualTo(2);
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

    @ParameterizedTest
    @ValueSource(ints = {429, 503, 0, -1})
    void aPageThatFailsIsAskedForAgainAndTheListGoesOn(int fault) {
        IntStream.range(0, 505).parallel().forEach(i -> create("m" + i));
        Predicate<FaultProxy.Request> secondPage = request -> request.uri().contains("continue=");
        proxy.inject(
                secondPage,
                fault > 0 ? Fault.answer(fault, "later") : fault == 0 ? Fault.cut() : Fault.truncate(1500),
                3);
        assertThat(manager().client().fetchAll(ConfigMap.class, cluster.namespace(), Selector.everything()))
                .extracting(map -> map.getMetadata().getName())
                .hasSize(505)
                .doesNotHaveDuplicates();
        assertThat(proxy.count(LIST.and(secondPage.negate()))).isOne();
    }

    @Test
    void aQuietWatchCostsNothingButItsRenewals() {
        listen(informer(Watch.of(Event.class).in(cluster.namespace()))).expect("Synced");
        await().until(() -> proxy.count(WATCH) >= 4);
        assertThat(proxy.count(WATCH.negate().and(request -> request.isFor("events"))))
                .isOne();
    }

    @Test
    void underASelectorOnlyWhoeverAsksForTheCausePaysAndManyShareOneRequest() {
        IntStream.range(0, 30).forEach(i -> create("m" + i));
        Heard<ConfigMap> heard = listen(informer(maps().withLabels("side=in")));
        await().until(() -> heard.changes.size() == 31);
        label(map("m0", ""), "side", "out");
        cluster.client().configMaps().withLabel("side", "in").delete();
        await().until(() -> heard.changes.size() == 61);
        assertThat(proxy.count(LIST)).isOne();
        assertThat(heard.lines()).contains("LEFT_SCOPE m0", "Deleted m1", "Deleted m29");
        assertThat(proxy.count(LIST)).isEqualTo(2);
    }

    @Test
    void anOptionalKindReconcilesWhenItAppearsBecomesAllowedAndGoes() {
        Kind<GenericKubernetesResource> kind = Kind.of(newGroup() + "/v1", "Gadget");
        var seen = new AtomicReference<Watch.Availability>();
        create("a");
        Manager manager = manager(options -> options.cluster(proxied().withStallTimeout(STALL)));
        manager.controller(ConfigMap.class).reads(Watch.of(kind).optional()).reconcile((map, context) -> {
            seen.set(context.availability(kind));
            return Result.done();
        });
        manager.start();
        await().until(() -> seen.get() == Watch.Availability.NOT_SERVED);
        CustomResourceDefinition crd = Widget.crd(kind.group(), "Gadget");
        try (FaultProxy.Rule unused = proxy.inject(request -> request.isFor("gadgets"), Fault.answer(403, "{}"))) {
            cluster.controlPlane().installCrd(crd);
            await().until(() -> seen.get() == Watch.Availability.FORBIDDEN);
        }
        await().until(() -> seen.get() == Watch.Availability.SERVED);
        cluster.client().resource(crd).delete();
        await().until(() -> seen.get() == Watch.Availability.NOT_SERVED);
    }

    @Test
    void probesAreAnsweredThroughACrowdOfHalfSentRequestsWhichAreThenDropped() throws Exception {
        Manager manager = manager(options -> options.listen("127.0.0.1", 0)).start();
        List<Socket> crowd = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            crowd.add(cluster.closing(new Socket(
                    InetAddress.getLoopbackAddress(),
                    manager.address().orElseThrow().getPort())));
            crowd.get(i).getOutputStream().write("GET /healthz HTTP/1.1\r\n".getBytes(UTF_8));
        }
        assertThat(get(manager, "/readyz")).startsWith("200");
        for (Socket client : crowd) {
            client.setSoTimeout(60_000);
            assertThat(client.getInputStream().read()).isEqualTo(-1);
        }
    }

    @Test
    void aBodyThatTheServerStopsTakingFailsLikeAStall() throws Exception {
        ServerSocket deaf = cluster.closing(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + deaf.getLocalPort());
        var transport = cluster.closing(new HttpTransport(
                Cluster.of(config).withStallTimeout(Duration.ofSeconds(2)), cluster.closing(new ThreadScheduler())));
        assertThatThrownBy(() -> transport.send(Request.write(
                        "POST", "/", Request.JSON, Json.object().put("large", "x".repeat(12 << 20)))))
                .hasMessageContaining("stalled");
    }
}
