package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controlplane.PodBehavior;
import dev.watchkeeper.testkit.WithWorkloads;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.interactions.Actions;

/** What the page, {@code doctor} and {@code explain} say of objects before any of them is a finding. */
@WithWorkloads
class NotDoneTest extends ClusterTest {
    private static Manager install(Manager manager) {
        manager.controller(ConfigMap.class)
                .owns(StatefulSet.class)
                .owns(Job.class)
                .reconcile((map, context) -> {
                    String name = map.getMetadata().getName();
                    String pod =
                            "template: {metadata: {labels: {app: %s}}, spec: {restartPolicy: %s, containers: [{name: c, image: i}]}}";
                    Rollout rollout = name.equals("job")
                            ? Rollout.of(context.apply(
                                    Specimen.parse(Job.class, name, "spec: {" + pod.formatted(name, "Never") + "}")))
                            : Rollout.of(context.apply(Specimen.parse(
                                    StatefulSet.class,
                                    name,
                                    "spec: {selector: {matchLabels: {app: " + name + "}}, "
                                            + pod.formatted(name, "Always") + "}")));
                    return rollout.isDone() ? Result.done() : Result.waiting("Pods", rollout.why());
                });
        return manager;
    }

    /** As in a framework, whose registry is not Prometheus's. */
    @Test
    void aStuckRolloutIsToldWithItsPodsReasonOrItsQuotaUnderTheDerivedRole() {
        cluster.simulate(pod -> true, PodBehavior.CRASH_LOOP);
        Cluster confined = Cluster.of(cluster.configWith(install(manager()).rbacRules()));
        Manager manager = install(manager(options -> options.cluster(confined)
                        .metrics(new CompositeMeterRegistry())
                        .listen("127.0.0.1", 0)))
                .start();
        create("crashing");
        await().untilAsserted(() -> assertThat(get(manager, "/findings")).contains("CrashLoopBackOff"));

        // No controller keeps a quota's status here.
        ResourceQuota quota = admin.create(Specimen.parse(ResourceQuota.class, "full", "spec: {hard: {pods: '1'}}"));
        admin.applyStatus(quota, Map.of("hard", Map.of("pods", "1"), "used", Map.of("pods", "1")));
        await().until(() -> cluster.client()
                .resourceQuotas()
                .withName("full")
                .get()
                .getStatus()
                .getUsed()
                .containsKey("pods"));
        for (String name : List.of("refused", "job")) {
            create(name);
            await().untilAsserted(() ->
                    assertThat(get(manager, "/story.json?kind=cm&name=" + name)).contains("exceeded quota: full"));
        }

        Spawned doctor = spawn(Main.class, "doctor", url(manager));
        assertThat(spawn(Main.class, "explain", url(manager), "cm/crashing").output())
                .contains("StatefulSet " + key("crashing")
                        + ": 0 of 1 Pods are ready; Pod crashing-0: its container c is in CrashLoopBackOff");
        assertThat(doctor.output())
                .containsSubsequence("No findings.", "not done", "Waiting for", "CrashLoopBackOff", "exceeded quota");
    }

    @Test
    void aDeletionCountsFromItsTimestampWhoeverHoldsIt() throws IOException {
        for (String name : List.of("ours", "theirs")) {
            ConfigMap map = map(name, "x");
            map.getMetadata().setFinalizers(List.of("example.com/" + name));
            admin.delete(admin.create(map));
        }
        Instant deleted = Instant.now();
        Browser browser = cluster.closing(new Browser(1100, 900));
        await().until(() -> Instant.now().isAfter(deleted.plusSeconds(10)));
        Manager manager = manager(options -> options.listen("127.0.0.1", 0));
        manager.controller(ConfigMap.class)
                .finalizer("example.com/ours", (map, context) -> {
                    throw new IOException("stuck");
                })
                .reconcile((map, context) -> Result.done());
        manager.start();
        await().until(() -> get(manager, "/findings").contains("stuck"));
        assertThat(get(manager, "/findings"))
                .containsPattern("Being deleted for (\\d\\d s|\\d+ min)[^\"]*example.com/ours")
                .containsPattern("Being deleted for (\\d\\d s|\\d+ min)[^\"]*example.com/theirs");

        browser.driver.get(url(manager) + "/?object=cm/theirs");
        browser.awaitText("#objects", "1 object of 2", "held by the finalizer example.com/theirs");
    }

    @Test
    void aListUnderThePointerSaysThatItStandsStill() {
        create("a");
        Manager manager = manager(options -> options.listen("127.0.0.1", 0));
        Controller<ConfigMap> controller =
                manager.controller(ConfigMap.class).reconcile((map, context) -> Result.done());
        cluster.awaitQuiescence(manager.start());
        Browser browser = cluster.closing(new Browser(1100, 900));
        browser.driver.get(url(manager) + "/?object=a");
        browser.awaitText("#objects", "success");
        new Actions(browser.driver)
                .moveToElement(browser.driver.findElement(By.cssSelector("[data-key^=runs] td")))
                .perform();

        for (int i = 0; i < 2; i++) {
            controller.trigger(key("a"));
            cluster.awaitQuiescence(manager);
        }
        browser.awaitText("#paused", "2 newer");
        new Actions(browser.driver)
                .moveToElement(browser.driver.findElement(By.tagName("h1")))
                .perform();
        await().until(() -> browser.text("#paused").isEmpty());
    }
}
