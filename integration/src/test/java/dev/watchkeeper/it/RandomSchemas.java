package dev.watchkeeper.it;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.NullNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Seeded structural schemas, edits of them, and values that come near their limits. The server says which are valid.
 */
record RandomSchemas(Random random) {
    private static final String PRESERVES = "x-kubernetes-preserve-unknown-fields";
    private static final String RULES = "x-kubernetes-validations";
    private static final List<String> NAMES = List.of("a", "b", "c");
    private static final List<Object> TEXTS = List.of("", "a", "b", "ab", "abc", "ba", "2030-01-01");
    private static final List<Object> INTEGERS = List.of(-1, 0, 1, 2, 3, 4, 6, 3_000_000_000L);

    private <V> V any(List<V> options) {
        return options.get(random.nextInt(options.size()));
    }

    private JsonNode anyOf(Object... options) {
        return Json.treeOf(any(List.of(options)));
    }

    ObjectNode schema(int depth) {
        ObjectNode schema = Json.object();
        String type = any(
                depth == 0
                        ? List.of("object", "object", "object", "array", "string", "integer", "number")
                        : depth > 2
                                ? List.of("string", "integer", "boolean")
                                : List.of(
                                        "object", "object", "map", "array", "string", "string", "integer", "number",
                                        "boolean", "either", "any"));
        switch (type) {
            case "object" ->
                NAMES.stream()
                        .filter(name -> random.nextInt(3) > 0)
                        .forEach(name -> schema.put("type", type)
                                .withObject("/properties")
                                .set(name, schema(depth + 1)));
            case "map" -> schema.set("additionalProperties", schema(depth + 1));
            case "array" -> schema.put("type", type).put("maxItems", 3).set("items", schema(depth + 1));
            case "either" -> schema.put("x-kubernetes-int-or-string", true);
            case "any" -> schema.put(PRESERVES, true);
            default -> schema.put("type", type);
        }
        if (type.equals("object") || type.equals("map")) {
            schema.put("type", "object");
        }
        for (int i = random.nextInt(3); i > 0; i--) {
            addKeyword(schema, depth);
        }
        return schema;
    }

    private void addKeyword(ObjectNode schema, int depth) {
        String type = schema.path("type").asString(schema.has(PRESERVES) ? "any" : any(List.of("string", "integer")));
        String keyword = any(
                switch (type) {
                    case "object" ->
                        List.of(
                                "required",
                                "property",
                                "property",
                                "rule",
                                "rule",
                                "rule",
                                "rule",
                                PRESERVES,
                                "additionalProperties",
                                "minProperties",
                                "maxProperties",
                                "nullable",
                                "default",
                                "oneOf");
                    case "array" -> List.of("minItems", "maxItems", "x-kubernetes-list-type", PRESERVES, "nullable");
                    case "string" ->
                        List.of("enum", "enum", "minLength", "maxLength", "pattern", "format", "default", "nullable");
                    case "integer", "number" ->
                        List.of(
                                "minimum",
                                "maximum",
                                "exclusiveMinimum",
                                "exclusiveMaximum",
                                "multipleOf",
                                "format",
                                "default",
                                "type",
                                "nullable");
                    case "boolean" -> List.of("default", "nullable");
                    default -> List.of("nullable", "property");
                });
        switch (keyword) {
            case "property" -> schema.withObject("/properties").putIfAbsent(any(NAMES), schema(depth + 1));
            case "rule" -> schema.withArray("/" + RULES).addObject().put("rule", condition("self", schema, 2));
            case "default" -> schema.set(keyword, value(schema, 0));
            case "required" -> schema.set(keyword, Json.treeOf(List.of(any(NAMES))));
            case "oneOf" ->
                schema.set(
                        any(List.of("oneOf", "anyOf", "allOf")),
                        Json.treeOf(NAMES.stream()
                                .filter(schema.path("properties")::has)
                                .map(name -> Map.of("required", List.of(name)))
                                .toList()));
            case "enum" -> schema.set(keyword, anyOf(List.of("a"), List.of("a", "b"), List.of("", "ab", "a", "b")));
            case "pattern" ->
                schema.set(keyword, anyOf("^a$", "^(a|b)$", "^ab?$", "^(a|b|ab)$", "^a|b$", "^(a|b)+$", "^a+$", "a"));
            case "format" ->
                schema.set(
                        keyword,
                        type.equals("string") ? anyOf("date", "password", "unheard-of") : anyOf("int32", "int64"));
            case "type" -> schema.set(keyword, anyOf("integer", "number"));
            case "x-kubernetes-list-type" -> schema.set(keyword, anyOf("set", "atomic"));
            case "multipleOf" -> schema.set(keyword, anyOf(1, 2, 3, 6));
            case "minimum",
                    "maximum",
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties" -> schema.put(keyword, random.nextInt(4));
            default -> schema.put(keyword, true);
        }
    }

