package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A project that starts from someone's CRD, as Helm and Kustomize render it and as the server takes that. */
class InstallsTest extends ClusterTest {
    /** No object with only the required fields is valid. */
    private static final String CRD = """
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata: {name: octopi.GROUP}
            spec:
              group: GROUP
              scope: Namespaced
              names: {kind: Octopus, plural: octopi}
              versions:
              - name: v1
                served: true
                storage: true
                schema:
                  openAPIV3Schema:
                    type: object
                    x-kubernetes-validations: [{rule: self.metadata.name == 'only'}]
                    properties:
                      spec:
                        type: object
                        required: [code]
                        oneOf: [{required: [tank]}, {required: [sea]}]
                        x-kubernetes-validations: [{rule: has(self.arms) && self.arms == 8}]
                        properties:
                          code: {type: string, pattern: '^oct-[0-9]{4}$'}
                          arms: {type: integer}
                          tank: {type: object, required: [litres], properties: {litres: {type: integer, minimum: 200}}}
                          sea: {type: string}
            """;

    @TempDir
    Path directory;

    private String run(Object... command) {
        return cluster.closing(new Spawned(List.of(command))).output();
    }

    private String kubectl(Object... arguments) {
        return run(Stream.concat(
                        Stream.of(required(cluster.controlPlane().kubectl(), "kubectl"), "--kubeconfig", kubeconfig()),
                        Arrays.stream(arguments))
                .toArray());
    }

    /** What Argo CD compares: all that is written must come back. */
    private void assertServerReturns(String manifests) throws IOException {
        Path file = Files.writeString(directory.resolve("rendered.yaml"), manifests);
        List<ObjectNode> returned = Yaml.read(
                kubectl("create", "--dry-run=server", "--validate=strict", "-o", "yaml", "-f", file), "the answer");
        List<ObjectNode> written = Yaml.read(manifests, "the manifests");
        assertThat(returned).hasSameSizeAs(written);
        IntStream.range(0, written.size())
                .forEach(i -> assertHolds(written.get(i).path("kind").asString(), returned.get(i), written.get(i)));
    }

    private static void assertHolds(String path, JsonNode returned, JsonNode written) {
        assertThat(returned.isMissingNode()).as("%s is dropped", path).isFalse();
        written.forEachEntry((name, value) -> assertHolds(path + "." + name, returned.path(name), value));
        IntStream.range(0, written.isArray() ? written.size() : 0)
                .forEach(i -> assertHolds(path, returned.path(i), written.get(i)));
        if (written.isValueNode()) {
            assertThat(Json.text(returned)).as(path).isEqualTo(Json.text(written));
        }
    }

