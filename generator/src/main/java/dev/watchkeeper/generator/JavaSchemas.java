package dev.watchkeeper.generator;

import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Schemas;
import io.fabric8.java.generator.nodes.AbstractJSONSchema2Pojo;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reduces schemas to what decides a Java type, and notes where a class of fabric8's own can stand. */
final class JavaSchemas {
    /** Defaults and checks are the server's affair. A class with defaults would claim them in every apply. */
    private static final List<String> KEYWORDS = List.of(
            "type",
            "description",
            "properties",
            "required",
            "items",
            "enum",
            "nullable",
            Schemas.OTHERS,
            Schemas.PRESERVES,
            Schemas.INT_OR_STRING);

    /** They would hide something that the generated code uses. */
    private static final Set<String> TAKEN = Set.of("Com", "AdditionalProperties", "", "_");

    private final Map<String, String> existingTypes = new HashMap<>();

    /** By the name of the class that would be generated. */
    Map<String, String> existingTypes() {
        return existingTypes;
    }

    /** Changes a version's schema in place. */
    void prepare(ObjectNode root, String javaPackage, String kind) {
        ObjectNode fields = root.withObject("/properties").without(List.of("apiVersion", "kind", "metadata"));
        ObjectNode conventional = Json.object();
        for (String name : List.of("spec", "status")) {
            JsonNode given = fields.remove(name);
            if (given != null || Schemas.is(Schemas.PRESERVES, root)) {
                ObjectNode schema = given instanceof ObjectNode object && object.has("properties")
                        ? object.without("enum")
                        : Json.object().put("type", "object").put(Schemas.PRESERVES, true);
                prepareClass(schema, javaPackage, kind + className(name));
                conventional.set(name, schema);
            }
        }
        prepareClass(root, javaPackage, kind);
        root.withObject("/properties").setAll(conventional);
    }

    private void prepareClass(ObjectNode schema, String javaPackage, String className) {
        ObjectNode fields = schema.withObject("/properties");
        if (Schemas.is(Schemas.EMBEDDED, schema) || schema.has(Schemas.OTHERS)) {
            schema.put(Schemas.PRESERVES, true);
        }
        Set<String> names = new HashSet<>(TAKEN);
        for (String name : List.copyOf(fields.propertyNames())) {
            if (names.add(className(name))) {
                prepareField(
                        name,
                        fields.withObjectProperty(name),
                        javaPackage + "." + AbstractJSONSchema2Pojo.packageName(className),
                        className);
            } else {
                // No getter can have its name, so it is among the additional properties.
                fields.remove(name);
                schema.put(Schemas.PRESERVES, true);
            }
        }
        schema.retain(KEYWORDS).remove(Schemas.OTHERS);
    }

    private void prepareField(String name, ObjectNode schema, String javaPackage, String holder) {
        String className = className(name);
        Optional<Class<?>> embedded = EmbeddedTypes.of(name, schema);
        if (embedded.isPresent()) {
            existingTypes.put(javaPackage + "." + className, embedded.get().getName());
            schema.retain("description", "nullable").put("type", "object");
            return;
        }
        String type = schema.path("type").asString("");
        if (!type.equals("string")
                || className.equals(holder)
                || Sources.OF_THE_JDK.contains(className)
                || !schema.path("enum")
                        .valueStream()
                        .allMatch(value -> value.isString() && value.asString().matches("|.*\\p{Alnum}.*"))) {
            schema.remove("enum");
        }
        if (schema.get("items") instanceof ObjectNode items) {
            prepareField(name, items, javaPackage, holder);
        } else if (schema.get(Schemas.OTHERS) instanceof ObjectNode values) {
            prepareField(name, values, javaPackage, holder);
        } else if (type.equals("object")) {
            prepareClass(schema, javaPackage, className);
        }
        // A time stays a string, as in fabric8's own classes. The generator's format refuses fractions of a second.
        boolean small =
                type.equals("integer") && schema.path("format").asString("").equals("int32");
        schema.retain(KEYWORDS);
        if (small) {
            schema.put("format", "int32");
        }
    }

    /** As the generator makes it. */
    private static String className(String field) {
        return field.isBlank()
                ? ""
                : AbstractJSONSchema2Pojo.sanitizeString(
                        field.substring(0, 1).toUpperCase(Locale.ROOT) + field.substring(1));
    }
}
