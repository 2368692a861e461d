package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.BooleanNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** The ways in which each field of an object's spec can be changed. */
public final class SpecEdits {
    private static final int MOST_VALUES = 8;
    private static final JsonNode ABSENT = MissingNode.getInstance();

    private final Map<String, List<JsonNode>> given;
    private final List<ObjectNode> samples;
    private final Tracers tracers = new Tracers();
    private final EmbeddedEdits embedded;
    private final Map<String, List<Edit>> edits = new LinkedHashMap<>();
    private final Set<String> leaves = new LinkedHashSet<>();
    private final Set<String> closed = new HashSet<>();

    /**
     * A schema that is missing or open is taken from the sample.
     *
     * @param given users' values, by field
     * @param samples whose names are tried for the fields that name their kind
     */
    public SpecEdits(JsonNode schema, JsonNode sample, Map<String, List<JsonNode>> given, List<ObjectNode> samples) {
        this.given = given;
        this.samples = samples;
        embedded = new EmbeddedEdits(tracers, given::containsKey);
        String root = sample.has("spec") || schema.path("properties").has("spec") ? "spec" : "data";
        members(
                root,
                completed(schema.path("properties").path(root), sample.path(root)),
                sample.path(root),
                true,
                "",
                Place.root(root));
    }

    /** By field, in the schema's order. A field for which no value was found has none. */
    public Map<String, List<Edit>> byField() {
        return edits;
    }

    /** The fields that have none of their own, or that are given whole values. */
    public Set<String> leaves() {
        return leaves;
    }

    /** Whether the edits of a field have every value that is worth trying. */
    public boolean hasAllValuesOf(String field) {
        return closed.contains(field);
    }

