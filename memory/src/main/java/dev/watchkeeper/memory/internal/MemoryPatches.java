package dev.watchkeeper.memory.internal;

import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** The three sorts of patch other than an apply. */
final class MemoryPatches {
    private MemoryPatches() {}

    /** The live object is left as it is. */
    static ObjectNode apply(MemoryObjects.Address at, String contentType, JsonNode live, JsonNode patch) {
        if (contentType.contains("strategic")) {

            return (ObjectNode) strategic(at.kind(), "", live.deepCopy(), patch);
        }
        if (!patch.isArray()) {
            return (ObjectNode) JsonPatches.merged(live.deepCopy(), patch);
        }
        JsonNode result = live;
        for (JsonNode operation : patch) {
            // The server lets a replace add a key.
            JsonPointer path = JsonPointer.compile(operation.path("path").asString(""));
            boolean adds = operation.path("op").asString("").equals("replace")
                    && !path.matches()
                    && result.at(path.head()).isObject();
            if (operation.path("op").asString("").equals("remove")
                    && result.at(path).isMissingNode()) {
                throw new MemoryRefusal(422, "Invalid", at, "cannot be patched: there is no " + path);
            }
            try {
                result = JsonPatches.apply(
                        Json.object()
                                .arrayNode()
                                .add(adds ? ((ObjectNode) operation).deepCopy().put("op", "add") : operation),
                        result);
            } catch (IllegalArgumentException e) {
                throw new MemoryRefusal(422, "Invalid", at, "cannot be patched: " + e.getMessage());
            }
        }
        return (ObjectNode) result.deepCopy();
    }

    /** The missing node for what is to go. */
    private static JsonNode strategic(MemoryKinds.Served kind, String path, JsonNode live, JsonNode patch) {
        String key = KindRules.mergeKey(kind, path);
        if (patch.isArray()) {
            return path.equals("/metadata/finalizers") || !key.isEmpty()
                    ? mergeList(kind, path, key, live, patch)
                    : patch;
        }
        String directive = patch.path("$patch").asString("");
        if (!patch.isObject() || directive.equals("delete")) {
            return patch.isNull() || patch.isObject() ? MissingNode.getInstance() : patch;
        }
        ObjectNode result = live instanceof ObjectNode object && !directive.equals("replace") ? object : Json.object();
        patch.forEachEntry((name, value) -> {
            if (!name.startsWith("$")) {
                result.set(name, strategic(kind, path + "/" + name, result.path(name), value));
            } else if (!name.equals("$patch")) {
                throw MemoryRefusal.notModelled("the directive " + name + " of a strategic patch");
            }
        });
        return result.removeIf(JsonNode::isMissingNode);
    }

    /** The patch's elements keep their order, and so do the others. A new one goes before them. */
    private static JsonNode mergeList(MemoryKinds.Served kind, String path, String key, JsonNode live, JsonNode patch) {
        UnaryOperator<JsonNode> idOf = element -> key.isEmpty() ? element : element.path(key);
        if (patch.valueStream().map(idOf).anyMatch(JsonNode::isMissingNode)) {
            throw MemoryRefusal.notModelled("a strategic patch of " + path + " with an element that has no " + key);
        }
        List<JsonNode> order = live.valueStream().map(idOf).toList();
        List<JsonNode> patched = patch.valueStream().map(idOf).toList();
        Deque<JsonNode> others = live.valueStream()
                .filter(element -> !patched.contains(idOf.apply(element)))
                .collect(Collectors.toCollection(ArrayDeque::new));
        ArrayNode result = Json.object().arrayNode();
        for (JsonNode element : patch) {
            int was = order.indexOf(idOf.apply(element));
            JsonNode merged = strategic(kind, path, live.path(was), element);
            while (!merged.isMissingNode() && !others.isEmpty() && order.indexOf(idOf.apply(others.element())) < was) {
                result.add(others.remove());
            }
            result.add(merged);
        }
        return result.addAll(others).removeIf(JsonNode::isMissingNode);
    }
}
