package dev.watchkeeper.it;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.ResourceVersions;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.Config;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A control plane of its own, which is restarted, compacted and restored. It has no watch cache, so its history is
 * etcd's.
 */
class OutageTest extends OwnPlaneTest {

    @TempDir
    Path directory;

    @Override
    String[] apiServerFlags() {
        return new String[] {"--watch-cache=false"};
    }

    @Test
    void anOutageFailsReadinessButNotLivenessAndLosesNothing() throws Exception {
        Manager manager =
                manager(options -> options.cluster(Cluster.of(cluster.config()).withStallTimeout(STALL))
                        .listen("127.0.0.1", 0));
        Heard<ConfigMap> heard = listen(manager.informer(ConfigMap.class));
        manager.start();
        heard.expect("Synced");
        plane.stopApiServer();
        try {
            await().untilAsserted(() ->
                    assertThat(get(manager, "/readyz")).startsWith("503").contains("ConfigMap"));
            assertThat(get(manager, "/healthz")).startsWith("200");
        } finally {
            plane.startApiServer();
        }
        admin.delete(create("a"));
        heard.expect("Added a", "Deleted a");
        await().untilAsserted(() -> assertThat(get(manager, "/readyz")).startsWith("200"));
    }

    @Test
    void aCompactionJustAfterADeleteDoesNotHideItFromAWatch() {
        for (int round = 0; round < 3; round++) {
            ConfigMap map = create("a");
            admin.delete(map);
            plane.compactEtcd();
            assertThat(cluster.client()
                            .raw("/api/v1/namespaces/" + cluster.namespace()
                                    + "/configmaps?watch=true&timeoutSeconds=30&resourceVersion="
                                    + map.getMetadata().getResourceVersion()))
                    .contains("\"code\":410");
        }
    }

    @Test
    void aQuietKindWithoutBookmarksOutlivesCompactionByOneComparisonAndNoGap() {
        Informer<Event> informer = informer(Watch.of(Event.class).in(cluster.namespace()));
        Heard<Event> heard = listen(informer);
        heard.expect("Synced");
        for (int round = 0; round < 2; round++) {
            create("noise-" + round);
            String version = create("more-noise-" + round).getMetadata().getResourceVersion();
            int renewals = proxy.count(WATCH);
            await().until(() -> proxy.count(WATCH) > renewals + 1);
            plane.compactEtcd();
            await().until(() -> proxy.count(request -> request.isWatch()
                            && ResourceVersions.reached(
                                    request.uri().replaceFirst(".*resourceVersion=(\\d+).*", "$1"), version))
                    > 0);
        }
        int watches = proxy.count(WATCH);
        await().until(() -> proxy.count(WATCH) > watches);
        assertThat(informer.problem()).isEmpty();
        assertThat(heard.lines()).isEmpty();
        assertThat(proxy.count(WATCH.negate().and(request -> request.isFor("events"))))
                .as("the list, and a comparison for each compaction")
                .isEqualTo(3);
    }

    @Test
    void aStreamingListNeedsNoPages() {
        create("a");
        Heard<ConfigMap> heard = listen(informer(maps().withStreamingLists()));
        heard.expect("Added a", "Synced");
        create("b");
        heard.expect("Added b");
        assertThat(proxy.count(LIST)).isZero();
    }

    @Test
    void aRestoredEtcdIsFoundOutWhetherOrNotItHasOvertakenUs() throws Exception {
        plane.backUpEtcd(directory.resolve("backup"));
        ConfigMap lost = create("lost");
        IntStream.range(0, 40).forEach(i -> label(lost, "n", "v" + i));
        Heard<ConfigMap> behind = listen(
                cluster.closing(Informer.open(Cluster.of(cluster.config()).withStallTimeout(STALL), maps())));
        Heard<ConfigMap> overtaken = listen(informer(maps()));
        behind.expect("Added lost", "Synced");
        overtaken.expect("Added lost", "Synced");
        SqlStore store = cluster.closing(Stores.sqlite(directory.resolve("state")));
        try (Informer<ConfigMap> stored = Informer.open(proxied(), maps(), store)) {
            assertThat(stored.subscribe(Delivery.durable("test"), change -> {}).awaitSync(MINUTE))
                    .isTrue();
        }

        proxy.inject(ANY, Fault.cut());
        plane.restoreEtcd(directory.resolve("backup"));
        create("new");
        await().untilAsserted(() -> assertThat(behind.lines()).startsWith("Gap", "Deleted lost?"));
        Widget noise = cluster.client().resource(Widget.of("noise", 1)).create();
        IntStream.range(0, 100).forEach(i -> label(noise, "n", "v" + i));
        proxy.heal();
        overtaken.expect("Gap", "Deleted lost?", "Added new?");
        var restarted = new Heard<ConfigMap>();
        cluster.closing(Informer.open(proxied(), maps(), store)).subscribe(Delivery.durable("test"), restarted);
        restarted.expect("Gap", "Deleted lost?", "Added new?", "Synced");
    }

