package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MigrateTest extends ClusterTest {
    @Test
    void everyObjectIsStoredAnewSoThatTheOldVersionCanGo() {
        String group = newGroup();
        CustomResourceDefinition crd = Widget.crd(group, "Thing");
        cluster.controlPlane().installCrd(crd);
        Kind<GenericKubernetesResource> v1 = Kind.of(group + "/v1", "Thing");
        GenericKubernetesResource old = admin.create(untyped(v1, "old", Map.of("size", 1)));
        var crds = cluster.client()
                .apiextensions()
                .v1()
                .customResourceDefinitions()
                .withName("things." + group);
        crds.unlock().edit(live -> {
            var first = live.getSpec().getVersions().get(0);
            live.getSpec().getVersions().add(first.edit().withName("v2").build());
            first.setStorage(false);
            return live;
        });
        Runnable dropV1 =
                () -> admin.jsonPatch(crds.require(), List.of(Map.of("op", "remove", "path", "/spec/versions/0")));
        assertThatThrownBy(dropV1::run).hasMessageContaining("storedVersions");

        Spawned migration = spawn(Main.class, "migrate", "things." + group, "--kubeconfig", kubeconfig());

        migration.output();
        assertThat(migration.err()).contains("Stored 1 objects");
        assertThat(admin.fetch(v1, key("old")).orElseThrow().getMetadata().getResourceVersion())
                .isNotEqualTo(old.getMetadata().getResourceVersion());
        dropV1.run();
        assertThat(admin.fetch(Kind.of(group + "/v2", "Thing"), key("old"))).isPresent();
    }
}