    private String condition(String self, JsonNode schema, int depth) {
        List<String> names = List.copyOf(schema.path("properties").propertyNames());
        if (names.isEmpty()) {
            return "true";
        }
        if (depth > 0 && random.nextInt(4) > 0) {
            return any(List.of("(%s || %s)", "(%s || %s)", "(!(%s) || %s)", "!(%s && %s)", "(%s ? %s : true)"))
                    .formatted(condition(self, schema, depth - 1), condition(self, schema, depth - 1));
        }
        String name = any(names);
        String field = self + "." + name;
        JsonNode member = schema.get("properties").get(name);
        return random.nextBoolean()
                ? any(List.of("has(%s)", "!has(%s)")).formatted(field)
                : switch (member.path("type").asString("")) {
                    case "string" ->
                        any(List.of(
                                field + " == 'a'",
                                field + " != 'c'",
                                field + " in ['a', 'b']",
                                self + ".?" + name + ".orValue('a') != 'b'"));
                    case "integer" -> any(List.of(field + " > 1", field + " != 2"));
                    case "boolean" -> field;
                    case "object" -> condition(field, member, 0);
                    case "array" ->
                        any(List.of("%s.all(e, %s)", "!%s.exists(e, %s)"))
                                .formatted(field, condition("e", member.get("items"), 0));
                    default -> "!" + self + ".?" + name + ".hasValue()";
                };
    }

    ObjectNode edit(ObjectNode old) {
        ObjectNode edited = old.deepCopy();
        List<ObjectNode> places = places(edited).toList();
        ObjectNode place = random.nextBoolean() ? edited : any(places);
        for (int i = random.nextInt(3); i >= 0; i--) {
            List<String> keywords = place.propertyNames().stream()
                    .filter(name -> !name.matches("type|items"))
                    .toList();
            switch (random.nextInt(12)) {
                case 0 -> place.removeAll().setAll(schema(1));
                case 1, 2, 3 -> place.remove(keywords.isEmpty() ? "" : any(keywords));
                case 4 -> {
                    if (place.get("properties") instanceof ObjectNode properties) {
                        properties.remove(any(NAMES));
                    }
                }
                default -> addKeyword(place, 1);
            }
        }
        return edited;
    }

    private static Stream<ObjectNode> places(JsonNode schema) {
        return schema instanceof ObjectNode place
                ? Stream.concat(
                        Stream.of(place),
                        Stream.concat(
                                        place.path("properties").valueStream(),
                                        Stream.of(place.path("items"), place.path("additionalProperties")))
                                .flatMap(RandomSchemas::places))
                : Stream.of();
    }

    /** It often has members that the schema does not name. */
    JsonNode value(JsonNode schema, int depth) {
        if (schema.path("nullable").asBoolean(!schema.has("type")) && random.nextInt(6) == 0) {
            return NullNode.getInstance();
        }
        if (schema.has("enum")) {
            return any(schema.get("enum").valueStream().toList());
        }
        String type = schema.path("type")
                .asString(any(
                        schema.has("x-kubernetes-int-or-string") || depth > 3
                                ? List.of("string", "integer")
                                : List.of("string", "integer", "object", "object", "array")));
        return switch (type) {
            case "string" -> Json.treeOf(any(TEXTS));
            case "integer" -> Json.treeOf(any(INTEGERS));
            case "number" -> random.nextBoolean() ? Json.treeOf(any(INTEGERS)) : anyOf(0.5, 2.5);
            case "boolean" -> anyOf(true, false);
            case "array" ->
                Json.treeOf(Stream.generate(() -> value(schema.path("items"), depth + 1))
                        .limit(random.nextInt(4))
                        .toList());
            default -> {
                ObjectNode object = Json.object();
                NAMES.stream()
                        .filter(name -> random.nextBoolean())
                        .forEach(name -> object.set(
                                name,
                                value(
                                        schema.path("properties").has(name)
                                                ? schema.get("properties").get(name)
                                                : schema.path("additionalProperties"),
                                        depth + 1)));
                yield object;
            }
        };
    }
}
