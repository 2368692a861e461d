package dev.watchkeeper.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.Webhooks;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.node.ObjectNode;

class DeployFilesTest {
    @Test
    void theRolesAreNoWiderThanWhatIsDeclared(@TempDir Path crds, @TempDir Path deploy) throws IOException {
        DeployFiles.of("op", "home", builder -> {
                    Manager manager = builder.namespaces(Namespaces.of("a", "b"))
                            .leaderElection("op")
                            .build();
                    manager.controller(ConfigMap.class)
                            .owns(Service.class)
                            .needs(Node.class, "get")
                            .reads(Watch.of(Secret.class).in("vault").withFields("metadata.name=login"))
                            .reconcile((map, context) -> Result.done());
                    return manager;
                })
                .write(crds.toString(), deploy.toString());

        Map<String, String> roles = Yaml.read(deploy.resolve("role.yaml")).stream()
                .filter(object -> object.has("rules"))
                .collect(Collectors.toMap(
                        role -> role.at("/metadata/namespace").asString(""), role -> Json.text(role.get("rules"))));
        assertThat(roles).containsOnlyKeys("", "a", "b", "home", "vault");
        assertThat(roles.get(""))
                .contains("nodes")
                .doesNotContain("secrets", "services", "configmaps", "leases", "events");
        assertThat(roles.get("a")).isEqualTo(roles.get("b")).contains("services", "configmaps", "events");
        assertThat(roles.get("vault")).contains("\"resourceNames\":[\"login\"]", "secrets");
        assertThat(roles.get("home")).contains("leases");
    }

    private static Map<String, ObjectNode> withAHookOnPods(Path project, String more) throws IOException {
        Path deploy = Files.createDirectories(project.resolve("deploy"));
        Files.createDirectories(project.resolve("chart/templates"));
        Files.writeString(deploy.resolve("namespace.yaml"), "");
        Files.writeString(deploy.resolve("template.yaml"), "{{- if .enabled }}\nkind: Secret\n{{- end }}");
        Files.writeString(deploy.resolve("kustomization.yaml"), "resources: [admission.yaml, operator.yaml]");
        Files.writeString(deploy.resolve("operator.yaml"), """
                kind: Deployment
                metadata: {name: op, namespace: home}
                spec: {selector: {matchLabels: {app: mine}}, template: {spec: {containers: [{name: operator}]}}}
                ---
                """ + more);
        DeployFiles.of("op", "home", builder -> {
                    Manager manager = builder.build();
                    Webhooks.builder(manager)
                            .validate(Pod.class, (pod, request) -> {})
                            .selfIssued("op-webhooks", new Key("home", "op"));
                    return manager;
                })
                .write(Files.createDirectories(project.resolve("crds")).toString(), deploy.toString());
        return Yaml.read(deploy.resolve("admission.yaml")).stream()
                .collect(Collectors.toMap(object -> object.path("kind").asString(), object -> object));
    }

    @Test
    void webhooksGetABudgetAndASpreadAndSpareTheirOwnNamespace(@TempDir Path project) throws IOException {
        Map<String, ObjectNode> derived = withAHookOnPods(project, "");
        assertThat(Json.text(derived.get("PodDisruptionBudget").get("spec")))
                .contains("\"maxUnavailable\":1", "{\"app\":\"mine\"}");
        assertThat(Json.text(derived.get("ValidatingWebhookConfiguration").at("/webhooks/1/namespaceSelector")))
                .contains("NotIn", "[\"home\"]");
        assertThat(project.resolve("deploy/pod-patch.yaml")).content().contains("kubernetes.io/hostname", "app: mine");
        assertThat(project.resolve("chart/templates/operator.yaml")).content().contains("topologySpreadConstraints");
        assertThat(project.resolve("chart/templates/admission.yaml")).content().doesNotContain("home");
    }

    @Test
    void theUsersOwnBudgetStaysTheOnlyOne(@TempDir Path project) throws IOException {
        assertThat(withAHookOnPods(
                        project, "{kind: PodDisruptionBudget, spec: {selector: {matchLabels: {app: mine}}}}"))
                .doesNotContainKey("PodDisruptionBudget");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "spec: {selector: {matchExpressions: [{key: app, operator: In, values: [other]}]}}",
                "metadata: {namespace: elsewhere}, spec: {selector: {}}"
            })
    void anotherWorkloadsBudgetDoesNotCount(String budget, @TempDir Path project) throws IOException {
        assertThat(withAHookOnPods(project, "{kind: PodDisruptionBudget, " + budget + "}"))
                .containsKey("PodDisruptionBudget");
    }
}
