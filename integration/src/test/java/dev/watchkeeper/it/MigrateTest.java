package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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

    private Kind<GenericKubernetesResource> withRetiredManagers(String group) {
        CustomResourceDefinition crd = Widget.crd(group, "Thing");
        crd.getSpec()
                .getVersions()
                .add(crd.getSpec()
                        .getVersions()
                        .get(0)
                        .edit()
                        .withName("v2")
                        .withStorage(false)
                        .build());
        cluster.controlPlane().installCrd(crd);
        cluster.client()
                .resource(untyped(Kind.of(group + "/v2", "Thing"), "a", Map.of("size", 1)))
                .fieldManager("gitops")
                .serverSideApply();
        admin.jsonPatch(
                admin.fetch(CustomResourceDefinition.class, Key.of(crd)).orElseThrow(),
                List.of(Map.of("op", "remove", "path", "/spec/versions/1")));
        Kind<GenericKubernetesResource> v1 = Kind.of(group + "/v1", "Thing");
        await().untilAsserted(() -> assertThatThrownBy(() -> admin.dryRun().apply(untyped(v1, "a", Map.of())))
                .hasMessageContaining("invalid group/version"));
        return v1;
    }

    @Test
    void managersOfAVersionThatHasGoneAreMendedAndKeepTheirFields() {
        String group = newGroup();
        Kind<GenericKubernetesResource> v1 = withRetiredManagers(group);
        spawn(Main.class, "migrate", "things." + group, "--kubeconfig", kubeconfig())
                .output();
        assertThat(cluster.client()
                        .resource(untyped(v1, "a", Map.of("other", 2)))
                        .fieldManager("gitops")
                        .serverSideApply()
                        .<Object>get("spec"))
                .isEqualTo(Map.of("other", 2));
    }

    @Test
    void aControllerMendsThemByItself() {
        Kind<GenericKubernetesResource> v1 = withRetiredManagers(newGroup());
        Manager manager = manager();
        manager.controller(Watch.of(v1)).reportsReady().reconcile((thing, context) -> Result.done());
        manager.start();
        await().until(() -> admin.fetch(v1, key("a")).orElseThrow().get("status") != null);
    }

    @Test
    void checkCrdsCountsTheObjectsThatHoldAFieldWhichWouldBeDropped(@TempDir Path directory) throws IOException {
        String group = newGroup();
        CustomResourceDefinition crd = Widget.crd(group, "Thing");
        UnaryOperator<String> withFields = fields -> Json.text(Json.treeOf(crd))
                .replace(
                        "\"x-kubernetes-preserve-unknown-fields\":true",
                        "\"properties\":{\"spec\":{\"type\":\"object\",\"properties\":{" + fields + "}}}");
        String old = withFields.apply("\"size\":{\"type\":\"integer\"}");
        cluster.controlPlane().installCrd(new KubernetesSerialization().unmarshal(old, CustomResourceDefinition.class));
        admin.create(untyped(Kind.of(group + "/v1", "Thing"), "with", Map.of("size", 1)));
        admin.create(untyped(Kind.of(group + "/v1", "Thing"), "without", Map.of()));

        Spawned check = spawn(
                Main.class,
                "check-crds",
                Files.writeString(directory.resolve("new.json"), "\uFEFF" + old.replace("size", "count")),
                "--kubeconfig",
                kubeconfig());
        assertThat(check.exit()).isEqualTo(3);
        assertThat(check.out())
                .isEqualTo("things." + group
                        + " v1: spec.size is removed, so its values are dropped (1 object holds it)\n");
        assertThat(spawn(
                                Main.class,
                                "check-crds",
                                Files.writeString(directory.resolve("same.json"), old),
                                "--kubeconfig",
                                kubeconfig())
                        .output())
                .isEmpty();
    }
}
