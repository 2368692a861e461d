package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.interactions.Actions;
import tools.jackson.databind.JsonNode;

/** What someone who has been paged is told, by the commands, the metrics and the page. */
class OnCallTest extends ClusterTest {
    private Manager listening() {
        return manager(options -> options.diagnoseAfter(Duration.ofSeconds(1)).listen("127.0.0.1", 0));
    }

    private static String addressOf(Spawned replica) {
        replica.awaitOutput("Started Watchkeeper");
        return "http://" + replica.err().replaceFirst("(?s).*status on ([\\d.:]+).*", "$1");
    }

    @Test
    void aStandbyNamesItsLeaderAndAnswersForNothing() {
        create("a");
        Spawned leader = spawn(FailingReplica.class, kubeconfig(), cluster.namespace(), "one", "election");
        leader.awaitOutput(
                "java.lang.IllegalStateException at dev.watchkeeper.it.FailingReplica.lambda$main$0(FailingReplica.java:");
        String standby = addressOf(spawn(FailingReplica.class, kubeconfig(), cluster.namespace(), "two", "election"));
        Browser browser = cluster.closing(new Browser(1100, 700));
        browser.driver.get(standby);
        browser.awaitText("#overview", "This is two_1234", "The replica one_1234 holds the Lease test");

        for (Object[] command :
                new Object[][] {{"doctor", standby}, {"explain", standby, "configmap/a"}, {"retry", standby, "--all"}
                }) {
            Spawned asked = spawn(Main.class, command);
            assertThat(asked.exit()).isEqualTo(4);
            assertThat(asked.out() + asked.err())
                    .contains("port-forward pod/one ")
                    .doesNotContain("No findings");
        }
        leader.signal("TERM");
        leader.awaitOutput("Stopped cleanly");
    }

    @Test
    void withDividedCachesASearchNamesTheReplicaThatHoldsTheObject() {
        List<String> namespaces =
                Stream.generate(cluster::newNamespace).limit(16).toList();
        namespaces.forEach(namespace -> cluster.client()
                .resource(new ConfigMapBuilder()
                        .withNewMetadata()
                        .withNamespace(namespace)
                        .withName("in-" + namespace)
                        .endMetadata()
                        .build())
                .create());
        String first =
                addressOf(spawn(FailingReplica.class, kubeconfig(), String.join(",", namespaces), "one", "shards"));
        Browser browser = cluster.closing(new Browser(1100, 700));
        browser.driver.get(first);
        browser.awaitText("#state", "16 failing objects");
        Spawned second = spawn(FailingReplica.class, kubeconfig(), String.join(",", namespaces), "two", "shards");
        second.awaitOutput(" failed on ");
        String moved = second.err().replaceFirst("(?s).*? failed on \\S+/(\\S+).*", "$1");

        browser.driver.findElement(By.id("object")).sendKeys("configmap/" + moved.toUpperCase(Locale.ROOT));
        browser.awaitText("#objects", "The replica two_1234 holds ", moved, "port-forward pod/two");
        assertThat(((Number) browser.run("return document.querySelector('#objects p').getBoundingClientRect().bottom"))
                        .intValue())
                .isLessThan(700);
        assertThat(spawn(Main.class, "explain", first, "configmap/made-up").exit())
                .isEqualTo(1);
    }

