package com.example.widget;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs on a real etcd and kube-apiserver, which are fetched on first use and listen on loopback. */
@ExtendWith(ControlPlaneExtension.class)
class WidgetReconcilerTest {
    @Test
    void publishesTheMessageAndKeepsItPublished(TestCluster cluster) {
        // It runs with no more rights than the build has derived.
        Cluster confined = Cluster.of(cluster.configWith(Path.of("deploy/role.yaml")));
        Manager manager = cluster.closing(cluster.builder().cluster(confined).build());
        WidgetReconciler.install(manager);
        manager.start();

        cluster.client().resource(saying("sample", "Hello")).create();
        cluster.await(
                Widget.class,
                "sample",
                found -> Conditions.isTrue(
                        found,
                        found.getStatus() == null ? null : found.getStatus().conditions(),
                        "Ready"));
        ConfigMap published =
                cluster.client().configMaps().withName("sample-widget").require();
        assertEquals("Hello", published.getData().get("message"));

        cluster.client().resource(published).delete();
        cluster.await(
                ConfigMap.class,
                "sample-widget",
                again -> "Hello".equals(again.getData().get("message")));
    }

    /** For a deeper search: {@code mvn verify -Dexplore.minutes=30}. */
    @Test
    void hasNoBugThatAnExplorationFinds(TestCluster cluster) {
        Exploration.of(cluster, (manager, run) -> WidgetReconciler.install(manager))
                .from(saying("explored", "Hello"))
                .within(Duration.ofMinutes(Long.getLong("explore.minutes", 2)))
                .run();
    }

    private static Widget saying(String name, String message) {
        var resource = new Widget();
        resource.getMetadata().setName(name);
        resource.setSpec(new Widget.Spec(message));
        return resource;
    }
}
