package dev.watchkeeper.packaging.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A Helm chart whose templates are a project's manifests, with what an install decides left to the values. */
public final class Chart {
    /** Zero is a number of replicas, and would count as absent in a slot. */
    private static final String REPLICAS = "HELM_REPLICAS";

    /** Helm reads a number in a file as a float, which would turn the tag 1.10 into 1.1. */
    private static final String TAG =
            "(kindIs \"float64\" .Values.image.tag | ternary \"\" (toString .Values.image.tag) | required \"put image.tag in quotes\")";

    private final Kustomization manifests;
    private final ObjectNode deployment;

    public Chart(Path deploy) throws IOException {
        manifests = new Kustomization(deploy);
        deployment = manifests.files.values().stream()
                .flatMap(List::stream)
                .filter(object -> is("Deployment", object))
                .findFirst()
                .orElseThrow(() -> new IOException(deploy + " has no Deployment"));
    }

    private static boolean is(String kind, JsonNode object) {
        return object.path("kind").asString("").equals(kind);
    }

    /** A patch may have put a sidecar first. */
    static ObjectNode containerOf(JsonNode deployment) {
        JsonNode containers = deployment.at("/spec/template/spec/containers");
        return (ObjectNode) containers
                .valueStream()
                .filter(container -> container.path("name").asString("").equals("operator"))
                .findFirst()
                .orElseGet(() -> containers.required(0));
    }

