package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Conversions.OTHER_VERSIONS;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Puts a {@link Difference} back into an object that has come home. What someone has changed meanwhile differs from
 * {@code became}, and wins. A value that is not valid, or whose place is not certain, stays out and is a problem. Pure.
 */
final class Restoration {
    private static final JsonNode MISSING = MissingNode.getInstance();

    final ObjectNode object;
    final Set<String> problems = new LinkedHashSet<>();

    private final boolean pairsByName;

    Restoration(Difference kept, ObjectNode converted, Schema schema) {
        pairsByName = kept.pairsByName();
        ObjectNode content = Difference.content(converted);
        ObjectNode restored =
                members(kept.was(), kept.became(), content, schema, "").without(Schema.NOT_CONTENT);
        Set<String> violations = schema.violations(restored, "");
        if (!violations.isEmpty()) {
            violations.removeAll(schema.violations(content, ""));
        }
        violations.forEach(this::invalid);
        object = Json.object()
                .setAll(converted)
                .retain(Schema.NOT_CONTENT)
                .setAll(violations.isEmpty() ? restored : content);
    }

    private void invalid(String violation) {
        problems.add("with the values in its annotation " + OTHER_VERSIONS + ", " + violation);
    }

    private JsonNode value(JsonNode was, JsonNode became, JsonNode edited, Schema schema, String path) {
        if (was.isObject() && edited.isObject() && (became.isObject() || became.isMissingNode())) {
            return members(was, became, edited, schema, path);
        }
        if (became.equals(edited)) {
            return isValid(was, schema, path) ? was : edited;
        }
        if (was.isArray() && Stream.of(became, edited).allMatch(list -> list.isArray() || list.isMissingNode())) {
            ArrayNode list = elements(was, became, edited, pairing(schema, became), path);
            return list.isEmpty() ? edited : list;
        }
        return edited;
    }

    private Schema pairing(Schema list, JsonNode became) {
        return !pairsByName || !list.keys().isEmpty()
                ? list
                : Difference.USUAL_KEYS.stream()
                        .map(list::keyedBy)
                        .filter(keyed -> Elements.areKeyed(became, keyed))
                        .findFirst()
                        .orElse(list);
    }

    private boolean isValid(JsonNode value, Schema schema, String path) {
        Set<String> violations = schema.violations(value, path);
        violations.forEach(this::invalid);
        return violations.isEmpty();
    }

    private ObjectNode members(JsonNode was, JsonNode became, JsonNode edited, Schema schema, String path) {
        ObjectNode result = Json.object().setAll((ObjectNode) edited);
        Stream.concat(was.propertyNames().stream(), became.propertyNames().stream())
                .distinct()
                .forEach(name -> {
                    JsonNode value = value(
                            was.path(name),
                            became.path(name),
                            edited.path(name),
                            schema.member(name),
                            Schema.child(path, name));
                    if (value.isMissingNode()) {
                        result.remove(name);
                    } else {
                        result.set(name, value);
                    }
                });
        return result;
    }

    private ArrayNode elements(JsonNode was, JsonNode became, JsonNode edited, Schema list, String path) {
        int[] origins = Elements.origins(was, became, list);
        int[] sources = Elements.beforeEdit(became, edited, list);
        IntFunction<JsonNode> original = j -> origins[j] == Elements.NONE ? MISSING : was.get(origins[j]);
        Set<Integer> hidden = Elements.unmatched(was, origins);
        // An element of unknown origin may be a hidden one in another form.
        boolean untraced = !hidden.isEmpty() && Arrays.stream(origins).anyMatch(i -> i == Elements.NONE);
        Set<String> doubtful =
                Elements.areKeyed(became, list) ? Set.of() : doubtful(original, became, edited, sources, list);
        if (untraced || !doubtful.isEmpty()) {
            problems.add(
                    "the list " + path + " has changed, and its schema has no keys that say which element is which");
        }
        ArrayNode result = Json.object().arrayNode();
        for (int i = 0; i < sources.length; i++) {
            int j = sources[i];
            result.add(
                    j == Elements.NONE
                                    || origins[j] == Elements.NONE
                                    || doubtful.contains(Elements.recordedDigest(became.get(j)))
                            ? edited.get(i)
                            : value(original.apply(j), became.get(j), edited.get(i), list.items(), path + "[*]"));
        }
        Set<List<JsonNode>> present = result.valueStream().map(list::identity).collect(Collectors.toSet());
        for (int i : untraced ? Set.<Integer>of() : hidden) {
            if (!list.keys().isEmpty() && present.contains(list.identity(was.get(i)))) {
                problems.add("the list " + path
                        + " has gained an element with the keys of one that only this version shows");
            } else if (isValid(was.get(i), list.items(), path + "[*]")) {
                result.insert(i, was.get(i));
            }
        }
        return result;
    }

    /**
     * The digests of the elements whose kept fields have no certain place. One that has gone may be a new one after an
     * edit. Of several that look the same, nobody knows which has gone, or which is new.
     */
    private static Set<String> doubtful(
            IntFunction<JsonNode> original, JsonNode became, JsonNode edited, int[] sources, Schema list) {
        boolean anyIsNew = Arrays.stream(sources).anyMatch(j -> j == Elements.NONE);
        Map<String, Long> now =
                edited.valueStream().collect(Collectors.groupingBy(Difference::digest, Collectors.counting()));
        Set<String> doubtful = new HashSet<>();
        IntStream.range(0, became.size())
                .boxed()
                .collect(Collectors.groupingBy(j -> Elements.recordedDigest(became.get(j))))
                .forEach((digest, twins) -> {
                    long count = now.getOrDefault(digest, 0L);
                    boolean differ =
                            twins.stream().map(original::apply).distinct().count() > 1;
                    boolean unclear =
                            count > twins.size() || (count < twins.size() && (anyIsNew || (count > 0 && differ)));
                    if (unclear
                            && twins.stream()
                                    .anyMatch(j ->
                                            Difference.holdsMore(original.apply(j), became.get(j), list.items()))) {
                        doubtful.add(digest);
                    }
                });
        return doubtful;
    }
}
