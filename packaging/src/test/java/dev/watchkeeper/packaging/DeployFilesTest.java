package dev.watchkeeper.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.packaging.internal.CrdFiles;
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
import java.nio.file.StandardOpenOption;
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

    private static final String GIVEN = """
            # The authors' own.
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata: {name: things.example.com}
            spec:
              versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {default: {}, nullable: false}}}]
            """;

    private static final String LOOK_ALIKE = "# Generated by Fabric8 CRDGenerator\n"
            + GIVEN.replace("# The authors' own.\n", "").replace("default: {}, ", "");

    private static void write(Path project, String file, String text) throws IOException {
        Files.createDirectories(project.resolve(file).getParent());
        Files.writeString(project.resolve(file), text);
    }

    private static void derive(Path project) throws IOException {
        write(project, "target/things.yml", LOOK_ALIKE);
        DeployFiles.of("op", "home", Manager.Builder::build)
                .write(
                        project.resolve("target").toString(),
                        Files.createDirectories(project.resolve("deploy")).toString());
    }

    @Test
    void aGivenCrdIsShippedAsItIsInPlaceOfItsLookAlike(@TempDir Path project) throws IOException {
        write(project, CrdFiles.DIRECTORY + "/things.yml", "\uFEFF---\r\n" + GIVEN.replace("\n", "\r\n"));
        derive(project);

        assertThat(project.resolve("deploy/crds.yaml")).hasContent(Yaml.DERIVED + GIVEN);
        assertThat(project.resolve("target/things.yml"))
                .as("what tests install")
                .content(UTF_8)
                .contains("default: {}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"deploy/crds.yaml", "deploy/theirs.YML"})
    void aCrdThatTheBuildHasNotMadeIsNeverReplaced(String file, @TempDir Path project) throws IOException {
        write(project, file, GIVEN);

        assertThatThrownBy(() -> derive(project)).hasMessageContaining(CrdFiles.DIRECTORY);
        assertThat(project.resolve(file)).hasContent(GIVEN);
    }

    @Test
    void theBuildKeepsWhatAUserHasWrittenInTheChart(@TempDir Path project) throws IOException {
        withAHookOnPods(project, "");
        write(project, "chart/templates/admission.yaml", "{{ .Values.mine.size }}");
        withAHookOnPods(project, "");
        assertThat(project.resolve("chart/templates/admission.yaml")).hasContent("{{ .Values.mine.size }}");
        assertThat(project.resolve("chart/values.schema.json")).content().contains("\"mine\"");

        Path template = project.resolve("chart/templates/operator.yaml");
        Files.writeString(template, Files.readString(template).replace("\n", "\r\n"));
        withAHookOnPods(project, "");
        Files.writeString(template, "# An edit\n", StandardOpenOption.APPEND);
        assertThatThrownBy(() -> withAHookOnPods(project, "")).hasMessageContaining("operator.yaml has been edited");
        assertThat(template).content().contains("# An edit");
    }

    @Test
    void aCrdThatWasReadFromAClusterIsShippedWithoutThatClustersFields(@TempDir Path project) throws IOException {
        write(
                project,
                CrdFiles.DIRECTORY + "/things.yml",
                GIVEN.replace(
                                "things.example.com}",
                                "things.example.com, uid: u, resourceVersion: '7', annotations: {meta.helm.sh/release-name: old, mine: kept}}")
                        + "status: {storedVersions: [v1]}");
        derive(project);

        assertThat(project.resolve("deploy/crds.yaml"))
                .content()
                .contains("mine: kept", "nullable")
                .doesNotContain("uid", "resourceVersion", "helm", "storedVersions");
    }

    @Test
    void aCrdWhoseFileIsDeletedLeavesTheBuildsOutput(@TempDir Path project) throws IOException {
        String other = GIVEN.replace("things", "others");
        write(project, CrdFiles.DIRECTORY + "/others.yml", other);
        write(project, "target/others.yml", other);
        derive(project);
        Files.delete(project.resolve(CrdFiles.DIRECTORY + "/others.yml"));
        derive(project);

        assertThat(project.resolve("target/others.yml")).doesNotExist();
        assertThat(project.resolve("deploy/crds.yaml")).content().doesNotContain("others");
    }
}
