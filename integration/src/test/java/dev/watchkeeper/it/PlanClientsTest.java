package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.Manager;
import dev.watchkeeper.Plan;
import dev.watchkeeper.controller.Result;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No client of a manager writes while it plans. */
class PlanClientsTest extends ClusterTest {
    private Manager planning(Manager manager, Runnable inThePlan) {
        admin.create(Widget.of("a", 1));
        manager.controller(Widget.class).plannable().reconcile((widget, context) -> {
            if (context.isDryRun()) {
                inThePlan.run();
            }
            return Result.done();
        });
        return manager;
    }

    @Test
    void beforeTheStartEveryThreadsWritesJoinThePlan() {
        ConfigMap doomed = create("doomed");
        Manager manager = manager();
        planning(
                manager,
                () -> CompletableFuture.runAsync(() -> {
                            manager.client().apply(map("new", ""));
                            manager.client().delete(doomed);
                        })
                        .join());

        assertThat(manager.plan().toString())
                .contains("create ConfigMap " + key("new"), "delete ConfigMap " + key("doomed"));
        assertThat(admin.fetch(ConfigMap.class, key("doomed"))).isPresent();
        assertThat(admin.fetch(ConfigMap.class, key("new"))).isEmpty();
    }

    @Test
    void aLateWriteIsRefusedUntilTheStart() {
        Manager manager = planning(manager(), () -> {});
        manager.whileRunning(() -> {
            manager.client().create(map("at-the-start", ""));
            return () -> {};
        });
        manager.client().create(map("before", ""));
        manager.plan();

        assertThatIllegalStateException().isThrownBy(() -> manager.client().create(map("late", "")));
        assertThatThrownBy(
                        () -> manager.unfencedClient().resource(map("late", "")).create())
                .hasStackTraceContaining("until the manager is started");
        assertThat(manager.client().fetch(ConfigMap.class, key("before"))).isPresent();
        assertThat(manager.client().fetch(ConfigMap.class, key("late"))).isEmpty();

        manager.start();
        manager.unfencedClient().resource(map("after", "")).create();
        assertThat(admin.fetch(ConfigMap.class, key("at-the-start"))).isPresent();
        assertThat(admin.fetch(ConfigMap.class, key("after"))).isPresent();
    }

    @Test
    void aStartedManagerRefusesOtherThreadsWritesAndThePlanNamesThem() {
        Manager manager = manager();
        planning(manager, () -> {
                    manager.client().apply(map("planned", ""));
                    assertThatThrownBy(CompletableFuture.runAsync(
                                    () -> manager.client().apply(map("refused", "")))::join)
                            .hasCauseInstanceOf(IllegalStateException.class);
                })
                .start();

        assertThat(manager.plan().toString())
                .contains("create ConfigMap " + key("planned"), "Not planned: APPLY ConfigMap " + key("refused"))
                .endsWith("0 failed, 1 not planned.");
        assertThat(admin.fetch(ConfigMap.class, key("refused"))).isEmpty();
        manager.client().create(map("planned", ""));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPlanHidesASecretThatTheUnfencedClientHasRead(boolean isStarted) {
        admin.create(OwnershipTest.secret("login")
                .edit()
                .addToStringData("value", "plum-tree")
                .build());
        create("copy");
        Manager manager = manager();
        planning(manager, () -> {
            Secret login = manager.unfencedClient()
                    .secrets()
                    .inNamespace(cluster.namespace())
                    .withName("login")
                    .get();
            manager.client()
                    .apply(map("copy", "")
                            .edit()
                            .withData(Map.of("text", "it is " + login.getData().get("value")))
                            .build());
        });
        if (isStarted) {
            manager.start();
        }

        assertThat(manager.plan().toString()).contains("it is (hidden)");
    }

    @Test
    void anUnfencedClientFromTheSetUpOnlyReads() {
        ConfigMap doomed = create("doomed");
        Manager manager = cluster.manager();
        KubernetesClient kept = manager.unfencedClient();
        URI exec = URI.create(
                kept.getMasterUrl() + "api/v1/namespaces/" + cluster.namespace() + "/pods/p/exec?command=true");
        planning(manager, () -> {
            kept.configMaps().inform().close();
            assertThat(kept.resource(doomed).get()).isNotNull();
            assertThatThrownBy(() -> kept.resource(doomed).delete()).hasStackTraceContaining("making a plan");
            assertThatThrownBy(() -> kept.resource(map("new", "")).create()).hasStackTraceContaining("making a plan");
            assertThatThrownBy(() -> kept.getHttpClient()
                            .newWebSocketBuilder()
                            .uri(exec)
                            .buildAsync(new WebSocket.Listener() {})
                            .join())
                    .hasStackTraceContaining("making a plan");
        });

        Plan plan = manager.plan();
        assertThat(plan.toString()).endsWith("0 failed, 3 not planned.");
        assertThat(plan.isEmpty()).isFalse();
        assertThat(admin.fetch(ConfigMap.class, key("doomed"))).isPresent();
        assertThat(admin.fetch(ConfigMap.class, key("new"))).isEmpty();
    }
}
