package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.crds.internal.SchemaTrial;
import dev.watchkeeper.cli.crds.internal.StoredObjects;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.packaging.check.internal.CrdChange;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.node.ObjectNode;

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
                .isEqualTo("Loses data:\n  things." + group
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

    private static ObjectNode withSpec(String group, String spec) {
        var crd = (ObjectNode) Json.treeOf(Widget.crd(group, "Thing"));
        crd.withObject("/spec/versions/0")
                .set(
                        "schema",
                        Yaml.read(
                                        "openAPIV3Schema: {type: object, properties: {spec: {type: object, " + spec
                                                + "}}}",
                                        "test")
                                .get(0));
        return crd;
    }

    @Test
    void checkCrdsSettlesByTheStoredObjectsWhatItCannotJudge() {
        String group = newGroup();
        String fields =
                "properties: {size: {type: integer}, url: {type: string%s}}, x-kubernetes-validations: [{rule: '%s'}]";
        ObjectNode live = withSpec(group, fields.formatted("", "true"));
        try (var server = new CrdServer(Cluster.of(cluster.config()));
                var trial = new SchemaTrial()) {
            server.create(live);
            admin.create(
                    untyped(Kind.of(group + "/v1", "Thing"), "a", Map.of("size", 5, "url", "http://user:hunter2@a")));
            BiFunction<String, String, List<String>> check =
                    (url, rule) -> CrdChange.report(new StoredObjects(server, trial, line -> {})
                            .unsafe(live, withSpec(group, fields.formatted(url, rule))));

            assertThat(check.apply(", pattern: ^http", "self.size < 10")).isEmpty();
            assertThat(String.join("\n", check.apply(", pattern: ^https", "self.size < 3")))
                    .contains(
                            "Refuses",
                            "spec.url in body should match",
                            "self.size < 3",
                            "1 object is refused: " + key("a"))
                    .doesNotContain("hunter2", "Cannot be judged");
            assertThat(String.join("\n", check.apply("", "self.size >= oldSelf.size")))
                    .contains("Cannot be judged", "1 object is affected");
        }
    }

    @Test
    void applyingAnEarlierCrdKeepsTheValuesOfALaterField(@TempDir Path directory) {
        String group = newGroup();
        Function<ObjectNode, Spawned> apply =
                crd -> spawn(Main.class, "apply-crds", write(directory, crd), "--wait", "--kubeconfig", kubeconfig());
        apply.apply(withSpec(group, "properties: {size: {type: integer}, colour: {type: string}}"))
                .output();
        GenericKubernetesResource thing =
                admin.create(untyped(Kind.of(group + "/v1", "Thing"), "a", Map.of("colour", "red")));

        Spawned rollback = apply.apply(withSpec(group, "properties: {size: {type: integer, maximum: 3}}"));
        rollback.output();
        assertThat(rollback.err()).contains("keeps spec.colour of v1");
        await().untilAsserted(() -> assertThatThrownBy(() ->
                        admin.dryRun().patch(thing, Map.of("spec", Map.of("size", 4))))
                .hasMessageContaining("spec.size"));
        assertThat(label(thing, "written", "again").<String>get("spec", "colour"))
                .isEqualTo("red");
    }

    private static Path write(Path directory, ObjectNode crd) {
        try {
            return Files.writeString(directory.resolve("crds.yaml"), Yaml.write(List.of(crd)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