    @Test
    void stateFromAnotherClusterIsRefusedAlsoWithoutPermissionToReadKubeSystem(TestCluster elsewhere) throws Exception {
        SqlStore store = cluster.closing(Stores.sqlite(directory));
        Watch<ConfigMap> watch = maps();
        Config limited = cluster.configWith(List.of(rule("", "configmaps", "list", "watch")));
        for (Config config : List.of(limited, limited, cluster.config())) {
            try (Informer<ConfigMap> informer = Informer.open(Cluster.of(config), watch, store)) {
                assertThat(informer.subscribe(Delivery.durable("test"), change -> {})
                                .awaitSync(MINUTE))
                        .isTrue();
            }
        }
        for (Config config :
                List.of(elsewhere.config(), elsewhere.configWith(List.of(rule("", "configmaps", "list", "watch"))))) {
            try (Informer<ConfigMap> informer = Informer.open(Cluster.of(config), watch, store)) {
                assertThatThrownBy(() -> informer.subscribe(Delivery.durable("test"), change -> {})
                                .awaitSync(MINUTE))
                        .isInstanceOf(StateException.class)
                        .hasMessageContaining("another cluster");
            }
        }
    }

    /** Here because a hundred CRDs and a broken APIService would disturb the tests on the shared control plane. */
    @Test
    void askingForAnUnservedKindOnEveryReconcileCostsAlmostNothing() {
        List<CustomResourceDefinition> crds = IntStream.range(0, 100)
                .mapToObj(i -> admin.create(Widget.crd(newGroup(), "Gadget")))
                .toList();
        GenericKubernetesResource broken = admin.create(untyped(
                Kind.of("apiregistration.k8s.io/v1", "APIService"),
                "v1.broken.example.com",
                Map.of(
                        "group",
                        "broken.example.com",
                        "version",
                        "v1",
                        "groupPriorityMinimum",
                        100,
                        "versionPriority",
                        100,
                        "service",
                        Map.of("namespace", "default", "name", "absent"))));
        cluster.closing(() -> {
            admin.delete(broken);
            crds.forEach(admin::delete);
        });
        var misses = new AtomicInteger();
        Manager manager = manager(options -> options.diagnoseAfter(Duration.ofSeconds(1)));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            assertThatThrownBy(() -> context.fetch(Kind.of("batch/v1beta1", "CronJob"), key("x")))
                    .isInstanceOf(KindNotServedException.class);
            misses.incrementAndGet();
            return Result.againAfter(Duration.ofMillis(2));
        });
        manager.controller(Widget.class).reconcile((widget, context) -> {
            context.applyStatus(Map.of("seen", true));
            return Result.done();
        });
        create("a");
        long start = System.nanoTime();
        manager.start();
        admin.create(Widget.of("other", 1));
        cluster.await(Widget.class, "other", widget -> widget.getStatus() != null);
        await().until(() -> misses.get() > 500
                && manager.findings().stream()
                        .anyMatch(finding -> finding.code().equals("unserved-kind")
                                && finding.subject().equals("batch/v1beta1 CronJob")));
        assertThat(proxy.count(request -> request.path().equals("/apis/batch/v1beta1")))
                .isLessThanOrEqualTo(1 + (int) NANOSECONDS.toSeconds(System.nanoTime() - start) / 10);
        assertThat(proxy.requests())
                .noneMatch(request ->
                        request.path().equals("/apis") || request.path().contains("example.com"));
        assertThat(admin.resolve("deploy").name()).isEqualTo("Deployment");
    }
}