    private static JsonNode first(String kind, String manifests) {
        return Yaml.read(manifests, "the manifests").stream()
                .filter(object -> object.path("kind").asString().equals(kind))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void theWidgetProjectWorksForGitOpsInAnotherNamespace() throws IOException {
        Path project = Path.of("../examples/widget").toRealPath();
        Files.writeString(
                directory.resolve("kustomization.yaml"),
                "namespace: " + cluster.namespace() + "\nresources: ["
                        + directory.toRealPath().relativize(project) + "]");
        String manifests = kubectl("kustomize", directory);

        assertThat(manifests).doesNotContain("widget-system");
        assertThat(first("ServiceAccount", manifests).at("/metadata/name"))
                .isEqualTo(first("ClusterRoleBinding", manifests).at("/subjects/0/name"));
        assertThat(Json.text(first("CustomResourceDefinition", manifests).get("metadata")))
                .contains("Delete=false");
        assertServerReturns(Yaml.write(Yaml.read(manifests, "the manifests").stream()
                .filter(object -> !object.path("kind").asString().equals("Namespace"))
                .toList()));
    }

    @Test
    void aCrdBecomesAProjectWithAValidSampleAndAChart() throws IOException {
        String crd = CRD.replace("GROUP", newGroup());
        Path project = directory.resolve("project");
        spawn(Main.class, "new", project, "--from-crd", Files.writeString(directory.resolve("their file"), crd))
                .output();
        assertThat(project.resolve("deploy/crds.yaml")).content().endsWith(crd);
        assertThat(project.resolve("deploy/role.yaml")).content().contains("[octopi]");
        cluster.controlPlane()
                .installCrd(project.resolve("deploy/crds.yaml").toUri().toURL());
        kubectl("create", "-n", cluster.namespace(), "-f", project.resolve("sample.yaml"));

        Path kustomization = project.resolve("deploy/kustomization.yaml");
        Files.writeString(
                kustomization,
                "nameSuffix: -x\n" + Files.readString(kustomization).replace("patches:", """
                patches:
                - target: {kind: Deployment}
                  patch: '[{op: add, path: /spec/template/spec/containers/0/env, value: [{name: PATCHED, value: "{{ `as text` }}"}]}]'
                - patch: '{kind: Deployment, metadata: {name: octopus-operator}, spec: {template: {spec: {nodeSelector: {disk: ssd}}}}}'"""));
        Spawned added = spawn(Main.class, "add", "chart", "--dir", project);
        added.output();
        assertThat(added.err()).contains("the chart lacks nameSuffix");

        Function<String, Spawned> helm = values -> cluster.closing(new Spawned(List.of(
                program("helm"),
                "template",
                "op",
                project.resolve("chart"),
                "-n",
                cluster.namespace(),
                "--set-json",
                values)));
        String plain = helm.apply("replicas=2").output();
        assertThat(plain)
                .contains("{{ `as text` }}", "disk: ssd", "kind: Job")
                .doesNotContain("octopus-system", "-metrics");
        assertServerReturns(plain);

        String full = helm.apply("""
                imagePullSecrets=[{"name":"registry"}],env=[{"name":"MORE","value":"1"}],watchNamespaces=["a","b"],nodeSelector={"zone":"a"},\
                tolerations=[{"key":"k","operator":"Exists"}],commonLabels={"team":"sea"},podLabels={"app.kubernetes.io/name":"other"},\
                podAnnotations={"mesh":"off"},serviceAccount.annotations={"role":"r"},metrics.serviceMonitor.enabled=true,image.pullPolicy="Always\"""").output();
        JsonNode pod = first("Deployment", full).at("/spec/template");
        assertThat(pod.at("/spec/containers/0/env").findValuesAsString("value"))
                .containsExactly("{{ `as text` }}", "a,b", "1");
        assertThat(Json.text(pod.at("/metadata/labels")))
                .isEqualTo("{\"app.kubernetes.io/name\":\"octopus-operator\",\"team\":\"sea\"}");
        assertThat(List.of(pod, first("Job", full).at("/spec/template")))
                .allSatisfy(each -> assertThat(Json.text(each))
                        .contains("registry", "{\"zone\":\"a\"}", "Exists", "mesh", "Always"));
        assertThat(first("ServiceMonitor", full).at("/spec/selector/matchLabels/app.kubernetes.io~1name"))
                .isEqualTo(first("Service", full).at("/metadata/labels/app.kubernetes.io~1name"));
        List<ObjectNode> objects = Yaml.read(full, "the chart");
        assertThat(objects)
                .allSatisfy(
                        object -> assertThat(object.at("/metadata/labels/team").asString(""))
                                .isEqualTo("sea"));
        assertServerReturns(Yaml.write(objects.stream()
                .filter(object -> !object.path("kind").asString().equals("ServiceMonitor"))
                .toList()));

        assertThat(helm.apply("crds.enabled=false,replicas=0").output())
                .contains("replicas: 0")
                .doesNotContain("kind: Job");
        Spawned mistyped = helm.apply("replicaCount=3");
        assertThat(mistyped.exit()).isOne();
        assertThat(mistyped.err()).contains("replicaCount");
    }
}