    @Test
    void thePageExplainAndTheMetricsGiveOneAccountOfEachObject() throws Exception {
        Manager manager = listening();
        manager.controller(Watch.of(Kind.of(newGroup() + "/v1", "Absent")).optional())
                .reconcile((object, context) -> Result.done());
        manager.controller(Widget.class)
                .owns(Secret.class)
                .pausedBy("example.com/hold")
                .finalizer("example.com/guard", (widget, context) -> {
                    if (widget.getMetadata().getName().equals("throws")) {
                        throw new IOException("the database is down");
                    }
                    context.notYet(MINUTE);
                })
                .reconcile((widget, context) -> {
                    String name = widget.getMetadata().getName();
                    context.apply(map(name, ""));
                    context.apply(new SecretBuilder()
                            .withNewMetadata()
                            .withName(name + widget.getSpec().size())
                            .endMetadata()
                            .build());
                    context.prune(Secret.class);
                    return Result.done();
                });
        manager.start();
        Browser browser = cluster.closing(new Browser(1100, 2000));
        browser.driver.get(url(manager));
        await().until(() -> browser.text("#state").equals("ready"));
        browser.awaitText("#overview", "waiting for the optional kind Absent");

        Widget waits = admin.create(Widget.of("waits", 1));
        browser.awaitText("#objects", key("waits").toString());
        cluster.awaitQuiescence(manager);
        new Actions(browser.driver)
                .moveToElement(browser.driver.findElement(By.cssSelector("#objects tbody tr")))
                .perform();
        Widget failing = admin.create(Widget.of("throws", 1));
        cluster.await(Secret.class, "throws1", any -> true);
        admin.patch(
                admin.create(Widget.of("held", 1)),
                Map.of("metadata", Map.of("annotations", Map.of("example.com/hold", "true"))));
        browser.awaitText("#state", "ready, 1 paused");
        assertThat(browser.text("[data-key^=runs]")).doesNotContain("throws");
        new Actions(browser.driver).moveToLocation(1, 1).perform();
        browser.awaitText("[data-key^=runs]", "throws");

        admin.patch(waits, Map.of("spec", Map.of("size", 2)));
        cluster.awaitGone(Secret.class, "waits1");
        admin.delete(waits);
        admin.delete(failing);
        browser.awaitText(
                "#objects",
                "held by the finalizer example.com/guard; it waits",
                "the cleanup says not yet",
                "example.com/guard; the cleanup has failed",
                "the database is down",
                "Paused for");
        await().untilAsserted(() -> assertThat(get(manager, "/metrics"))
                .contains(
                        "watchkeeper_objects{controller=\"widget\",state=\"deleting\"} 2",
                        "watchkeeper_objects{controller=\"widget\",state=\"paused\"} 1",
                        "watchkeeper_objects{controller=\"widget\",state=\"failing\"} 0",
                        "watchkeeper_findings{code=\"stuck-finalizer\"} 2"));
        assertThat(spawn(Main.class, "explain", url(manager), "widget/waits").output())
                .contains("Being deleted for", "ConfigMap " + key("waits") + " (not cached)")
                .containsPattern("pruned Secret " + key("waits1") + ", as .* no longer wants it")
                .doesNotContain("waits1 (not cached)");
    }

    @Test
    void aChildThatWasCreatedAndIsNotCachedIsExplained() {
        Manager manager = listening();
        manager.controller(Widget.class).reconcile((widget, context) -> {
            context.ensure(ConfigMap.class, "once", () -> map("once", ""));
            return Result.done();
        });
        manager.start();
        admin.create(Widget.of("w", 1));
        cluster.awaitQuiescence(manager);
        cluster.await(ConfigMap.class, "once", map -> true);
        assertThat(spawn(Main.class, "explain", url(manager), "widget/w").output())
                .contains("Children: ConfigMap " + key("once") + " (not cached)");
    }

    @Test
    void aMemberThatIsOnlyWrittenToSaysThatItIsDownAndWhoWaits() {
        Manager manager = listening();
        Browser browser = cluster.closing(new Browser(1100, 700));
        try (ControlPlane east =
                ControlPlane.builder().withoutControllerManager().start()) {
            manager.members().join("east", Cluster.of(east.config()));
            manager.controller(Widget.class)
                    .needsInMembers(Kind.of(ConfigMap.class), "patch")
                    .reconcile((widget, context) -> {
                        context.forEachMember(member -> member.unowned()
                                .apply(new ConfigMapBuilder()
                                        .withNewMetadata()
                                        .withNamespace("default")
                                        .withName(widget.getMetadata().getName())
                                        .endMetadata()
                                        .build()));
                        return Result.done();
                    });
            browser.driver.get(url(manager.start()));
            browser.awaitText("#overview", "only written to");
        }
        admin.create(Widget.of("w", 1));
        browser.awaitText("[data-key=east]", "unavailable for", key("w").toString());
        browser.awaitText("#objects", "member east");
    }

    @Test
    void aMembersOutageDoesNotCountFromAnObjectsOwnFailure() throws IOException {
        Manager manager = listening();
        FaultProxy way = cluster.closing(new FaultProxy(cluster.controlPlane()));
        manager.members().join("east", Cluster.of(way.route(cluster.config())));
        Controller<Widget> controller = manager.controller(Widget.class)
                .needsInMembers(Kind.of(ConfigMap.class), "get")
                .reconcile((widget, context) -> {
                    context.forEachMember(member -> assertThat(member.fetch(ConfigMap.class, key("absent")))
                            .isPresent());
                    return Result.done();
                });
        admin.create(Widget.of("w", 1));
        manager.start();
        await().until(() -> get(manager, "/findings").matches("(?s).*Failing for [3-9]\\.\\d s.*"));

        Instant cut = Instant.now();
        way.inject(ANY, Fault.cut());
        controller.trigger(key("w"));
        Supplier<JsonNode> member = () -> Json.tree(assertDoesNotThrow(() -> get(manager, "/status.json"))
                        .substring(4)
                        .getBytes(UTF_8))
                .at("/members/0");
        await().until(() -> !member.get().path("problem").asString().isEmpty());
        assertThat(Durations.parse(member.get().path("lasting").asString().replace(" ", "")))
                .isLessThan(Duration.between(cut, Instant.now()).plusSeconds(1));
    }

