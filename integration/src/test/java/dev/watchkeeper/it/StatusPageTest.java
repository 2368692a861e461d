package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import tools.jackson.databind.JsonNode;

class StatusPageTest extends ClusterTest {
    private Manager listening(UnaryOperator<Manager.Builder> more) {
        return manager(options ->
                more.apply(options.diagnoseAfter(Duration.ofSeconds(1)).listen("127.0.0.1", 0)));
    }

    private static JsonNode status(Manager manager) throws IOException {
        return Json.tree(get(manager, "/status.json").substring(4).getBytes(UTF_8));
    }

    @Test
    void anEngineerOnCallFindsEveryFailingObjectOnAPhone() throws Exception {
        IntStream.rangeClosed(1, 55).forEach(i -> admin.create(map("app-" + i, "the-body")));
        Manager manager = listening(options -> options);
        Controller<ConfigMap> controller = manager.controller(ConfigMap.class).reconcile((map, context) -> {
            throw new TerminalException("<img src=x>");
        });
        manager.start();
        Browser browser = cluster.closing(new Browser(390, 800));
        browser.driver.get(url(manager));

        browser.awaitText("#state", "55 failing objects", "1 finding");
        browser.awaitText("#objects", "page 1 of 2", "<img src=x>", "not until it changes", "Stack");
        assertThat(browser.driver.getPageSource()).doesNotContain("<img", "the-body");
        assertThat(browser.run("return document.documentElement.scrollWidth"))
                .isEqualTo(browser.run("return document.documentElement.clientWidth"));
        assertThat(browser.contrast()).isGreaterThan(4.5);
        browser.driver.executeCdpCommand(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", "dark"))));
        assertThat(browser.contrast()).isGreaterThan(4.5);

        // A row is selected and being read while the one above it goes.
        String row = "document.querySelector('tr[data-key$=\"/app-20\"]')";
        Object top = browser.run(
                "scrollBy(0, " + row + ".getBoundingClientRect().top - 70); getSelection().selectAllChildren(" + row
                        + "); return Math.round(" + row + ".getBoundingClientRect().top)");
        Object selected = browser.run("return getSelection().toString()");
        admin.delete(admin.fetch(ConfigMap.class, key("app-10")).orElseThrow());
        controller.trigger(key("app-20"));
        browser.awaitText("#state", "54 failing objects");
        assertThat(browser.run("return getSelection().toString()")).isEqualTo(selected);
        assertThat((Long) browser.run("return Math.round(" + row + ".getBoundingClientRect().top)"))
                .isCloseTo((Long) top, org.assertj.core.data.Offset.offset(1L));
        browser.run("getSelection().removeAllRanges()");

        browser.driver.findElement(By.id("object")).sendKeys("app-1");
        browser.awaitText("#objects", "1 object of 54", "Its story");
        assertThat(browser.text("#objects")).doesNotContain("app-11");
        assertThat(browser.driver.getCurrentUrl()).endsWith("?object=app-1");
        browser.run("document.querySelector('#objects a').click()");
        browser.awaitText(
                "#objects",
                "ConfigMap " + key("app-1"),
                "Next: not until it changes",
                "triggered by start",
                "in the queue");
        browser.driver.get(url(manager) + "/?object=nothing");
        browser.awaitText("#objects", "None of the 54 matches", "No reconcile that is remembered matches");
    }

    @Test
    void aFrozenProcessTurnsTheWholePageStale() throws Exception {
        Spawned process = spawn(
                Main.class,
                "watch",
                "configmaps",
                "-n",
                cluster.namespace(),
                "--kubeconfig",
                kubeconfig(),
                "--listen",
                "127.0.0.1:0");
        process.awaitOutput("listening on ");
        Browser browser = cluster.closing(new Browser(1100, 700));
        browser.driver.get(process.err().replaceFirst("(?s).*listening on (\\S+).*", "$1"));
        await().until(() -> browser.text("#state").equals("ready"));

        process.signal("STOP");
        browser.awaitText("#state", "Stale since");
        assertThat(browser.run("return document.body.className")).isEqualTo("stale");
        assertThat(browser.contrast()).isGreaterThan(4.5);

        process.signal("CONT");
        await().until(() -> browser.text("#state").equals("ready"));
    }

    @Test
    void aControllerSaysWhatItWaitsForAndWhoLeads() {
        Election election =
                Election.named("lead").withTiming(Duration.ofSeconds(6), Duration.ofSeconds(4), Duration.ofMillis(500));
        Manager leader = listening(options -> options.leaderElection(election.withIdentity("first")));
        leader.controller(ConfigMap.class).reconcile((map, context) -> Result.done());
        leader.controller(Watch.of(Kind.of(newGroup() + "/v1", "Missing")))
                .reconcile((object, context) -> Result.done());
        await().until(leader.start()::isLeader);
        Manager standby = listening(options ->
                options.cluster(Cluster.of(cluster.config())).leaderElection(election.withIdentity("second")));
        standby.controller(ConfigMap.class).reconcile((map, context) -> Result.done());
        standby.start();

        await().untilAsserted(() -> {
            assertThat(status(leader).at("/controllers/0/level").asString()).isEqualTo("good");
            assertThat(status(leader).at("/controllers/1/state").asString()).contains("waiting for", "Missing");
            assertThat(status(standby).at("/controllers/0/state").asString()).contains("is a standby; first leads");
        });
        proxy.inject(request -> request.isFor("leases"), Fault.answer(500, "{}"));
        await().untilAsserted(() -> {
            assertThat(status(leader).at("/controllers/0/state").asString()).contains("has lost its Lease");
            assertThat(status(leader).at("/controllers/0/level").asString()).isEqualTo("bad");
        });
    }

    @Test
    void oneMissingRoleIsOneFinding() {
        Manager manager = manager(options -> options.cluster(Cluster.of(cluster.configWith(List.of()))));
        Stream.of(ConfigMap.class, Secret.class, Pod.class).forEach(type -> manager.informer(type));
        manager.start();

        await().untilAsserted(() -> assertThat(manager.findings())
                .singleElement()
                .satisfies(finding -> {
                    assertThat(finding.subject()).isEqualTo("3 watches");
                    assertThat(finding.evidence()).contains("configmaps", "secrets", "pods");
                }));
    }

    @Test
    void explainTellsWhatChangedWithoutValuesAndAFightNamesTheOtherManager() throws Exception {
        admin.create(Widget.of("quiet", 1));
        Manager manager = listening(options -> options.diagnoseAfter(Duration.ofMinutes(1)));
        Controller<Widget> controller = manager.controller(Widget.class)
                .owns(ConfigMap.class)
                .reconcile((widget, context) -> {
                    context.apply(map(widget.getMetadata().getName(), "our-value"));
                    assertThatThrownBy(() -> context.create(map("Not A Name", "x")))
                            .isInstanceOf(ApiException.class);
                    return Result.done();
                });
        cluster.awaitQuiescence(manager.start());
        for (int round = 0; round < 3; round++) {
            assertThat(manager.findings()).isEmpty();
            cluster.client()
                    .configMaps()
                    .withName("quiet")
                    .patch(
                            new PatchContext.Builder()
                                    .withPatchType(PatchType.JSON_MERGE)
                                    .withFieldManager("rival")
                                    .build(),
                            "{\"data\":{\"value\":\"their-value\"}}");
            cluster.await(
                    ConfigMap.class, "quiet", map -> map.getData().get("value").equals("our-value"));
            cluster.awaitQuiescence(manager);
        }
        admin.create(Widget.of("hot", 1));
        for (int i = 0; i < 30; i++) {
            controller.trigger(key("hot"));
            Thread.sleep(5);
        }

        assertThat(manager.findings()).singleElement().satisfies(finding -> {
            assertThat(finding.code()).isEqualTo("field-fight");
            assertThat(finding.subject() + finding.evidence())
                    .contains("ConfigMap " + key("quiet"), "data.value", "rival");
        });
        assertThat(spawn(Main.class, "explain", url(manager), "widgets/quiet").output())
                .containsSubsequence(
                        "Next: not until it changes",
                        "Children: ConfigMap " + key("quiet"),
                        "triggered by change ConfigMap",
                        "in the queue",
                        "in requests",
                        "apply ConfigMap " + key("quiet") + ": changed data.value",
                        "refused with 422",
                        "triggered by start",
                        "created")
                .doesNotContain("our-value", "their-value");
        assertThat(status(manager)
                        .path("reconciles")
                        .valueStream()
                        .map(run -> run.path("writes").asInt()))
                .allMatch(writes -> writes <= 1);
    }

    @Test
    void shardsThatNobodyHoldsAreAFindingAndTheirTriggersAreRefused() throws Exception {
        var creates = new AtomicInteger();
        FaultProxy.Rule refusal = proxy.inject(
                request -> request.method().equals("POST") && request.isFor("leases") && creates.incrementAndGet() > 1,
                Fault.answer(500, "{}"));
        Manager manager = listening(options -> options.sharding("shards"));
        Controller<ConfigMap> controller =
                manager.controller(ConfigMap.class).reconcile((map, context) -> Result.done());
        IntStream.range(0, 30).forEach(i -> create("o" + i));
        manager.start();

        await().untilAsserted(() -> assertThat(manager.findings())
                .anySatisfy(finding -> assertThat(finding.code() + finding.evidence())
                        .contains("unheld-shards", "64 of 64 shards (0-63)")));
        assertThat(controller.tryTrigger(key("o1"))).isFalse();
        assertThat(get(manager, "/metrics"))
                .contains(
                        "watchkeeper_unheld_shards{name=\"shards\"} 64",
                        "watchkeeper_dropped_triggers_total{controller=\"configmap\"} 1");
        refusal.close();
        await().untilAsserted(() ->
                assertThat(status(manager).path("election").asString()).contains("holds 64 of 64 shards (0-63)"));
        cluster.awaitQuiescence(manager);

        assertThat(controller.tryTrigger(key("o1"))).isTrue();
        assertThat(manager.findings()).noneMatch(finding -> finding.code().equals("unheld-shards"));
        assertThat(proxy.count(LIST.and(request -> request.isFor("configmaps"))))
                .isLessThan(12);
    }
}
