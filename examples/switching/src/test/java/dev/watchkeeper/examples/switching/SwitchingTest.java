package dev.watchkeeper.examples.switching;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.javaoperatorsdk.operator.Operator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ControlPlaneExtension.class)
class SwitchingTest {
    private static Site site(String name, Site.Spec spec) {
        var site = new Site();
        site.getMetadata().setName(name);
        site.setSpec(spec);
        return site;
    }

    @Test
    void watchkeeperTakesOverWhereOperatorSdkStopped(TestCluster cluster) {
        Set<String> registry = ConcurrentHashMap.newKeySet();
        KubernetesClient client = cluster.client();
        var before = new Operator(settings -> settings.withKubernetesClient(
                new KubernetesClientBuilder().withConfig(cluster.config()).build()));
        before.register(new Before(registry));
        before.start();
        for (String name : List.of("kept", "deleted-between", "deleted-after")) {
            client.resource(site(name, new Site.Spec("web:1", 1, "old"))).create();
            cluster.await(Site.class, name, found -> found.getStatus() != null);
        }
        before.stop();
        Deployment left = client.apps().deployments().withName("kept").require();
        client.resources(Site.class).withName("deleted-between").delete();
        assertThat(registry).hasSize(3);

        Manager after = cluster.manager();
        After.install(after, registry);
        after.start();
        cluster.awaitGone(Site.class, "deleted-between");
        cluster.awaitQuiescence(after);

        Deployment taken = client.apps().deployments().withName("kept").require();
        assertThat(taken.getSpec()).isEqualTo(left.getSpec());
        assertThat(taken.getMetadata().getUid()).isEqualTo(left.getMetadata().getUid());
        assertThat(taken.getMetadata().getOwnerReferences()).hasSize(1);
        assertThat(client.resources(Site.class).withName("kept").require().getFinalizers())
                .hasSize(1);

        client.resources(Site.class).withName("deleted-after").delete();
        cluster.awaitGone(Site.class, "deleted-after");
        assertThat(registry).containsExactly("kept");

        client.resources(Site.class).withName("kept").unlock().edit(site -> {
            site.setSpec(new Site.Spec("web:2", 3, null));
            return site;
        });
        cluster.await(Site.class, "kept", found -> found.getStatus().image().equals("web:2"));
        Deployment edited = client.apps().deployments().withName("kept").require();
        assertThat(edited.getSpec().getReplicas()).isEqualTo(3);
        assertThat(edited.getSpec()
                        .getTemplate()
                        .getSpec()
                        .getContainers()
                        .get(0)
                        .getEnv())
                .isEmpty();
    }
}
