package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.parts.internal.patch.StrategicMerge;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The objects of {@code deploy/} with its patches applied, and what else its kustomization asks for. */
final class Kustomization {
    static final String CRDS = "crds.yaml";
    private static final String POD_PATCH = "pod-patch.yaml";

    /** A chart has a namespace and an image of its own. */
    private static final Set<String> UNDERSTOOD = Set.of(
            "apiVersion", "kind", "metadata", "resources", "patches", "patchesStrategicMerge", "images", "namespace");

    /** By the file that they come from. */
    final Map<String, List<ObjectNode>> files = new LinkedHashMap<>();

    /** What has not been applied, as it is named in the kustomization. */
    final List<String> omitted = new ArrayList<>();

    final JsonNode image;
    private final Path deploy;

    Kustomization(Path deploy) throws IOException {
        this.deploy = deploy;
        JsonNode root = Yaml.read(deploy.resolve("kustomization.yaml")).stream()
                .findFirst()
                .orElseGet(Json::object);
        image = root.at("/images/0");
        for (String name : Stream.concat(
                        Stream.of(CRDS, "namespace.yaml"),
                        root.path("resources").valueStream().map(JsonNode::asString))
                .toList()) {
            if (!Files.isRegularFile(deploy.resolve(name))) {
                throw new IOException("a chart is made of plain files, and " + deploy.resolve(name) + " is none");
            }
            files.put(name, new ArrayList<>(Yaml.read(deploy.resolve(name))));
        }
        root.propertyNames().stream().filter(name -> !UNDERSTOOD.contains(name)).forEach(omitted::add);
        if (root.path("images").size() > 1) {
            omitted.add("every image but the first");
        }
        List<JsonNode> patches = new ArrayList<>();
        root.path("patchesStrategicMerge")
                .forEach(each ->
                        patches.add(Json.object().set(each.asString("").contains(":") ? "patch" : "path", each)));
        root.path("patches").forEach(patches::add);
        if (patches.stream().noneMatch(each -> each.path("path").asString("").equals(POD_PATCH))) {
            patches.add(0, Json.object().put("path", POD_PATCH));
        }
        for (JsonNode patch : patches) {
            apply(patch);
        }
    }

    private void apply(JsonNode entry) throws IOException {
        String name = entry.has("path") ? "the patch " + entry.get("path").asString("") : "an inline patch";
        String text = entry.has("path")
                ? Yaml.text(deploy.resolve(entry.get("path").asString("")))
                : entry.path("patch").asString("");
        for (JsonNode patch : Yaml.documents(text, name)) {
            JsonNode target = entry.has("target")
                    ? entry.get("target")
                    : Json.object()
                            .put("kind", Pattern.quote(patch.path("kind").asString("")))
                            .put(
                                    "name",
                                    Pattern.quote(patch.at("/metadata/name").asString("")));
            try {
                files.forEach((file, objects) -> {
                    objects.replaceAll(
                            object -> !file.equals(CRDS) && selects(target, object) ? patched(object, patch) : object);
                    objects.removeIf(ObjectNode::isEmpty);
                });
            } catch (IllegalArgumentException e) {
                omitted.add(name + " (" + Text.of(e) + ")");
            }
        }
    }

    private static boolean selects(JsonNode target, JsonNode object) {
        String apiVersion = object.path("apiVersion").asString("");
        Map<String, String> names = Map.of(
                "group", apiVersion.replaceFirst("/?[^/]*$", ""),
                "version", apiVersion.replaceFirst(".*/", ""),
                "kind", object.path("kind").asString(""),
                "name", object.at("/metadata/name").asString(""),
                "namespace", object.at("/metadata/namespace").asString(""));
        Map<String, String> selectors =
                Map.of("labelSelector", "/metadata/labels", "annotationSelector", "/metadata/annotations");
        return target.propertyStream().allMatch(term -> {
            String wanted = term.getValue().asString("");
            String pointer = selectors.get(term.getKey());
            return pointer == null
                    ? wanted.isEmpty() || names.getOrDefault(term.getKey(), "").matches(wanted)
                    : Selector.parse(wanted)
                            .matches(object.at(pointer)
                                    .propertyStream()
                                    .collect(Collectors.toMap(
                                            Map.Entry::getKey,
                                            each -> each.getValue().asString(""))));
        });
    }

    /** Empty if the patch deletes the object. */
    private static ObjectNode patched(ObjectNode object, JsonNode patch) {
        JsonNode result;
        if (patch instanceof ObjectNode partial) {
            ObjectNode change = partial.deepCopy().without(List.of("apiVersion", "kind"));
            change.withObject("/metadata").remove(List.of("name", "namespace"));
            boolean builtIn = object.path("apiVersion").asString("").matches("([^.]*|.*\\.k8s\\.io/.*)");
            result = builtIn || change.has("$patch")
                    ? StrategicMerge.merge(object, change)
                    : JsonPatches.merged(object, change);
        } else {
            result = JsonPatches.apply(patch, object);
        }
        return result instanceof ObjectNode changed ? changed : Json.object();
    }
}
