package dev.watchkeeper.client.internal.state;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Moves an object's {@code managedFields} to one version of its kind. Pure. */
public final class FieldManagers {
    private FieldManagers() {}

    /**
     * A merge patch, conditional on this state, after which no entry names another version. Each manager keeps those of
     * its fields that have the same path here. A field that was renamed is left without an owner.
     */
    public static ObjectNode movingTo(String apiVersion, JsonNode object) {
        ObjectNode patch = Json.object();
        ObjectNode metadata =
                patch.putObject("metadata").set("resourceVersion", object.at("/metadata/resourceVersion"));
        JsonNode entries = object.at("/metadata/managedFields").deepCopy();
        if (entries.valueStream()
                .allMatch(entry -> entry.path("apiVersion").asString("").equals(apiVersion))) {
            return patch;
        }
        Map<List<JsonNode>, ObjectNode> moved = new LinkedHashMap<>();
        for (JsonNode each : entries) {
            var entry = (ObjectNode) each;
            if (!entry.path("apiVersion").asString("").equals(apiVersion)) {
                dropAbsent(entry.put("apiVersion", apiVersion).withObject("/fieldsV1"), List.of(object));
            }
            ObjectNode first = moved.putIfAbsent(
                    List.of(entry.path("manager"), entry.path("operation"), entry.path("subresource")), entry);
            if (first != null) {
                ManagedFields.union(first, "fieldsV1", entry.path("fieldsV1"));
            }
        }
        List<ObjectNode> kept = moved.values().stream()
                .filter(entry -> !entry.path("fieldsV1").isEmpty())
                .toList();
        // Without any entry, the server would invent an owner of every field at the next apply.
        metadata.putArray("managedFields")
                .addAll(
                        !kept.isEmpty()
                                ? kept
                                : List.of(moved.values()
                                        .iterator()
                                        .next()
                                        .set(
                                                "fieldsV1",
                                                Json.object()
                                                        .set(
                                                                "f:metadata",
                                                                Json.object().set("f:name", Json.object())))));
        return patch;
    }

    /** The elements of a list are not told apart: a field of one counts as present if any has it. */
    private static void dropAbsent(ObjectNode fields, List<JsonNode> values) {
        for (String name : List.copyOf(fields.propertyNames())) {
            List<JsonNode> inner = values.stream()
                    .flatMap(value -> name.startsWith("f:")
                            ? Stream.ofNullable(value.get(name.substring(2)))
                            : name.equals(".") ? Stream.of(value) : value.valueStream())
                    .toList();
            ObjectNode set = fields.withObjectProperty(name);
            boolean leaf = set.isEmpty();
            dropAbsent(set, inner);
            if (inner.isEmpty() || (!leaf && set.isEmpty())) {
                fields.remove(name);
            }
        }
    }
}
