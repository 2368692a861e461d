package dev.watchkeeper.packaging.internal;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Finds the changes to a CRD that would lose data, or refuse an object that is valid today. Pure. */
public final class CrdComparison {
    private final JsonNode before;
    private final JsonNode after;
    private final String name;
    private final List<CrdChange> found = new ArrayList<>();

    private CrdComparison(JsonNode before, JsonNode after) {
        this.before = before;
        this.after = after;
        name = nameOf(after);
    }

    public static String nameOf(JsonNode crd) {
        return crd.at("/metadata/name").asString("");
    }

    /** The CRDs among some objects, by name. */
    public static Map<String, ObjectNode> among(List<ObjectNode> objects, String source) {
        Map<String, ObjectNode> crds = new TreeMap<>();
        for (ObjectNode object : objects) {
            if (object.path("kind").asString("").equals("CustomResourceDefinition")) {
                if (!object.path("apiVersion").asString("").equals("apiextensions.k8s.io/v1")
                        || object.at("/spec/versions").isEmpty()
                        || nameOf(object).isEmpty()) {
                    throw new IllegalArgumentException("the CRD '" + nameOf(object) + "' in " + source
                            + " needs apiextensions.k8s.io/v1, a name and versions");
                }
                crds.put(nameOf(object), object);
            }
        }
        return crds;
    }

    public static List<CrdChange> unsafe(JsonNode before, JsonNode after) {
        var comparison = new CrdComparison(before, after);
        comparison.compare();
        return comparison.found;
    }

    private void compare() {
        for (String pointer : List.of("/spec/scope", "/spec/names/kind")) {
            if (!before.at(pointer).equals(after.at(pointer))) {
                note(
                        "",
                        "its " + pointer.replaceFirst(".*/", "") + " changes from "
                                + before.at(pointer).asString("") + " to "
                                + after.at(pointer).asString(""));
            }
        }
        Map<String, JsonNode> kept = versions(after);
        versions(before)
                .forEach(
                        (version, old) -> compare(version, old, kept.getOrDefault(version, MissingNode.getInstance())));
        List<CrdChange> known = unconverted(before);
        unconverted(after).stream().filter(change -> !known.contains(change)).forEach(found::add);
    }

    private static Map<String, JsonNode> versions(JsonNode crd) {
        Map<String, JsonNode> versions = new LinkedHashMap<>();
        crd.at("/spec/versions")
                .forEach(version -> versions.put(version.path("name").asString(""), version));
        return versions;
    }

    private static boolean is(String flag, JsonNode version) {
        return version.path(flag).asBoolean(false);
    }

    private void compare(String version, JsonNode old, JsonNode now) {
        boolean stored = is("storage", old)
                || before.at("/status/storedVersions")
                        .valueStream()
                        .anyMatch(each -> each.asString("").equals(version));
        if (now.isMissingNode() && stored) {
            note(
                    version,
                    "the version is removed, and objects may be stored in it; store another, and run `watchkeeper migrate` first");
        } else if (is("served", old) && !is("served", now) && !is("deprecated", old)) {
            note(version, "the version is no longer served, so its clients are refused; ship it as deprecated first");
        }
        if (now.isMissingNode() || !(stored || is("served", old))) {
            return;
        }
        if (old.at("/subresources/status").isObject()
                != now.at("/subresources/status").isObject()) {
            note(
                    version,
                    "the status subresource is "
                            + (now.at("/subresources/status").isObject() ? "added" : "removed")
                            + ", so today's writes of a status would be dropped or refused");
        }
        if (old.at("/subresources/scale").isObject()
                && !now.at("/subresources/scale").isObject()) {
            note(version, "the scale subresource is removed");
        }
        new SchemaComparison((what, field) -> found.add(new CrdChange(name, version, what, field)))
                .compare(schema(old), schema(now), List.of());
    }

    private static JsonNode schema(JsonNode version) {
        return version.at("/schema/openAPIV3Schema");
    }

    /** Without a conversion, a write through one version drops what only another has. */
    private List<CrdChange> unconverted(JsonNode crd) {
        List<CrdChange> lost = new ArrayList<>();
        List<JsonNode> used = versions(crd).values().stream()
                .filter(version -> is("served", version) || is("storage", version))
                .toList();
        for (JsonNode from :
                crd.at("/spec/conversion/strategy").asString("").equals("Webhook") ? List.<JsonNode>of() : used) {
            for (JsonNode through : used) {
                new SchemaComparison((what, field) -> {
                            if (!field.isEmpty()) {
                                lost.add(new CrdChange(
                                        name,
                                        from.path("name").asString(""),
                                        SchemaComparison.text(field) + " is dropped by a write through "
                                                + through.path("name").asString("") + ", as there is no conversion",
                                        field));
                            }
                        })
                        .compare(schema(from), schema(through), List.of());
            }
        }
        return lost;
    }

    private void note(String version, String what) {
        found.add(new CrdChange(name, version, what, List.of()));
    }
}
