package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.StringNode;

/**
 * Compares two structural schemas. Whatever it cannot show to be as loose as before is unsafe.
 *
 * @param unsafe hears each change, with the path of the field that is dropped, if one is
 */
record SchemaComparison(BiConsumer<String, List<String>> unsafe) {
    private static final String PRESERVES = "x-kubernetes-preserve-unknown-fields";
    private static final String INT_OR_STRING = "x-kubernetes-int-or-string";
    private static final String EMBEDDED = "x-kubernetes-embedded-resource";

    /** Those that describe, and those that {@link #members} and {@link #type} judge. */
    private static final Set<String> NOT_CONSTRAINTS = Set.of(
            "description",
            "title",
            "example",
            "externalDocs",
            "x-kubernetes-map-type",
            "type",
            INT_OR_STRING,
            "properties",
            "additionalProperties",
            "items",
            PRESERVES);

    /** The formats that no value of their type can fail, and those that the server does not check. */
    private static final Set<String> WIDEST_FORMATS = Set.of("int64", "double", "password");

    static String text(List<String> path) {
        return path.isEmpty()
                ? "the object"
                : path.stream()
                        .map(step -> step.equals("*") ? "[*]" : "." + step)
                        .collect(Collectors.joining())
                        .substring(1);
    }

    void compare(JsonNode old, JsonNode now, List<String> path) {
        Set<String> before = type(old);
        Set<String> after = type(now);
        if (!after.isEmpty() && (before.isEmpty() || !after.containsAll(before))) {
            note(path, "changes its type from " + typeName(old) + " to " + typeName(now));
            return;
        }
        Stream.concat(old.propertyNames().stream(), now.propertyNames().stream())
                .distinct()
                .filter(keyword ->
                        !NOT_CONSTRAINTS.contains(keyword) && !old.path(keyword).equals(now.path(keyword)))
                .forEach(keyword -> constraint(keyword, old, now).forEach(what -> note(path, what)));
        if (old.has("items") && now.has("items")) {
            compare(old.get("items"), now.get("items"), child(path, "*"));
        }
        members(old, now, path);
    }

    /** Empty for any. */
    private static Set<String> type(JsonNode schema) {
        String type = schema.path("type").asString("");
        return schema.path(INT_OR_STRING).asBoolean(false)
                ? Set.of("integer", "string")
                : type.equals("number") ? Set.of("integer", "number") : type.isEmpty() ? Set.of() : Set.of(type);
    }

    private static String typeName(JsonNode schema) {
        return schema.path("type").asString(type(schema).isEmpty() ? "any" : "int-or-string");
    }

    private void members(JsonNode old, JsonNode now, List<String> path) {
        boolean wasOpen = isOpen(old);
        JsonNode anyBefore = old.path("additionalProperties");
        JsonNode anyAfter = now.path("additionalProperties");
        old.path("properties").forEachEntry((name, schema) -> {
            JsonNode next =
                    now.path("properties").has(name) ? now.path("properties").get(name) : anyAfter;
            boolean implicit = (path.isEmpty() || now.path(EMBEDDED).asBoolean(false))
                    && List.of("apiVersion", "kind", "metadata").contains(name);
            if (next.isObject()) {
                compare(schema, next, child(path, name));
            } else if (!isOpen(now) && !implicit) {
                unsafe.accept(text(child(path, name)) + " is removed, so its values are dropped", child(path, name));
            }
        });
        now.path("properties").forEachEntry((name, schema) -> {
            boolean implicit =
                    path.isEmpty() && List.of("apiVersion", "kind", "metadata").contains(name);
            if (!old.path("properties").has(name) && !implicit && (anyBefore.isObject() || wasOpen)) {
                compare(
                        anyBefore.isObject() ? anyBefore : Json.object().put(PRESERVES, true),
                        schema,
                        child(path, name));
            }
        });
        if (anyAfter.isObject() && (anyBefore.isObject() || wasOpen)) {
            compare(anyBefore.isObject() ? anyBefore : Json.object().put(PRESERVES, true), anyAfter, child(path, "*"));
        } else if ((anyBefore.isObject() || wasOpen) && !isOpen(now)) {
            unsafe.accept(
                    text(path) + " no longer keeps fields that it does not name, so they are dropped",
                    now.has("properties") ? List.of() : child(path, "*"));
        }
    }

