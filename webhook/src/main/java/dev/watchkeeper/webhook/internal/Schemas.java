package dev.watchkeeper.webhook.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.Set;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Which schema the API server prunes and validates a value by, where a structural schema leaves that unsaid. Pure. */
public final class Schemas {
    public static final String PRESERVES = "x-kubernetes-preserve-unknown-fields";
    public static final String INT_OR_STRING = "x-kubernetes-int-or-string";
    public static final String EMBEDDED = "x-kubernetes-embedded-resource";
    public static final String OTHERS = "additionalProperties";

    private static final JsonNode ANY = Json.object().put(PRESERVES, true).put("nullable", true);

    /** Under {@code additionalProperties: true} a value of any type stays, but every object in it is emptied. */
    private static final JsonNode EMPTIED = Json.object().put("nullable", true);

    private Schemas() {}

    public static boolean is(String flag, JsonNode node) {
        return node.path(flag).asBoolean(false);
    }

    /** The missing node if the server prunes that member. */
    public static JsonNode member(JsonNode schema, String name) {
        return schema.path("properties").has(name) ? schema.get("properties").get(name) : unnamedMember(schema);
    }

    public static JsonNode unnamedMember(JsonNode schema) {
        if (schema.hasNonNull(OTHERS)) {
            JsonNode others = schema.get(OTHERS);
            return others.isObject() ? others : others.asBoolean(false) ? EMPTIED : MissingNode.getInstance();
        }
        return is(PRESERVES, schema) ? ANY : MissingNode.getInstance();
    }

    public static JsonNode element(JsonNode schema) {
        if (schema.get("items") instanceof ObjectNode items) {
            return is(PRESERVES, schema) ? Json.object().setAll(items).put(PRESERVES, true) : items;
        }
        return is(PRESERVES, schema) ? ANY : EMPTIED;
    }

    /** A resource has an {@code apiVersion}, a {@code kind} and metadata, whether or not its schema names them. */
    public static JsonNode withImplicitMembers(JsonNode schema, boolean isRoot) {
        if (!isRoot && !is(EMBEDDED, schema)) {
            return schema;
        }
        ObjectNode whole = Json.object();
        ObjectNode metadata =
                whole.withObject("/properties/metadata").put("type", "object").put(PRESERVES, true);
        Stream.of("apiVersion", "kind")
                .forEach(name -> whole.withObject("/properties/" + name).put("type", "string"));
        Stream.of("name", "generateName")
                .forEach(name -> metadata.withObject("/properties/" + name).put("type", "string"));
        if (isRoot) {
            metadata.withObject("/properties/name").put("minLength", 1).put("maxLength", 253);
        }
        return overlay(whole, schema);
    }

    private static JsonNode overlay(JsonNode base, JsonNode declared) {
        if (!(base instanceof ObjectNode object) || !declared.isObject()) {
            return declared;
        }
        declared.forEachEntry((name, value) -> object.set(name, overlay(object.path(name), value)));
        return object;
    }

    /** Empty for any. */
    public static Set<String> types(JsonNode schema) {
        String type = schema.path("type").asString("");
        return is(INT_OR_STRING, schema)
                ? Set.of("integer", "string")
                : type.equals("number") ? Set.of("integer", "number") : type.isEmpty() ? Set.of() : Set.of(type);
    }

    public static boolean allows(String type, JsonNode schema) {
        return types(schema).isEmpty() || types(schema).contains(type);
    }

    /** Whether a value may hold a member of an object, which another schema could prune. */
    public static boolean holdsMembers(JsonNode schema) {
        return (allows("object", schema)
                        && (!schema.path("properties").isEmpty()
                                || !unnamedMember(schema).isMissingNode()))
                || (schema.has("items") && holdsMembers(element(schema)));
    }

    public static boolean requires(JsonNode schema, String name) {
        return schema.path("required")
                .valueStream()
                .anyMatch(each -> each.asString("").equals(name));
    }
}
