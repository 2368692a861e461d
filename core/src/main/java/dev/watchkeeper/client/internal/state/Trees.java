package dev.watchkeeper.client.internal.state;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Comparisons of JSON trees that make writes safe. */
public final class Trees {
    private static final List<String> MERGE_KEYS =
            List.of("name", "type", "uid", "key", "mountPath", "containerPort", "port");
    static final List<String> SERVER_METADATA = List.of("resourceVersion", "generation", "managedFields");

    private Trees() {}

    /**
     * Carries a user's edit over to the server's JSON. {@code seen} is {@code original} after a round trip through the
     * Java class, and {@code edited} is what the user made of that. Whatever the class lost or respelled stays as it
     * was.
     */
    public static JsonNode graft(JsonNode original, JsonNode seen, JsonNode edited) {
        if (seen.equals(edited)) {
            return original;
        }
        if (edited.isObject() && seen.isObject() && original instanceof ObjectNode object) {
            ObjectNode result = Json.object().setAll(object);
            seen.propertyNames().stream().filter(name -> !edited.has(name)).forEach(result::remove);
            edited.forEachEntry((name, value) -> {
                JsonNode grafted = graft(original.path(name), seen.path(name), value);
                if (!grafted.isMissingNode()) {
                    result.set(name, grafted);
                }
            });
            return result;
        }
        if (edited.isArray() && seen.isArray() && original.isArray() && original.size() == seen.size()) {
            ArrayNode result = JsonNodeFactory.instance.arrayNode();
            int[] sources = pair(seen, edited);
            for (int i = 0; i < edited.size(); i++) {
                result.add(
                        sources[i] < 0
                                ? edited.get(i)
                                : graft(original.get(sources[i]), seen.get(sources[i]), edited.get(i)));
            }
            return result;
        }
        return edited;
    }

    /**
     * For each edited element, the one that it came from: an equal one, one with its merge key, or a keyless one in its
     * place.
     */
    private static int[] pair(JsonNode seen, JsonNode edited) {
        int[] sources = new int[edited.size()];
        Arrays.fill(sources, -1);
        Set<Integer> taken = new HashSet<>();
        for (UnaryOperator<JsonNode> identity : List.<UnaryOperator<JsonNode>>of(element -> element, Trees::mergeKey)) {
            Map<JsonNode, Queue<Integer>> free = new HashMap<>();
            IntStream.range(0, seen.size())
                    .filter(j -> !taken.contains(j))
                    .forEach(j -> free.computeIfAbsent(identity.apply(seen.get(j)), unused -> new ArrayDeque<>())
                            .add(j));
            for (int i = 0; i < sources.length; i++) {
                JsonNode id = identity.apply(edited.get(i));
                Queue<Integer> candidates =
                        sources[i] >= 0 || (id.isMissingNode() && seen.size() != edited.size()) ? null : free.get(id);
                if (candidates != null && !candidates.isEmpty()) {
                    sources[i] = candidates.remove();
                    taken.add(sources[i]);
                }
            }
        }
        return sources;
    }

    private static JsonNode mergeKey(JsonNode element) {
        return MERGE_KEYS.stream()
                .filter(element::has)
                .findFirst()
                .map(element::get)
                .orElse(MissingNode.getInstance());
    }

    /**
     * Whether everything that differs between two states is something that we sent. If so, the later state holds no
     * news. A write that changes nothing is answered with the current state, which may be someone else's doing.
     */
    public static boolean explains(JsonNode sent, JsonNode before, JsonNode after) {
        return covers(sent, comparable(before), comparable(after));
    }

    private static boolean covers(JsonNode sent, JsonNode before, JsonNode after) {
        if (before.equals(after)) {
            return true;
        }
        if (after.isMissingNode()) {
            return sent.isNull();
        }
        if (after.isObject() && sent.isObject()) {
            return Stream.concat(before.propertyNames().stream(), after.propertyNames().stream())
                    .allMatch(name -> covers(sent.path(name), before.path(name), after.path(name)));
        }
        if (after.isArray() && sent.isArray() && after.size() == sent.size()) {
            return IntStream.range(0, after.size()).allMatch(i -> covers(sent.get(i), before.path(i), after.get(i)));
        }
        return after.equals(sent);
    }

    /** An object without what the server changes on every write. */
    public static ObjectNode comparable(JsonNode object) {
        ObjectNode copy = Json.object().setAll((ObjectNode) object);
        copy.set(
                "metadata",
                Json.object().setAll((ObjectNode) object.get("metadata")).without(SERVER_METADATA));
        return copy.without(List.of("apiVersion", "kind"));
    }
}
