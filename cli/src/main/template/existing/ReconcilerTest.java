package com.example.widget;

import static org.junit.jupiter.api.Assertions.assertEquals;

import QUALIFIED;
import dev.watchkeeper.Manager;
#if ready
import dev.watchkeeper.controller.Rollout;
#end
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs on a real etcd and kube-apiserver, which are fetched on first use and listen on loopback. */
@ExtendWith(ControlPlaneExtension.class)
class KINDReconcilerTest {
    @Test
    void reconcilesTheSample(TestCluster cluster) throws IOException {
        // It runs with no more rights than the build has derived.
        Cluster confined = Cluster.of(cluster.configWith(Path.of("deploy/role.yaml")));
        Manager manager = cluster.closing(cluster.builder().cluster(confined).build());
        KINDReconciler.install(manager);
        manager.start();

        var name = cluster.client().resource(sample(cluster)).create().getMetadata().getName();

        ConfigMap child = cluster.await(ConfigMap.class, name + "-SINGULAR", any -> true);
        assertEquals(name, child.getData().get("owner"));
#if ready
        cluster.await(CLASS.class, name, found -> Rollout.of(found).isDone());
#end
    }

    /** It reports each field that the reconciler does not read yet. Name those with {@code skipping}. */
    @Test
    @EnabledIfSystemProperty(
            named = "explore.minutes",
            matches = ".+",
            disabledReason = "mvn verify -Dexplore.minutes=5 runs it")
    void hasNoBugThatAnExplorationFinds(TestCluster cluster) throws IOException {
        Exploration.of(cluster, (manager, run) -> KINDReconciler.install(manager))
                .from(sample(cluster))
                .within(Duration.ofMinutes(Long.getLong("explore.minutes")))
                .run();
    }

    private static CLASS sample(TestCluster cluster) throws IOException {
        return cluster.client()
                .getKubernetesSerialization()
                .unmarshal(Files.readString(Path.of("SAMPLE")), CLASS.class);
    }
}