    private static boolean isOpen(JsonNode schema) {
        return schema.path(PRESERVES).asBoolean(false)
                || schema.path("additionalProperties").asBoolean(false);
    }

    /** What is unsafe about a keyword that differs. */
    private static List<String> constraint(String keyword, JsonNode oldSchema, JsonNode newSchema) {
        JsonNode old = oldSchema.path(keyword);
        JsonNode now = newSchema.path(keyword);
        boolean safe = switch (keyword) {
            case "required", "x-kubernetes-validations" -> true;
            case "default" -> false;
            case "nullable", EMBEDDED ->
                keyword.equals("nullable")
                        ? now.asBoolean(false) || !old.asBoolean(false)
                        : now.asBoolean(false) == old.asBoolean(false);
            case "enum" ->
                now.isMissingNode()
                        || (old.isArray() && missing(old, now, value -> value).isEmpty());
            case "minimum" -> now.isMissingNode() || (old.isNumber() && now.asDouble(0) <= old.asDouble());
            case "minLength", "minItems", "minProperties" -> now.asLong(0) <= old.asLong(0);
            case "maximum", "maxLength", "maxItems", "maxProperties" ->
                now.isMissingNode() || (old.isNumber() && now.asDouble(0) >= old.asDouble());
            case "exclusiveMinimum", "exclusiveMaximum", "uniqueItems" -> !now.asBoolean(false);
            case "multipleOf" ->
                now.isMissingNode()
                        || (old.isNumber()
                                && now.isNumber()
                                && now.asDouble() != 0
                                && old.decimalValue()
                                                .remainder(now.decimalValue())
                                                .signum()
                                        == 0);
            case "format" -> now.isMissingNode() || WIDEST_FORMATS.contains(now.asString(""));
            case "x-kubernetes-list-type" -> now.asString("atomic").equals("atomic");
            case "x-kubernetes-list-map-keys" ->
                now.isMissingNode()
                        || old.isMissingNode()
                        || missing(old, now, key -> key).isEmpty();
            case "anyOf" ->
                now.isMissingNode()
                        || (old.isArray() && missing(old, now, each -> each).isEmpty())
                        || (newSchema.path(INT_OR_STRING).asBoolean(false)
                                && now.valueStream().allMatch(each -> each.size() == 1 && each.has("type"))
                                && now.size() == 2);
            case "allOf" -> missing(now, old, each -> each).isEmpty();
            default -> now.isMissingNode();
        };
        if (keyword.equals("required")) {
            // A default fills a field in before it is required.
            return missing(now, old, name -> name).stream()
                    .filter(name -> !newSchema
                            .path("properties")
                            .path(name.asString(""))
                            .has("default"))
                    .map(name -> "now requires " + name.asString(""))
                    .toList();
        }
        if (keyword.equals("x-kubernetes-validations")) {
            return missing(
                            now,
                            old,
                            rule -> StringNode.valueOf(rule.path("rule")
                                    .asString("")
                                    .replaceAll("\\s+", " ")
                                    .strip()))
                    .stream()
                    .map(rule -> "gets the rule " + rule.asString())
                    .toList();
        }
        if (!safe && keyword.equals("enum") && old.isArray()) {
            return List.of("no longer allows "
                    + missing(old, now, value -> value).stream().map(Json::text).collect(Collectors.joining(", ")));
        }
        return safe
                ? List.of()
                : List.of(
                        old.isMissingNode()
                                ? "gets the " + keyword + " " + brief(now)
                                : now.isMissingNode()
                                        ? "loses its " + keyword + " " + brief(old)
                                        : "changes its " + keyword + " from " + brief(old) + " to " + brief(now));
    }

    /** The elements of one list that another lacks. */
    private static List<JsonNode> missing(JsonNode list, JsonNode from, UnaryOperator<JsonNode> identity) {
        Set<JsonNode> present = from.valueStream().map(identity).collect(Collectors.toSet());
        return list.valueStream()
                .map(identity)
                .filter(each -> !present.contains(each))
                .toList();
    }

    private static String brief(JsonNode value) {
        return Text.shorten(Json.text(value), 120);
    }

    private static List<String> child(List<String> path, String step) {
        return Stream.concat(path.stream(), Stream.of(step)).toList();
    }

    private void note(List<String> path, String what) {
        unsafe.accept(text(path) + " " + what, List.of());
    }
}