    static String resource(String name) {
        try (InputStream in = requireNonNull(Chart.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** What the kustomization does and the chart does not, a line each. */
    public List<String> omissions() {
        return manifests.omitted.stream()
                .map(what -> "WARNING: the chart lacks " + Text.line(what, 400)
                        + " of deploy/kustomization.yaml. Write that into a manifest, a patch or the chart's values.")
                .toList();
    }

    /** A line for each value that {@code deploy/} has too, and in which the user's values differ. */
    public List<String> departuresOf(Path values) throws IOException {
        List<ObjectNode> users = Files.exists(values) ? Yaml.read(values) : List.of();
        ObjectNode deployed = startingValues();
        return Stream.of("/image/repository", "/image/tag", "/replicas", "/resources")
                .filter(value ->
                        users.stream().anyMatch(own -> !Json.text(own.at(value)).equals(Json.text(deployed.at(value)))))
                .map(value -> "chart/values.yaml has another "
                        + value.substring(1).replace('/', '.') + " than deploy/, and Helm uses the chart's.")
                .toList();
    }

    private ObjectNode startingValues() {
        ObjectNode container = containerOf(deployment);
        ObjectNode values = Json.object();
        values.putObject("image")
                .put(
                        "repository",
                        manifests
                                .image
                                .path("newName")
                                .asString(container.path("image").asString()))
                .put("tag", manifests.image.path("newTag").asString("latest"));
        values.put("replicas", deployment.at("/spec/replicas").asInt(1))
                .set("resources", container.withObject("/resources"));
        return values;
    }

    /** The files that are the user's from then on. */
    public Map<String, String> startingFiles() {
        ObjectNode chart = Json.object()
                .put("apiVersion", "v2")
                .put("name", deployment.at("/metadata/name").asString())
                .put("version", "0.1.0");
        return new TreeMap<>(Map.of(
                "Chart.yaml",
                Yaml.write(List.of(chart)),
                "values.yaml",
                Yaml.write(List.of(startingValues())) + resource("values.yaml")));
    }

    /** By their names in the chart. It uses up the manifests, so it comes after {@link #startingFiles}. */
    public Map<String, String> templates() {
        var slots = new Slots();
        Map<String, String> templates = new TreeMap<>();
        metrics().ifPresent(text -> templates.put("templates/chart-metrics.yaml", text));
        String namespace = deployment.at("/metadata/namespace").asString("");
        String account = deployment.at("/spec/template/spec/serviceAccountName").asString("");
        openToValues(slots);
        manifests.files.computeIfPresent(
                Kustomization.CRDS,
                (name, objects) -> new ChartHooks(
                                deployment,
                                List.copyOf(CrdComparison.among(objects, name).values()),
                                slots)
                        .objects());
        manifests.files.forEach((name, all) -> {
            List<ObjectNode> objects =
                    all.stream().filter(object -> !is("Namespace", object)).toList();
            for (ObjectNode object : objects) {
                moveToRelease(object, namespace);
                ObjectNode metadata = object.withObject("/metadata");
                boolean isAccount = is("ServiceAccount", object)
                        && metadata.path("name").asString("").equals(account);
                // A Pod that stops in an uninstall still needs its account.
                if (isAccount || name.equals("namespace.yaml")) {
                    metadata.withObject("/annotations").put("helm.sh/resource-policy", "keep");
                }
                if (isAccount) {
                    slots.merge(metadata, "annotations", "serviceAccount.annotations");
                }
                slots.merge(metadata, "labels", "commonLabels");
            }
            String text = slots.render(objects)
                    .replace(REPLICAS, "{{ .Values.replicas }}")
                    .replace(
                            ChartHooks.CLASS_PATH,
                            "{{ .Values.classPath | default \"/app/lib/*:/app/lib/main/*:/app/lib/boot/*\" | quote }}");
            if (!objects.isEmpty()) {
                templates.put(
                        "templates/" + name.replace('/', '-'),
                        name.equals(Kustomization.CRDS)
                                ? "{{- if ne (toString " + Slots.value("crds.enabled") + ") \"false\" }}\n" + text
                                        + "{{- end }}\n"
                                : text);
            }
        });
        return templates;
    }

    private void openToValues(Slots slots) {
        deployment.withObject("/spec").put("replicas", REPLICAS);
        slots.merge(deployment.withObject("/metadata"), "annotations", "deploymentAnnotations");
        ObjectNode metadata = deployment.withObject("/spec/template/metadata");
        slots.merge(metadata, "labels", "podLabels", "commonLabels");
        slots.merge(metadata, "annotations", "podAnnotations");

        ObjectNode pod = deployment.withObject("/spec/template/spec");
        Stream.of(
                        "nodeSelector",
                        "affinity",
                        "tolerations",
                        "topologySpreadConstraints",
                        "priorityClassName",
                        "securityContext")
                .forEach(field -> slots.replace(pod, field, field));
        Stream.of("imagePullSecrets", "volumes").forEach(field -> slots.append(pod, field, Slots.value(field)));

        ObjectNode container = containerOf(deployment);
        slots.fill(
                container,
                "image",
                "print .Values.image.repository \":\" " + TAG
                        + " (empty .Values.image.digest | ternary \"\" (print \"@\" .Values.image.digest))");
        slots.replace(container, "imagePullPolicy", "image.pullPolicy");
        slots.fill(container, "resources", Slots.value("resources"));
        slots.replace(container, "securityContext", "containerSecurityContext");
        slots.append(
                container,
                "env",
                "empty .Values.watchNamespaces | ternary (list) (list (dict \"name\" \"WATCHKEEPER_NAMESPACES\" \"value\" (join \",\" .Values.watchNamespaces)))",
                Slots.value("env"));
        Stream.of("envFrom", "volumeMounts").forEach(field -> slots.append(container, field, Slots.value(field)));
    }

    private static void moveToRelease(ObjectNode object, String namespace) {
        object.findParents("namespace").stream()
                .filter(parent -> parent.get("namespace").asString("").equals(namespace))
                .forEach(parent -> ((ObjectNode) parent).put("namespace", Slots.NAMESPACE));
        object.findValues("namespaceSelector").stream()
                .flatMap(selector -> selector.findValues("values").stream())
                .filter(values -> values.equals(Json.treeOf(List.of(namespace))))
                .forEach(values -> ((ArrayNode) values).removeAll().add(Slots.NAMESPACE));
    }

    /** The metrics are on the port of the probes, whose path tells the framework. */
    private Optional<String> metrics() {
        JsonNode probe = containerOf(deployment).at("/readinessProbe/httpGet");
        String ready = probe.path("path").asString("");
        String path = ready.startsWith("/actuator/")
                ? "/actuator/prometheus"
                : ready.startsWith("/q/") ? "/q/metrics" : "/metrics";
        return Optional.of(probe)
                .filter(given -> given.has("port"))
                .map(given -> resource("metrics.yaml")
                        .replace(
                                "NAME",
                                deployment.at("/metadata/name").asString().replaceFirst("^(.{0,54}[^-.]).*", "$1")
                                        + "-metrics")
                        .replace("PORT", Json.text(given.get("port")))
                        .replace("PATH", path)
                        .replace("SELECTOR", Json.text(deployment.at("/spec/selector/matchLabels"))));
    }
}