    @Test
    void aSearchThatNeedsAServerWhichHangsNamesThatServer() {
        Manager manager =
                manager(options -> options.sharding("hung").dividedCaches().listen("127.0.0.1", 0));
        manager.controller(Watch.of(Widget.class).in(Namespaces.all())).reconcile((widget, context) -> Result.done());
        proxy.inject(ANY, Fault.stall());
        Browser browser = cluster.closing(new Browser(1100, 700));
        browser.driver.get(url(manager.start()) + "/?object=web");
        browser.awaitText(
                "#objects", "not known whether another replica has it", "the API server http", "does not answer");
    }

    @Test
    void retryEndsABackoffAndNoWebPageCanAskForIt() throws Exception {
        create("a");
        var attempts = new AtomicInteger();
        Manager manager = listening();
        manager.controller(ConfigMap.class)
                .backoff(Duration.ofHours(1), Duration.ofHours(1))
                .reconcile((map, context) -> {
                    throw new IOException("outage " + attempts.incrementAndGet());
                });
        manager.start();
        await().until(() -> !manager.findings().isEmpty());
        Supplier<HttpRequest.Builder> post = () ->
                HttpRequest.newBuilder(URI.create(url(manager) + "/retry")).POST(HttpRequest.BodyPublishers.noBody());
        for (HttpRequest.Builder fromPage : List.of(
                post.get(),
                post.get().header("Watchkeeper-Command", "true").header("Origin", "https://example.com"),
                post.get().header("Watchkeeper-Command", "true").header("X-Forwarded-Proto", "http"),
                post.get().GET().header("Watchkeeper-Command", "true"))) {
            assertThat(HttpClient.newHttpClient()
                            .send(fromPage.build(), HttpResponse.BodyHandlers.discarding())
                            .statusCode())
                    .isIn(403, 405);
        }
        assertThat(attempts).hasValue(1);

        assertThat(spawn(Main.class, "retry", url(manager), "configmap/a").output())
                .contains("Retrying 1 object.");
        await().untilAsserted(() -> assertThat(manager.findings().toString()).contains("outage 2"));
        assertThat(spawn(Main.class, "retry", url(manager), "--all").output()).contains("Retrying 1 object.");
        await().until(() -> attempts.get() == 3);
    }

    @Test
    void aMissingCrdIsNotCalledForbidden() {
        Manager manager = listening();
        manager.informer(Watch.of(Kind.of(newGroup() + "/v1", "Absent")));
        manager.start();
        await().untilAsserted(() -> assertThat(get(manager, "/metrics"))
                .contains("watchkeeper_findings{code=\"missing-kind\"} 1")
                .doesNotContain("forbidden-watch"));
    }

    @Test
    void secureMetricsBringTheirOwnCertificate() throws Exception {
        Manager manager =
                manager(options -> options.secureMetrics("127.0.0.1", 0)).start();
        try (var anyone = new KubernetesClientBuilder()
                .withConfig(new io.fabric8.kubernetes.client.ConfigBuilder(Config.empty())
                        .withMasterUrl("https://127.0.0.1:"
                                + manager.metricsAddress().orElseThrow().getPort())
                        .withTrustCerts()
                        .withDisableHostnameVerification()
                        .build())
                .build()) {
            assertThatThrownBy(() -> anyone.raw("/metrics")).hasMessageContaining("Unauthorized");
        }
    }

    @Test
    void watchTakesWhatKubectlUsersType() {
        admin.create(
                Specimen.parse(io.fabric8.kubernetes.api.model.Service.class, "web", "spec: {ports: [{port: 80}]}"));
        assertThat(spawn(
                                Main.class,
                                "watch",
                                "all",
                                "-w",
                                "-o",
                                "name",
                                "--until-synced",
                                "-n",
                                cluster.namespace(),
                                "--kubeconfig",
                                kubeconfig())
                        .output())
                .isEqualTo("service/web\n");
    }

    /** The process has 128 MB of heap. */
    @Test
    void doctorJudgesAScrapeOfFortyMebibytes(@TempDir Path directory) throws IOException {
        String series =
                "rest_client_request_latency_seconds_count{url=\"https://a/api/v1/pods/p%d\",verb=\"GET\"} 1\nother_metric{a=\"%s\"} 1";
        Path scrape = Files.write(
                directory.resolve("scrape"),
                Stream.concat(
                                IntStream.range(0, 100_000).mapToObj(i -> series.formatted(i, "b".repeat(320))),
                                Stream.of("watchkeeper_informer_ready{informer=\"last\"} 0"))
                        .toList());
        assertThat(Files.size(scrape)).isGreaterThan(40 << 20);
        Spawned doctor = spawn(Main.class, "doctor", scrape);
        assertThat(doctor.exit()).isEqualTo(3);
        assertThat(doctor.out()).contains("stale-watch: last");
    }
}
