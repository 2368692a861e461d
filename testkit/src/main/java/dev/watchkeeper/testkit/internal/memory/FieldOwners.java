package dev.watchkeeper.testkit.internal.memory;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Server-side apply without a schema. An object is seen as a map from the path of each field, spelled as in
 * {@code fieldsV1}, to its value. A list is one field, except for conditions and owner references.
 */
final class FieldOwners {
    private static final Map<String, String> LIST_KEYS = Map.of("f:conditions", "type", "f:ownerReferences", "uid");
    private static final Set<String> OWNED_METADATA =
            Set.of("f:labels", "f:annotations", "f:finalizers", "f:ownerReferences");

    record Owner(String manager, String operation, String subresource) {}

    private final Map<Owner, Set<List<String>>> owners = new LinkedHashMap<>();

    FieldOwners(JsonNode object) {
        for (JsonNode entry : object.at("/metadata/managedFields")) {
            Set<List<String>> paths = new LinkedHashSet<>();
            parse(entry.path("fieldsV1"), List.of(), paths);
            owners.put(
                    new Owner(
                            entry.path("manager").asString(""),
                            entry.path("operation").asString(""),
                            entry.path("subresource").asString("")),
                    paths);
        }
    }

    /** The object with what is applied, and without what this owner alone had applied before. */
    ObjectNode apply(Owner owner, JsonNode live, JsonNode applied) {
        Map<List<String>, JsonNode> fields = fields(live);
        Map<List<String>, JsonNode> wanted = fields(applied);
        wanted.keySet().removeIf(path -> !isOwnable(path));
        Set<List<String>> before =
                requireNonNullElse(owners.put(owner, new LinkedHashSet<>(wanted.keySet())), Set.of());
        fields.keySet()
                .removeIf(path ->
                        before.contains(path) && owners.values().stream().noneMatch(held -> held.contains(path)));
        fields.putAll(wanted);
        ObjectNode tree = Json.object();
        fields.forEach((path, value) -> put(tree, path, value));
        return (ObjectNode) restore(tree);
    }

    /** Gives the fields that a write has changed to its owner, and notes all owners in the object. */
    void record(Owner owner, JsonNode before, ObjectNode after) {
        Map<List<String>, JsonNode> old = fields(before);
        Map<List<String>, JsonNode> now = fields(after);
        Predicate<List<String>> changed = path -> !Objects.equals(old.get(path), now.get(path));
        if (owner.operation.equals("Update")) {
            now.keySet().stream()
                    .filter(changed.and(FieldOwners::isOwnable))
                    .forEach(owners.computeIfAbsent(owner, unused -> new LinkedHashSet<>())::add);
        }
        ArrayNode entries = after.withObject("/metadata").putArray("managedFields");
        owners.forEach((each, paths) -> {
            paths.removeIf(path ->
                    old.containsKey(path) && changed.test(path) && !(each.equals(owner) && now.containsKey(path)));
            if (!paths.isEmpty()) {
                ObjectNode entry = entries.addObject()
                        .put("manager", each.manager)
                        .put("operation", each.operation)
                        .put("apiVersion", after.path("apiVersion").asString())
                        .put("fieldsType", "FieldsV1");
                if (!each.subresource.isEmpty()) {
                    entry.put("subresource", each.subresource);
                }
                ObjectNode held = entry.putObject("fieldsV1");
                paths.forEach(path -> put(held, path, Json.object()));
            }
        });
    }

    private static boolean isOwnable(List<String> path) {
        return path.get(0).equals("f:metadata")
                ? path.size() > 1 && OWNED_METADATA.contains(path.get(1))
                : !List.of("f:apiVersion", "f:kind").contains(path.get(0));
    }

    private static Map<List<String>, JsonNode> fields(JsonNode object) {
        Map<List<String>, JsonNode> fields = new LinkedHashMap<>();
        object.forEachEntry((name, value) -> collect(value, List.of("f:" + name), fields));
        return fields;
    }

    private static void collect(JsonNode node, List<String> path, Map<List<String>, JsonNode> fields) {
        String key = LIST_KEYS.get(path.get(path.size() - 1));
        if (node.isObject() && !node.isEmpty()) {
            node.forEachEntry((name, value) -> collect(value, child(path, "f:" + name), fields));
        } else if (key != null && node.isArray() && node.valueStream().allMatch(each -> each.has(key))) {
            node.forEach(each -> collect(each, child(path, "k:" + Json.object().set(key, each.get(key))), fields));
        } else if (!node.isNull()) {
            fields.put(path, node);
        }
    }

    private static void parse(JsonNode set, List<String> path, Set<List<String>> paths) {
        if (set.isEmpty() && !path.isEmpty()) {
            paths.add(path);
        }
        set.forEachEntry((name, inner) -> parse(inner, child(path, name), paths));
    }

    private static void put(ObjectNode root, List<String> path, JsonNode value) {
        ObjectNode parent = root;
        for (String name : path.subList(0, path.size() - 1)) {
            parent = parent.get(name) instanceof ObjectNode existing ? existing : parent.putObject(name);
        }
        String name = path.get(path.size() - 1);
        if (!(value.isObject() && parent.path(name).isObject())) {
            parent.set(name, value.deepCopy());
        }
    }

    private static JsonNode restore(JsonNode node) {
        if (!node.isObject() || node.isEmpty()) {
            return node;
        }
        if (node.propertyNames().iterator().next().startsWith("k:")) {
            return Json.object()
                    .arrayNode()
                    .addAll(node.valueStream().map(FieldOwners::restore).toList());
        }
        ObjectNode object = Json.object();
        node.forEachEntry((name, value) -> object.set(name.substring(2), restore(value)));
        return object;
    }

    private static List<String> child(List<String> path, String name) {
        return Stream.concat(path.stream(), Stream.of(name)).toList();
    }
}