    /** Whether a field is part of a Kubernetes type. */
    public boolean isInsideType(String field) {
        return embedded.isInsideType(field);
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

    /**
     * @param stated whether the value is the sample's own, as opposed to a default or a filling
     * @param unusable the field around these that Kubernetes does not take; empty if there is none
     */
    private void members(String path, JsonNode schema, JsonNode value, boolean stated, String unusable, Place place) {
        schema.path("properties").forEachEntry((name, inner) -> {
            String field = path + "." + name;
            boolean required = schema.path("required")
                    .valueStream()
                    .anyMatch(each -> each.asString().equals(name));
            JsonNode present = value.hasNonNull(name) ? value.get(name) : inner.path("default");
            boolean has = stated && value.hasNonNull(name);
            field(
                    field,
                    name,
                    completed(inner, present),
                    present,
                    has,
                    has && !required,
                    unusable.isEmpty() && !has && embedded.isUnusable(field) ? field : unusable,
                    place.member(name));
        });
    }

    private void field(
            String path,
            String name,
            JsonNode schema,
            JsonNode value,
            boolean stated,
            boolean removable,
            String unusable,
            Place place) {
        boolean leaf = SchemaValues.isLeaf(schema) || given.containsKey(path);
        if (leaf && !given.containsKey(path) && SchemaValues.holdsNothing(schema)) {
            return;
        }
        if (!leaf && !schema.has("additionalProperties")) {
            embedded.consider(path, name, schema, value, place);
        }
        List<Edit> own = new ArrayList<>();
        edits.put(path, own);
        List<JsonNode> values = given.containsKey(path) ? given.get(path) : SchemaValues.of(path, schema, value);
        BiConsumer<JsonNode, Edit.Sort> set =
                (next, sort) -> own.add(place.edit(path, next, sort, own.size(), path, 0));
        Optional<Edit> known = embedded.editOf(path);
        if (leaf && !unusable.isEmpty()) {
            known.or(() -> values.stream()
                            .findFirst()
                            .map(first -> place.edit(path, first, Edit.Sort.UNUSABLE, 0, path, 0)))
                    .ifPresent(edit -> own.add(new Edit(
                            path, edit.value(), Edit.Sort.UNUSABLE, 0, unusable, edit.variant(), edit.place())));
        } else if (known.isPresent()) {
            Edit edit = known.get();
            own.add(edit);
            if (edit.value().isBoolean()) {
                own.add(edit.withValue(BooleanNode.valueOf(!edit.value().asBoolean())));
            }
        } else if (leaf) {
            leafValues(path, name, schema, value, values).forEach(next -> set.accept(next, Edit.Sort.VALUE));
        } else if (unusable.isEmpty() && (stated || embedded.skeletonOf(path).isEmpty())) {
            (value.isMissingNode()
                            ? values.stream().limit(schema.has("properties") ? 1 : 2)
                            : resized(schema, value, values).stream())
                    .forEach(next -> set.accept(next, Edit.Sort.SHAPE));
        }
        if (removable) {
            set.accept(ABSENT, leaf ? Edit.Sort.VALUE : Edit.Sort.SHAPE);
        }
        if (!given.containsKey(path)
                && known.isEmpty()
                && unusable.isEmpty()
                && (stated || embedded.skeletonOf(path).isEmpty())) {
            hostile(schema).forEach(next -> set.accept(next, Edit.Sort.HOSTILE));
        }
        if (leaf) {
            leaves.add(path);
            if ((embedded.isInsideType(path) && !stated && !given.containsKey(path))
                    || schema.path("type").asString("").equals("boolean")
                    || (schema.has("enum") && schema.get("enum").size() <= MOST_VALUES)) {
                closed.add(path);
            }
        } else {
            JsonNode filled = value.isEmpty()
                    ? embedded.skeletonOf(path)
                            .or(() -> values.stream().findFirst())
                            .orElse(value)
                    : value;
            inside(path, schema, filled, stated && !value.isEmpty(), unusable, place.filledWith(filled));
        }
    }

    private void inside(String path, JsonNode schema, JsonNode value, boolean stated, String unusable, Place place) {
        if (schema.has("properties")) {
            members(path, schema, value, stated, unusable, place);
        } else if (!value.isEmpty()) {
            JsonNode first = value.iterator().next();
            members(
                    path + "[*]",
                    schema.has("items") ? schema.get("items") : schema.get("additionalProperties"),
                    first,
                    stated,
                    unusable,
                    (value.isArray()
                                    ? place.element(0)
                                    : place.member(
                                            value.propertyNames().iterator().next()))
                            .filledWith(first));
        }
    }

    private List<JsonNode> leafValues(
            String path, String name, JsonNode schema, JsonNode value, List<JsonNode> values) {
        if (given.containsKey(path)) {
            return values.stream().filter(next -> !next.equals(value)).toList();
        }
        List<JsonNode> marked = new ArrayList<>(values);
        if (!marked.isEmpty() && !schema.has("enum")) {
            marked.set(0, tracers.mark(name, schema, marked.get(0)));
        }
        Stream<JsonNode> names = samples.stream()
                .filter(sample -> path.matches(
                        "(?i).*" + Pattern.quote(sample.path("kind").asString()) + "(Ref|Selector)?(\\.?name)?"))
                .map(sample -> sample.at("/metadata/name"));
        // A count of things to keep may be too large to matter.
        Stream<JsonNode> least = Stream.of(Json.treeOf(1)).filter(one -> value.isNumber() && value.asLong(0) > 2);
        return value.isContainer()
                ? resized(schema, value, marked)
                : Stream.concat(
                                marked.stream(),
                                Stream.concat(names, least).filter(next -> SchemaValues.allows(schema, next)))
                        .filter(next -> !next.equals(value))
                        .distinct()
                        .limit(MOST_VALUES)
                        .toList();
    }

    /** A list or a map with one more element, with its first one changed, and with one fewer. */
    private static List<JsonNode> resized(JsonNode schema, JsonNode value, List<JsonNode> others) {
        List<JsonNode> sizes = new ArrayList<>();
        if (schema.has("properties")) {
            return sizes;
        }
        others.stream().findFirst().filter(other -> !other.isEmpty()).ifPresent(other -> {
            if (value instanceof ArrayNode list) {
                sizes.add(list.deepCopy().add(other.get(0)));
                if (!list.isEmpty()) {
                    sizes.add(list.arrayNode()
                            .add(other.get(0))
                            .addAll(list.valueStream().skip(1).toList()));
                }
                return;
            }
            // Quantities are by names that the server knows.
            if (!schema.path("additionalProperties").has("x-kubernetes-int-or-string") || value.isEmpty()) {
                sizes.add(((ObjectNode) value.deepCopy()).setAll((ObjectNode) other));
            }
            value.propertyStream()
                    .findFirst()
                    .ifPresent(first ->
                            SchemaValues.of(first.getKey(), schema.path("additionalProperties"), first.getValue())
                                    .stream()
                                    .findFirst()
                                    .ifPresent(next ->
                                            sizes.add(((ObjectNode) value.deepCopy()).set(first.getKey(), next))));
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
        Stream<Object> values = switch (schema.path("type").asString("")) {
            case "string" -> schema.has("format") ? Stream.empty() : Stream.of("Not Valid!", "");
            case "integer", "number" -> Stream.of(0, -1);
            case "array" -> Stream.of(List.of());
            default -> Stream.empty();
        };
        return values.map(Json::treeOf)
                .filter(value -> !schema.has("enum") && SchemaValues.allows(schema, value))
                .toList();
    }
}
