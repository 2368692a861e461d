package dev.watchkeeper.webhook;

import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** One place in a CRD's structural schema. Where nothing is known of it, it allows and keeps everything. Pure. */
record Schema(JsonNode node) {
    static final Schema UNKNOWN = new Schema(MissingNode.getInstance());

    static final List<String> NOT_CONTENT = List.of("apiVersion", "kind", "metadata");

    /** Unknown also if the server prunes that member. */
    Schema member(String name) {
        return new Schema(Schemas.member(node, name));
    }

    Schema items() {
        return equals(UNKNOWN) ? UNKNOWN : new Schema(Schemas.element(node));
    }

    /** The fields that identify an element of this list; none if the schema names none. */
    List<String> keys() {
        return node.path("x-kubernetes-list-map-keys")
                .valueStream()
                .map(JsonNode::asString)
                .toList();
    }

    Schema keyedBy(String key) {
        ObjectNode keyed = node instanceof ObjectNode known ? Json.object().setAll(known) : Json.object();
        keyed.putArray("x-kubernetes-list-map-keys").add(key);
        return new Schema(keyed);
    }

    boolean isDefault(JsonNode value) {
        return value.equals(node.path("default"));
    }

    /** Removes from an object what the server would not keep in this version. */
    void prune(ObjectNode object) {
        if (!equals(UNKNOWN)) {
            prune(object, Schemas.withImplicitMembers(node, true));
        }
    }

    private static void prune(JsonNode value, JsonNode schema) {
        if (value instanceof ObjectNode object) {
            for (String name : List.copyOf(object.propertyNames())) {
                JsonNode member = Schemas.member(schema, name);
                if (member.isMissingNode()) {
                    object.remove(name);
                } else {
                    prune(object.get(name), Schemas.withImplicitMembers(member, false));
                }
            }
        } else {
            value.forEach(element -> prune(element, Schemas.withImplicitMembers(Schemas.element(schema), false)));
        }
    }

    /** Says whether any was missing. */
    boolean addDefaults(JsonNode value) {
        boolean added = false;
        if (value instanceof ObjectNode object) {
            for (Map.Entry<String, JsonNode> property : node.path("properties").properties()) {
                if (property.getValue().hasNonNull("default") && !object.has(property.getKey())) {
                    object.set(
                            property.getKey(),
                            property.getValue().get("default").deepCopy());
                    added = true;
                }
            }
            for (Map.Entry<String, JsonNode> member : object.properties()) {
                added |= member(member.getKey()).addDefaults(member.getValue());
            }
        } else {
            for (JsonNode element : value) {
                added |= items().addDefaults(element);
            }
        }
        return added;
    }

    /**
     * What is wrong with a value, without quoting it. Patterns, formats and CEL rules mean what the server takes them
     * to mean, so {@link CheckFields} asks it about those.
     */
    Set<String> violations(JsonNode value, String path) {
        Set<String> found = new LinkedHashSet<>();
        check(value, path, found);
        return found;
    }

    private void check(JsonNode value, String path, Set<String> found) {
        if (node.isMissingNode()
                || value.isMissingNode()
                || (value.isNull() && node.path("nullable").asBoolean(false))) {
            return;
        }
        node.propertyNames().stream()
                .filter(keyword -> !satisfies(keyword, value))
                .forEach(keyword -> found.add(path + " breaks the schema's " + keyword));
        if (value.isObject()) {
            node.path("required")
                    .valueStream()
                    .map(JsonNode::asString)
                    .filter(name -> !value.has(name) && !member(name).node.hasNonNull("default"))
                    .forEach(name -> found.add(child(path, name) + " is required"));
            value.forEachEntry((name, inner) -> member(name).check(inner, child(path, name), found));
        } else {
            value.forEach(element -> items().check(element, path + "[*]", found));
        }
    }

    static String child(String path, String name) {
        return path.isEmpty() ? name : path + "." + name;
    }

    private boolean satisfies(String keyword, JsonNode value) {
        JsonNode limit = node.get(keyword);
        return switch (keyword) {
            case "type" -> hasType(value, limit.asString(""));
            case Schemas.INT_OR_STRING -> !limit.asBoolean(false) || hasType(value, "integer") || value.isString();
            case "enum" -> limit.valueStream().anyMatch(each -> Difference.areEqual(each, value));
            case "minimum" ->
                !value.isNumber() || isWithin(value.doubleValue() - limit.doubleValue(), "exclusiveMinimum");
            case "maximum" ->
                !value.isNumber() || isWithin(limit.doubleValue() - value.doubleValue(), "exclusiveMaximum");
            case "minLength" ->
                !value.isString() || value.asString().codePoints().count() >= limit.asLong();
            case "maxLength" ->
                !value.isString() || value.asString().codePoints().count() <= limit.asLong();
            case "minItems", "minProperties" -> value.size() >= limit.asLong();
            case "maxItems", "maxProperties" -> value.size() <= limit.asLong();
            case "x-kubernetes-list-type" ->
                limit.asString("").equals("atomic")
                        || value.valueStream().map(this::identity).distinct().count() == value.size();
            default -> true;
        };
    }

    /** An element's keys; the whole element if the list has none. */
    List<JsonNode> identity(JsonNode element) {
        return keys().isEmpty()
                ? List.of(element)
                : keys().stream().map(element::path).toList();
    }

    private boolean isWithin(double margin, String exclusive) {
        return margin > 0 || (margin == 0 && !node.path(exclusive).asBoolean(false));
    }

    private static boolean hasType(JsonNode value, String type) {
        return switch (type) {
            case "object" -> value.isObject();
            case "array" -> value.isArray();
            case "string" -> value.isString();
            case "boolean" -> value.isBoolean();
            case "number" -> value.isNumber();
            case "integer" -> value.canConvertToExactIntegral() && value.canConvertToLong();
            default -> true;
        };
    }
}
