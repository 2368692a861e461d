package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** The ways in which one field of an object's spec can be changed. */
public final class SpecEdits {
    private static final int DEEPEST = 7;
    private static final JsonNode ABSENT = MissingNode.getInstance();

    /**
     * One change.
     *
     * @param field such as {@code spec.ports[*].name}
     * @param leaf whether the field is a value, a list of values or a map, as opposed to something with fields of its
     *     own
     * @param hostile whether the value is one that other kinds are likely to refuse
     * @param rank 0 for a field's likeliest edit
     * @param change makes it on a copy of an object
     */
    public record Edit(
            String field, String title, boolean leaf, boolean hostile, int rank, UnaryOperator<ObjectNode> change) {}

    private final Map<String, List<JsonNode>> given;
    private final List<Edit> edits = new ArrayList<>();
    private final Set<String> fields = new LinkedHashSet<>();

    /** A schema that is missing or open is taken from the sample. {@code given} has users' values, by field. */
    public SpecEdits(JsonNode schema, JsonNode sample, Map<String, List<JsonNode>> given) {
        this.given = given;
        String root = sample.has("spec") || schema.path("properties").has("spec") ? "spec" : "data";
        members(
                root,
                completed(schema.path("properties").path(root), sample.path(root)),
                sample.path(root),
                0,
                change -> object -> object.deepCopy()
                        .set(
                                root,
                                change.apply(object.has(root) ? object.get(root).deepCopy() : Json.object())));
    }

    public List<Edit> all() {
        return edits;
    }

    /** Also those for which no value was found. */
    public Set<String> fields() {
        return fields;
    }

    private static JsonNode completed(JsonNode schema, JsonNode sample) {
        if (schema.has("properties")
                || schema.has("additionalProperties")
                || schema.has("items")
                || schema.has("x-kubernetes-int-or-string")
                || !schema.path("type").asString("object").equals("object")
                || sample.isMissingNode()) {
            return schema;
        }
        ObjectNode inferred = Json.object()
                .put(
                        "type",
                        sample.isNumber()
                                ? "integer"
                                : sample.getNodeType().name().toLowerCase(Locale.ROOT));
        sample.forEachEntry((name, value) -> inferred.withObject("/properties").set(name, completed(ABSENT, value)));
        return sample.isArray() ? inferred.set("items", completed(ABSENT, sample.path(0))) : inferred;
    }

    /** Turns a change of one place into a change of the whole object. */
    private interface Place {
        UnaryOperator<ObjectNode> changing(UnaryOperator<JsonNode> change);
    }

    private void members(String path, JsonNode schema, JsonNode value, int depth, Place place) {
        schema.path("properties").forEachEntry((name, inner) -> {
            boolean required = schema.path("required")
                    .valueStream()
                    .anyMatch(each -> each.asString().equals(name));
            field(
                    path + "." + name,
                    name,
                    completed(inner, value.path(name)),
                    value.path(name),
                    required,
                    depth,
                    change -> place.changing(parent -> {
                        JsonNode next = change.apply(parent.path(name));
                        return next.isMissingNode()
                                ? ((ObjectNode) parent).without(name)
                                : ((ObjectNode) parent).set(name, next);
                    }));
        });
    }

    private void field(
            String path, String name, JsonNode schema, JsonNode value, boolean required, int depth, Place place) {
        JsonNode element = schema.has("items") ? schema.get("items") : schema.path("additionalProperties");
        boolean leaf = !schema.has("properties") && !element.has("properties");
        List<JsonNode> values = given.containsKey(path) ? given.get(path) : SchemaValues.of(name, schema, value);
        List<Edit> own = new ArrayList<>();
        BiConsumer<JsonNode, Boolean> set = (next, hostile) -> own.add(new Edit(
                path,
                next.isMissingNode() ? "remove " + path : "set " + path + " to " + Text.shorten(Json.text(next), 120),
                leaf,
                hostile,
                own.size(),
                place.changing(old -> next.deepCopy())));
        fields.add(path);
        if (value.isMissingNode() || !value.isContainer() || given.containsKey(path)) {
            values.stream()
                    .filter(next -> !next.equals(value))
                    .limit(given.containsKey(path) || schema.has("enum") || !schema.has("properties") ? 8 : 1)
                    .forEach(next -> set.accept(next, false));
        } else if (!schema.has("properties")) {
            resized(value, values).forEach(next -> set.accept(next, false));
        }
        if (!value.isMissingNode() && !required) {
            set.accept(ABSENT, false);
        }
        if (!given.containsKey(path)) {
            hostile(schema).forEach(next -> set.accept(next, true));
        }
        edits.addAll(own);
        JsonNode filled = value.isEmpty() && !values.isEmpty() ? values.get(0) : value;
        if (depth < DEEPEST && filled.isContainer() && !given.containsKey(path)) {
            Place inside = change -> place.changing(old -> change.apply(old.isEmpty() ? filled.deepCopy() : old));
            if (schema.has("properties")) {
                members(path, schema, filled, depth + 1, inside);
            } else if (element.has("properties") && !filled.isEmpty()) {
                members(
                        path + "[*]",
                        element,
                        filled.iterator().next(),
                        depth + 1,
                        change -> inside.changing(all -> withFirst(all, change)));
            }
        }
    }

    private static JsonNode withFirst(JsonNode all, UnaryOperator<JsonNode> change) {
        JsonNode first = change.apply(all.iterator().next());
        if (all instanceof ArrayNode list) {
            list.set(0, first);
            return list;
        }
        return ((ObjectNode) all).set(all.propertyNames().iterator().next(), first);
    }

    /** A list or a map with one more element, with one fewer, and with its first one changed. */
    private static List<JsonNode> resized(JsonNode value, List<JsonNode> others) {
        List<JsonNode> sizes = new ArrayList<>();
        others.stream().findFirst().filter(other -> !other.isEmpty()).ifPresent(other -> {
            sizes.add(
                    value instanceof ArrayNode list
                            ? list.deepCopy().add(other.get(0))
                            : ((ObjectNode) value.deepCopy()).setAll((ObjectNode) other));
            if (!value.isEmpty()) {
                sizes.add(withFirst(value.deepCopy(), first -> other.iterator().next()));
            }
        });
        if (value instanceof ArrayNode list && !list.isEmpty()) {
            sizes.add(list.arrayNode().addAll(list.valueStream().skip(1).toList()));
        } else if (!value.isEmpty()) {
            sizes.add(((ObjectNode) value.deepCopy())
                    .without(value.propertyNames().iterator().next()));
        }
        return sizes.stream().filter(next -> !next.equals(value)).toList();
    }

    /** The server refuses those that the schema does not allow. */
    private static List<JsonNode> hostile(JsonNode schema) {
        Stream<Object> values = (schema.has("enum")
                        || (schema.has("format")
                                && schema.path("type").asString("").equals("string")))
                ? Stream.empty()
                : switch (schema.path("type").asString("")) {
                    case "string" ->
                        Stream.<Object>of("Not Valid!", "")
                                .filter(text -> SchemaValues.matches(schema, (String) text)
                                        && ((String) text).length()
                                                >= schema.path("minLength").asInt(0));
                    case "integer", "number" ->
                        Stream.<Object>of(0, -1)
                                .filter(number -> (Integer) number
                                        >= schema.path("minimum").asDouble(-1));
                    case "array" ->
                        Stream.<Object>of(List.of())
                                .filter(empty -> schema.path("minItems").asInt(0) == 0);
                    default -> Stream.empty();
                };
        return values.map(Json::treeOf).toList();
    }
}
