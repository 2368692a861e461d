package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.autoscaling.v1.Scale;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Patches, dry runs, subresources and the rules that allow them. */
class RequestsTest extends ClusterTest {
    @Test
    void patchesOfEachTypeReachOnlyTheObjectThatWasRead() {
        Client client = admin;
        Deployment web = client.create(ChildrenTest.deployment("web", "web"));
        client.jsonPatch(web, List.of(Map.of("op", "replace", "path", "/spec/replicas", "value", 5)));
        Map<String, ?> sidecar = Map.of("containers", List.of(Map.of("name", "proxy", "image", "proxy:1")));
        Deployment patched = client.strategicPatch(web, Map.of("spec", Map.of("template", Map.of("spec", sidecar))));
        assertThat(patched.getSpec().getReplicas()).isEqualTo(5);
        assertThat(patched.getSpec().getTemplate().getSpec().getContainers()).hasSize(2);

        client.delete(web, Propagation.BACKGROUND);
        Deployment successor = client.create(ChildrenTest.deployment("web", "web"));
        assertThatThrownBy(() -> client.jsonPatch(web, List.of(Map.of("op", "remove", "path", "/spec/replicas"))))
                .isInstanceOf(ApiException.class);
        assertThatThrownBy(() -> client.scale(web, 9)).isInstanceOf(ApiException.class);
        assertThat(client.fetch(Deployment.class, key("web"))).contains(successor);
    }

    @Test
    void aDryRunChangesNeitherTheServerNorTheCache() {
        ConfigMap kept = create("kept");
        Manager manager = manager();
        Informer<ConfigMap> cache = manager.informer(maps());
        cluster.awaitQuiescence(manager.start());
        assertThat(manager.client().dryRun().apply(map("new", "")).getMetadata().getUid())
                .isNotEmpty();
        manager.client().dryRun().delete(kept);
        assertThat(cache.list()).extracting(Snapshot::name).containsExactly("kept");
        assertThat(cluster.client().configMaps().list().getItems()).containsExactly(kept);
    }

    @Test
    void theDerivedRoleAllowsDeclaredSubresourcesAndNamesAndNoOthers() {
        Manager declared = manager();
        declared.controller(Widget.class)
                .needsSubresource(Deployment.class, "scale", "get", "patch")
                .needsSubresource(Pod.class, "eviction", "create")
                .needsNamed(ConfigMap.class, "settings", "get")
                .reconcile((widget, context) -> Result.done());
        Manager manager = manager(builder -> builder.cluster(Cluster.of(cluster.configWith(declared.rbacRules()))));
        Client client = manager.client();
        Deployment web = admin.create(ChildrenTest.deployment("web", "web"));
        Pod pod = admin.create(new PodBuilder()
                .withNewMetadata()
                .withName("p")
                .endMetadata()
                .withSpec(web.getSpec().getTemplate().getSpec())
                .build());
        create("settings");

        await().ignoreExceptions()
                .until(() -> client.fetch(ConfigMap.class, key("settings")).isPresent());
        client.scale(web, 4);
        assertThat(client.fetchSubresource(web, "scale", Scale.class).getSpec().getReplicas())
                .isEqualTo(4);
        assertThat(client.evict(pod)).isTrue();
        cluster.awaitGone(Pod.class, "p");
        assertThatThrownBy(() -> client.fetch(ConfigMap.class, key("other"))).hasMessageContaining("forbidden");
        assertThat(client.serverVersion().getGitVersion())
                .isEqualTo(manager.unfencedClient().getKubernetesVersion().getGitVersion());
    }

    @Test
    void aSnapshotHasItsAnnotations() {
        admin.create(map("a", "")
                .edit()
                .editMetadata()
                .addToAnnotations("note", "é\"")
                .endMetadata()
                .build());
        Manager manager = manager();
        Informer<ConfigMap> maps = manager.informer(Watch.of(ConfigMap.class).withLabels("side=in"));
        maps.subscribe(change -> {
            if (change instanceof Change.Added<ConfigMap> added) {
                System.out.println(
                        added.object().name() + " has " + added.object().annotations());
            }
        });
        manager.start();
        cluster.awaitQuiescence(manager);
        assertThat(maps.list()).extracting(Snapshot::annotations).containsExactly(Map.of("note", "é\""));
    }
}
