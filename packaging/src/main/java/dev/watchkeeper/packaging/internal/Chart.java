package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A Helm chart whose templates are a project's manifests, with the namespace, the image and the size left open. */
public final class Chart {
    private static final String HEADER = "{{- /* Written by the build from deploy/. Change that instead. */}}\n";
    static final String NAMESPACE = "HELM_NAMESPACE";
    static final String CLASS_PATH = "HELM_CLASS_PATH";
    private static final Map<String, String> VALUES = Map.of(
            CLASS_PATH,
            "{{ .Values.classPath | default \"/app/lib/*:/app/lib/main/*:/app/lib/boot/*\" | quote }}",
            NAMESPACE,
            "{{ .Release.Namespace | quote }}",
            "HELM_IMAGE",
            "{{ printf \"%s:%s\" .Values.image.repository (.Values.image.tag | toString) | quote }}",
            "HELM_REPLICAS",
            "{{ .Values.replicas }}",
            "HELM_RESOURCES",
            "{{ toJson .Values.resources }}");

    private static final String CRDS = "crds.yaml";

    /** An uninstall leaves what is in it. */
    private static final String KEPT = "namespace.yaml";

    private final Path deploy;
    private final ObjectNode kustomization;
    private final Map<String, List<ObjectNode>> files = new LinkedHashMap<>();
    private final ObjectNode deployment;

    public Chart(Path deploy) throws IOException {
        this.deploy = deploy;
        kustomization = Yaml.read(deploy.resolve("kustomization.yaml")).stream()
                .findFirst()
                .orElseGet(Json::object);
        for (String name : Stream.concat(
                        Stream.of(CRDS, KEPT),
                        kustomization.path("resources").valueStream().map(JsonNode::asString))
                .toList()) {
            if (!Files.isRegularFile(deploy.resolve(name))) {
                throw new IOException("a chart is made of plain files, and " + deploy.resolve(name) + " is none");
            }
            files.put(name.replace('/', '-'), Yaml.read(deploy.resolve(name)));
        }
        deployment = files.values().stream()
                .flatMap(List::stream)
                .filter(object -> object.path("kind").asString("").equals("Deployment"))
                .findFirst()
                .orElseThrow(() -> new IOException(deploy + " has no Deployment"));
    }

    private ObjectNode container() {
        return (ObjectNode) deployment.at("/spec/template/spec/containers/0");
    }

    /** The files that are the user's from then on. */
    public Map<String, String> startingFiles() {
        JsonNode image = kustomization.at("/images/0");
        ObjectNode values = Json.object();
        values.putObject("image")
                .put(
                        "repository",
                        image.path("newName").asString(container().path("image").asString()))
                .put("tag", image.path("newTag").asString("latest"));
        values.put("replicas", deployment.at("/spec/replicas").asInt(1))
                .set("resources", container().withObject("/resources").deepCopy());
        ObjectNode chart = Json.object()
                .put("apiVersion", "v2")
                .put("name", deployment.at("/metadata/name").asString())
                .put("version", "0.1.0");
        return new TreeMap<>(
                Map.of("Chart.yaml", Yaml.write(List.of(chart)), "values.yaml", Yaml.write(List.of(values))));
    }

    /** By their names in the chart. */
    public Map<String, String> templates() throws IOException {
        String namespace = deployment.at("/metadata/namespace").asString("");
        JsonNode patch = Yaml.read(deploy.resolve("pod-patch.yaml")).get(0).at("/spec/template");
        Trees.merged(
                deployment.withObject("/spec/template/metadata"),
                patch.has("metadata") ? patch.get("metadata") : Json.object());
        patch.at("/spec/containers").forEach(more -> Trees.merged(container(), more));
        if (patch.get("spec") instanceof ObjectNode pod) {
            deployment.withObject("/spec/template/spec").setAll(pod.without("containers"));
        }
        container().put("image", "HELM_IMAGE").put("resources", "HELM_RESOURCES");
        deployment.withObject("/spec").put("replicas", "HELM_REPLICAS");
        files.computeIfPresent(
                CRDS,
                (name, objects) -> new ChartHooks(
                                deployment,
                                List.copyOf(CrdComparison.among(objects, name).values()))
                        .objects());
        Map<String, String> templates = new TreeMap<>();
        files.forEach((name, all) -> {
            List<ObjectNode> objects = all.stream()
                    .filter(object -> !object.path("kind").asString("").equals("Namespace"))
                    .toList();
            for (ObjectNode object : objects) {
                object.findParents("namespace").stream()
                        .filter(parent -> parent.get("namespace").asString("").equals(namespace))
                        .forEach(parent -> ((ObjectNode) parent).put("namespace", NAMESPACE));
                object.findValues("namespaceSelector").stream()
                        .flatMap(selector -> selector.findValues("values").stream())
                        .filter(values -> values.equals(Json.treeOf(List.of(namespace))))
                        .forEach(values -> ((ArrayNode) values).removeAll().add(NAMESPACE));
                if (name.equals(KEPT)) {
                    object.withObject("/metadata/annotations").put("helm.sh/resource-policy", "keep");
                }
            }
            String text = Yaml.write(objects).replace("{{", "{{ \"{{\" }}");
            for (Map.Entry<String, String> value : VALUES.entrySet()) {
                text = text.replace(value.getKey(), value.getValue());
            }
            templates.put("templates/" + name, HEADER + text);
        });
        return templates;
    }
}
