package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.NullNode;
import tools.jackson.databind.node.ObjectNode;

/** The edits inside the Kubernetes types that a spec embeds. All edits of one variant are valid together. */
final class EmbeddedEdits {
    private final Tracers tracers;
    private final Predicate<String> given;
    private final Map<String, Edit> edits = new LinkedHashMap<>();
    private final Map<String, JsonNode> skeletons = new HashMap<>();
    private final Set<String> unusable = new HashSet<>();

    private record Where(String path, Place place, String unit, int variant, boolean immutable) {}

    /** {@code given} says which fields have the user's values. */
    EmbeddedEdits(Tracers tracers, Predicate<String> given) {
        this.tracers = tracers;
        this.given = given;
    }

    /** Looks into a field that holds an object or a list of them, unless it is part of a type that is known already. */
    void consider(String path, String name, JsonNode schema, JsonNode value, Place place) {
        if (!skeletons.containsKey(path)) {
            JsonNode object = schema.has("items") ? schema.get("items") : schema;
            objects(
                    new Where(path, place, path, 0, false),
                    schema,
                    value,
                    KubernetesTypes.recognise(name, object.path("properties")));
        }
    }

    Optional<Edit> editOf(String path) {
        return Optional.ofNullable(edits.get(path));
    }

    /** The least that is valid in a field of a known type. */
    Optional<JsonNode> skeletonOf(String path) {
        return Optional.ofNullable(skeletons.get(path));
    }

    /** Also for a field that is newer than the table. */
    boolean isInsideType(String path) {
        return skeletons.keySet().stream()
                .anyMatch(outer -> path.startsWith(outer + ".") || path.startsWith(outer + "["));
    }

    boolean isUnusable(String path) {
        return unusable.contains(path);
    }

    private void objects(Where at, JsonNode schema, JsonNode value, List<JsonNode> alternatives) {
        boolean list = schema.has("items");
        JsonNode object = list ? schema.get("items") : schema;
        for (int i = 0; i < alternatives.size() && object.has("properties"); i++) {
            ObjectNode skeleton = skeleton(object, alternatives.get(i));
            skeletons.putIfAbsent(at.path, list ? Json.object().arrayNode().add(skeleton) : skeleton);
            members(
                    new Where(
                            list ? at.path + "[*]" : at.path,
                            (list ? at.place.element(value.size() + i) : at.place).filledWith(skeleton),
                            at.unit,
                            list ? at.variant : Math.max(at.variant, i),
                            at.immutable),
                    object,
                    list ? value.path(0) : value,
                    list,
                    alternatives.get(i));
        }
    }

    /** A field that the sample has is edited like any other, from the value that it has. */
    private void members(Where at, JsonNode schema, JsonNode sample, boolean appended, JsonNode type) {
        type.forEachEntry((key, entry) -> {
            String name = KubernetesTypes.nameOf(key);
            JsonNode inner = schema.path("properties").path(name);
            var here = new Where(
                    at.path + "." + name,
                    at.place.member(name),
                    at.unit,
                    at.variant,
                    at.immutable || key.endsWith("!"));
            if (inner.isMissingNode() || given.test(here.path)) {
                return;
            }
            if (entry.isNull()) {
                unusable.add(here.path);
            } else if (!SchemaValues.isLeaf(inner)) {
                objects(
                        here,
                        inner,
                        appended ? MissingNode.getInstance() : sample.path(name),
                        KubernetesTypes.alternatives(entry));
            } else if (!sample.has(name) && !edits.containsKey(here.path)) {
                leaf(inner, entry)
                        .ifPresent(value -> edits.put(
                                here.path,
                                here.place.edit(
                                        here.path,
                                        value,
                                        here.immutable ? Edit.Sort.IMMUTABLE : Edit.Sort.EMBEDDED,
                                        0,
                                        here.unit,
                                        here.variant)));
            }
        });
    }

    private Optional<JsonNode> leaf(JsonNode schema, JsonNode entry) {
        boolean plain = !entry.isNull() && !Json.text(entry).matches(".*(\"=|null|!\":).*");
        return Optional.of(entry)
                .filter(any -> plain)
                .map(tracers::fill)
                .filter(value -> SchemaValues.allows(schema, value));
    }

    private ObjectNode skeleton(JsonNode schema, JsonNode type) {
        Set<String> needed = new LinkedHashSet<>();
        Map<String, JsonNode> entries = new HashMap<>();
        type.forEachEntry((key, entry) -> {
            entries.put(KubernetesTypes.nameOf(key), entry);
            // One alternative of a single object would exclude the others.
            boolean choice = KubernetesTypes.alternatives(entry).size() > 1
                    && !schema.path("properties")
                            .path(KubernetesTypes.nameOf(key))
                            .has("items");
            if (!entry.isNull() && !choice && (needed.isEmpty() || key.matches("name|image|accessModes!"))) {
                needed.add(KubernetesTypes.nameOf(key));
            }
        });
        schema.path("required").forEach(name -> needed.add(name.asString()));
        ObjectNode skeleton = Json.object();
        for (String name : needed) {
            JsonNode inner = schema.path("properties").path(name);
            JsonNode entry = entries.getOrDefault(name, NullNode.getInstance());
            JsonNode object = inner.has("items") ? inner.get("items") : inner;
            Optional<JsonNode> value = SchemaValues.isLeaf(inner)
                    ? leaf(inner, entry)
                    : KubernetesTypes.alternatives(entry).stream()
                            .findFirst()
                            .map(first -> skeleton(object, first))
                            .map(first -> inner.has("items")
                                    ? Json.object().arrayNode().add(first)
                                    : first);
            if (!inner.isMissingNode()) {
                value.or(() -> SchemaValues.of(name, inner, MissingNode.getInstance()).stream()
                                .findFirst())
                        .ifPresent(found -> skeleton.set(name, found));
            }
        }
        return skeleton;
    }
}
