package dev.watchkeeper.packaging.check.internal;

import static dev.watchkeeper.webhook.internal.Schemas.is;

import dev.watchkeeper.packaging.check.internal.CrdChange.Sort;
import dev.watchkeeper.webhook.internal.Conversions;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Finds the changes to a CRD that may lose data, or refuse what is valid today. Pure. */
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

    public static boolean isCrd(JsonNode object) {
        return object.path("kind").asString("").equals("CustomResourceDefinition");
    }

    /** The CRDs among some objects, by name. */
    public static Map<String, ObjectNode> among(List<ObjectNode> objects, String source) {
        Map<String, ObjectNode> crds = new TreeMap<>();
        for (ObjectNode object : objects) {
            if (isCrd(object)) {
                if (!object.path("apiVersion").asString("").equals("apiextensions.k8s.io/v1")
                        || object.at("/spec/versions").isEmpty()
                        || nameOf(object).isEmpty()) {
                    throw new IllegalArgumentException("the CRD '" + nameOf(object) + "' in " + source
                            + " needs apiextensions.k8s.io/v1, a name and versions");
                }
                if (!object.equals(crds.computeIfAbsent(nameOf(object), unused -> object))) {
                    throw new IllegalArgumentException(source + " has two different CRDs named " + nameOf(object));
                }
            }
        }
        return crds;
    }

    public static List<CrdChange> unsafe(JsonNode before, JsonNode after) {
        var comparison = new CrdComparison(before, after);
        comparison.compare();
        return comparison.found;
    }

    /** What the server prunes when it stores anew an object of another version, for want of a conversion. */
    public static List<CrdChange> droppedByMigration(JsonNode crd) {
        var comparison = new CrdComparison(crd, crd);
        return versions(crd).values().stream()
                .filter(version -> !Conversions.isOn(crd) && comparison.mayHoldObjects(version))
                .flatMap(version -> comparison.droppedInStorage(version).stream())
                .toList();
    }

    private List<CrdChange> droppedInStorage(JsonNode version) {
        return dropped(version, storage(after), "is dropped once it is stored as ");
    }

    private void compare() {
        for (String pointer : List.of("/spec/scope", "/spec/names/kind")) {
            if (!before.at(pointer).equals(after.at(pointer))) {
                note(
                        Sort.REFUSES,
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
        Set<String> unchanged =
                unconverted(before).stream().map(CrdChange::toString).collect(Collectors.toSet());
        unconverted(after).stream()
                .filter(change -> !unchanged.contains(change.toString()))
                .forEach(found::add);
        if (Conversions.isOn(before) && !Conversions.isOn(after) && inUse(after).size() > 1) {
            note(Sort.UNJUDGED, "", "the conversion is removed, so values pass between its versions unchanged");
        }
        if (!Conversions.isOn(after)
                && !storage(before).path("name").equals(storage(after).path("name"))) {
            found.addAll(droppedInStorage(storage(before)));
        }
    }

    private static JsonNode storage(JsonNode crd) {
        return crd.at("/spec/versions")
                .valueStream()
                .filter(version -> is("storage", version))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    /** By name, in their order. */
    public static Map<String, JsonNode> versions(JsonNode crd) {
        Map<String, JsonNode> versions = new LinkedHashMap<>();
        crd.at("/spec/versions")
                .forEach(version -> versions.put(version.path("name").asString(""), version));
        return versions;
    }

    public static Set<String> removedVersions(JsonNode before, JsonNode after) {
        Set<String> removed = new LinkedHashSet<>(versions(before).keySet());
        removed.removeAll(versions(after).keySet());
        return removed;
    }

    private boolean mayHoldObjects(JsonNode version) {
        return is("storage", version)
                || before.at("/status/storedVersions").valueStream().anyMatch(version.path("name")::equals);
    }

    private List<JsonNode> inUse(JsonNode crd) {
        return versions(crd).values().stream()
                .filter(version -> is("served", version) || mayHoldObjects(version))
                .toList();
    }

    private void compare(String version, JsonNode old, JsonNode now) {
        boolean stored = mayHoldObjects(old);
        if (now.isMissingNode() && stored) {
            note(
                    Sort.LOSES,
                    version,
                    "the version is removed, and objects may be stored in it; store another, and run `watchkeeper migrate` first");
        } else if (is("served", old) && !is("served", now) && !is("deprecated", old)) {
            note(
                    Sort.REFUSES,
                    version,
                    "the version is no longer served, so its clients are refused; ship it as deprecated first");
        }
        if (now.isMissingNode() || !(stored || is("served", old))) {
            return;
        }
        if (old.at("/subresources/status").isObject()
                        != now.at("/subresources/status").isObject()
                && !Schemas.member(schema(old), "status").isMissingNode()) {
            note(
                    Sort.LOSES,
                    version,
                    "the status subresource is "
                            + (now.at("/subresources/status").isObject() ? "added" : "removed")
                            + ", so today's writes of a status would be dropped or refused");
        }
        if (old.at("/subresources/scale").isObject()
                && !now.at("/subresources/scale").isObject()) {
            note(Sort.REFUSES, version, "the scale subresource is removed");
        }
        JsonNode scale = now.at("/subresources/scale");
        for (String count : List.of("specReplicasPath", "statusReplicasPath")) {
            if (scale.has(count)
                    && !scale.get(count).equals(old.at("/subresources/scale").path(count))) {
                var field = new FieldPath(List.of(
                        scale.get(count).asString("").replaceFirst("^\\.", "").split("\\.", -1)));
                found.add(new CrdChange(
                        Sort.UNJUDGED,
                        name,
                        version,
                        field + " becomes a scale's replicas, so it must be from 0 to 2147483647",
                        "",
                        field.holds(value -> !value.isInt() || value.intValue() < 0)));
            }
        }
        Set<JsonNode> selectable = now.path("selectableFields").valueStream().collect(Collectors.toSet());
        old.path("selectableFields")
                .valueStream()
                .filter(field -> !selectable.contains(field))
                .forEach(field -> note(
                        Sort.REFUSES,
                        version,
                        field.path("jsonPath").asString("")
                                + " leaves the selectableFields, so lists and watches that select by it are refused"));
        found.addAll(SchemaComparison.between(schema(old), schema(now), name, version));
    }

    static JsonNode schema(JsonNode version) {
        return version.at("/schema/openAPIV3Schema");
    }

    /** Without a conversion, a write through one version drops what only another has. */
    private List<CrdChange> unconverted(JsonNode crd) {
        List<JsonNode> used = Conversions.isOn(crd) ? List.of() : inUse(crd);
        return used.stream()
                .flatMap(from -> used.stream()
                        .flatMap(through -> dropped(from, through, "is dropped by a write through ").stream()))
                .toList();
    }

    private List<CrdChange> dropped(JsonNode from, JsonNode through, String how) {
        return SchemaComparison.between(
                        schema(from), schema(through), name, from.path("name").asString(""))
                .stream()
                .filter(change -> !change.dropped().isEmpty())
                .map(change -> new CrdChange(
                        Sort.LOSES,
                        name,
                        change.version(),
                        change.dropped() + " " + how + through.path("name").asString("")
                                + ", as there is no conversion",
                        change.dropped(),
                        change.concerns()))
                .toList();
    }

    private void note(Sort sort, String version, String what) {
        found.add(new CrdChange(sort, name, version, what));
    }
}
