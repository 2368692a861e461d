package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Tells from an object and our entry in its {@code managedFields} whether an apply would change nothing: it names just
 * the fields that we hold, and each has the value that it names. In any doubt the answer is no. Pure.
 */
public final class ApplyComparison {
    /** Nobody holds these. */
    private static final List<String> IDENTITY =
            List.of("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp");

    private ApplyComparison() {}

    public static boolean changesNothing(JsonNode body, JsonNode live, JsonNode held) {
        ObjectNode wanted = ((ObjectNode) body.deepCopy()).without(List.of("apiVersion", "kind"));
        if (wanted.withObject("/metadata").without(IDENTITY).isEmpty()) {
            wanted.remove("metadata");
        }
        return members(wanted, live, held);
    }

    private static boolean value(JsonNode wanted, JsonNode live, JsonNode held) {
        if (held.isEmpty() || (held.size() == 1 && held.has("."))) {
            // We hold it as a whole, so the live value is the one that we last applied.
            return wanted.equals(live) || (live.isMissingNode() && isZero(wanted));
        }
        return wanted.isArray() ? elements(wanted, live, held) : wanted.isObject() && members(wanted, live, held);
    }

    private static boolean members(JsonNode wanted, JsonNode live, JsonNode held) {
        int matched = held.has(".") ? 1 : 0;
        for (Map.Entry<String, JsonNode> member : wanted.properties()) {
            JsonNode field = held.path("f:" + member.getKey());
            JsonNode current = live.path(member.getKey());
            if (!field.isMissingNode() && value(member.getValue(), current, field)) {
                matched++;
            } else if (!field.isMissingNode() || !isNothing(member.getValue(), current)) {
                return false;
            }
        }
        return matched == held.size();
    }

    /** Order matters in a list that is merged by key, as in a container's environment. */
    private static boolean elements(JsonNode wanted, JsonNode live, JsonNode held) {
        Map<Integer, JsonNode> ours = new TreeMap<>();
        for (Map.Entry<String, JsonNode> element : held.properties()) {
            if (!element.getKey().equals(".")) {
                int position = find(element.getKey(), live);
                if (position < 0 || ours.put(position, element.getValue()) != null) {
                    return false;
                }
            }
        }
        if (ours.size() != wanted.size()) {
            return false;
        }
        int next = 0;
        for (Map.Entry<Integer, JsonNode> element : ours.entrySet()) {
            if (!value(wanted.get(next++), live.get(element.getKey()), element.getValue())) {
                return false;
            }
        }
        return true;
    }

    /** The position of the one element that {@code k:{"name":"a"}} or {@code v:"a"} stands for, or -1. */
    private static int find(String name, JsonNode list) {
        boolean byKey = name.startsWith("k:");
        if (!list.isArray() || !(byKey || name.startsWith("v:"))) {
            return -1;
        }
        JsonNode id = Json.tree(name.substring(2).getBytes(UTF_8));
        int[] found = IntStream.range(0, list.size())
                .filter(i -> byKey
                        ? id.properties().stream()
                                .allMatch(
                                        key -> key.getValue().equals(list.get(i).path(key.getKey())))
                        : id.equals(list.get(i)))
                .toArray();
        return found.length == 1 ? found[0] : -1;
    }

    /** The server keeps no record of an empty list, nor of what it made us leave out. */
    private static boolean isNothing(JsonNode wanted, JsonNode live) {
        return (wanted.isNull() || (wanted.isContainer() && wanted.isEmpty()))
                && (live.isMissingNode() || (wanted.isArray() && wanted.equals(live)));
    }

    /** Built-in kinds do not store a zero value. */
    private static boolean isZero(JsonNode value) {
        return Set.of("false", "0", "\"\"", "[]", "{}", "null").contains(Json.text(value));
    }
}
