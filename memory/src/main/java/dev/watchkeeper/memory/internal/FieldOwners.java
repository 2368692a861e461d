package dev.watchkeeper.memory.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Server-side apply without a schema. An object is seen as a map from the path of each field, spelled as in
 * {@code fieldsV1}, to its value. A list is one field, unless {@link KindRules} knows its key.
 */
final class FieldOwners {

    private static final Set<String> OWNED_METADATA =
            Set.of("f:labels", "f:annotations", "f:finalizers", "f:ownerReferences");

    record Owner(String manager, String operation, String subresource) {}

    private final Map<Owner, Set<List<String>>> owners = new LinkedHashMap<>();

    private final MemoryKinds.Served kind;

    FieldOwners(MemoryKinds.Served kind, JsonNode object) {
        this.kind = kind;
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
        JsonNode result = restore(tree);
        order("", result, live, applied);
        return (ObjectNode) result;
    }

    /** Gives the fields that a write has changed to its owner, and returns the entries of all owners. */
    ArrayNode record(Owner owner, JsonNode before, ObjectNode after) {
        Map<List<String>, JsonNode> old = fields(before);
        Map<List<String>, JsonNode> now = fields(after);
        Predicate<List<String>> changed = path -> !Objects.equals(old.get(path), now.get(path));
        if (owner.operation.equals("Update")) {
            now.keySet().stream()
                    .filter(path -> isOwnable(path) && changed.test(path))
                    .forEach(owners.computeIfAbsent(owner, unused -> new LinkedHashSet<>())::add);
        }
        ArrayNode entries = after.arrayNode();
        owners.forEach((each, paths) -> {
            paths.removeIf(path -> changed.test(path) && !(each.equals(owner) && now.containsKey(path)));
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
        return entries;
    }

    private static boolean isOwnable(List<String> path) {
        return path.get(0).equals("f:metadata")
                ? path.size() > 1 && OWNED_METADATA.contains(path.get(1))
                : !List.of("f:apiVersion", "f:kind").contains(path.get(0));
    }

    private Map<List<String>, JsonNode> fields(JsonNode object) {
        Map<List<String>, JsonNode> fields = new LinkedHashMap<>();
        object.forEachEntry((name, value) -> collect(value, "/" + name, List.of("f:" + name), fields));
        return fields;
    }

    private void collect(JsonNode node, String plainPath, List<String> path, Map<List<String>, JsonNode> fields) {
        String key = node.isArray() ? KindRules.mergeKey(kind, plainPath) : "";
        if (node.isObject() && !node.isEmpty() && !KindRules.isAtomic(kind, plainPath)) {
            node.forEachEntry(
                    (name, value) -> collect(value, plainPath + "/" + name, child(path, "f:" + name), fields));
        } else if (!key.isEmpty() && node.valueStream().allMatch(each -> each.has(key))) {
            node.forEach(each ->
                    collect(each, plainPath, child(path, "k:" + Json.object().set(key, each.get(key))), fields));
        } else if (plainPath.equals("/metadata/finalizers")) {
            node.forEach(each -> fields.put(child(path, "v:" + each), each));
        } else if (!node.isNull()) {
            fields.put(path, node);
        }
    }

    /**
     * The elements that are applied take the order in which they are. Others stay behind the element that they
     * followed.
     */
    private void order(String path, JsonNode node, JsonNode live, JsonNode applied) {
        String key = node.isArray() ? KindRules.mergeKey(kind, path) : "";
        node.forEachEntry((name, value) -> order(path + "/" + name, value, live.path(name), applied.path(name)));
        if (key.isEmpty() || !(node instanceof ArrayNode list)) {
            return;
        }
        Map<JsonNode, JsonNode> left = new LinkedHashMap<>();
        list.forEach(each -> left.put(each.path(key), each));
        List<JsonNode> wanted =
                applied.valueStream().map(each -> each.path(key)).toList();
        if (left.size() < list.size()) {
            return;
        }
        Map<JsonNode, JsonNode> was = new LinkedHashMap<>();
        live.forEach(each -> was.put(each.path(key), each));
        Deque<JsonNode> old = new ArrayDeque<>(was.keySet());
        old.retainAll(left.keySet());
        list.removeAll();
        for (JsonNode each : applied) {
            JsonNode id = each.path(key);
            while (!old.isEmpty()
                    && !old.element().equals(id)
                    && (!wanted.contains(old.element()) || old.contains(id))) {
                JsonNode passed = old.remove();
                if (!wanted.contains(passed)) {
                    list.add(left.get(passed));
                }
            }
            old.remove(id);
            JsonNode merged = left.remove(id);
            if (merged != null) {
                order(path, merged, was.getOrDefault(id, MissingNode.getInstance()), each);
                list.add(merged);
            }
        }
        old.stream().filter(id -> !wanted.contains(id)).forEach(id -> list.add(left.get(id)));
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
        String first = node.isObject() && !node.isEmpty()
                ? node.propertyNames().iterator().next()
                : "";
        if (first.startsWith("k:") || first.startsWith("v:")) {
            return Json.object()
                    .arrayNode()
                    .addAll(node.valueStream().map(FieldOwners::restore).toList());
        }
        if (!first.startsWith("f:")) {
            return node;
        }
        ObjectNode object = Json.object();
        node.forEachEntry((name, value) -> object.set(name.substring(2), restore(value)));
        return object;
    }

    private static List<String> child(List<String> path, String name) {
        List<String> child = new ArrayList<>(path.size() + 1);
        child.addAll(path);
        child.add(name);
        return child;
    }
}
