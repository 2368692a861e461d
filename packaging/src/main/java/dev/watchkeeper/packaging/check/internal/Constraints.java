package dev.watchkeeper.packaging.check.internal;

import static dev.watchkeeper.webhook.internal.Schemas.is;

import dev.watchkeeper.packaging.check.internal.CrdChange.Sort;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Judges the keywords by which one place in a schema refuses values. One that it does not know is unjudged. Pure. */
record Constraints(JsonNode old, JsonNode now) {
    /** Those that only describe, and those that {@link SchemaComparison} judges. */
    private static final Set<String> OTHERS = Set.of(
            "description",
            "title",
            "example",
            "externalDocs",
            "type",
            "nullable",
            "default",
            "properties",
            "items",
            "x-kubernetes-map-type",
            "x-kubernetes-validations",
            Schemas.OTHERS,
            Schemas.INT_OR_STRING,
            Schemas.PRESERVES);

    /** The formats of strings that the server checks, without dashes. It ignores any other. */
    private static final Pattern CHECKED_FORMATS = Pattern.compile(
            "bsonobjectid|uri|email|hostname|ipv[46]|cidr|mac|uuid[345]?|isbn(10|13)?|creditcard|ssn|(hex|rgb)color|byte|date(time)?|duration|k8s.*");

    private static final JsonNode INT_OR_STRING =
            Json.treeOf(List.of(Map.of("type", "integer"), Map.of("type", "string")));

    void report(BiConsumer<Sort, String> changes) {
        for (String keyword : now.propertyNames()) {
            if (OTHERS.contains(keyword) || old.path(keyword).equals(now.get(keyword))) {
                continue;
            }
            if (keyword.equals("required")) {
                // A default fills a field in before it is required.
                lacking(now.get(keyword), old.path(keyword)).stream()
                        .map(name -> name.asString(""))
                        .filter(name -> !Schemas.member(now, name).hasNonNull("default"))
                        .forEach(name -> changes.accept(Sort.REFUSES, "now requires " + name));
            } else if (keyword.equals("enum") && allowedBefore().isArray()) {
                String gone = lacking(allowedBefore(), now.get(keyword)).stream()
                        .map(Json::text)
                        .collect(Collectors.joining(", "));
                if (!gone.isEmpty()) {
                    changes.accept(Sort.REFUSES, "no longer allows " + gone);
                }
            } else {
                judge(keyword)
                        .ifPresent(
                                sort -> changes.accept(sort, describe(keyword, old.path(keyword), now.get(keyword))));
            }
        }
    }

    private JsonNode allowedBefore() {
        return old.has("enum") ? old.get("enum") : old.at("/allOf/0/enum");
    }

    private Optional<Sort> judge(String keyword) {
        JsonNode before = old.path(keyword);
        JsonNode after = now.get(keyword);
        return switch (keyword) {
            case "enum" -> Optional.of(Sort.REFUSES);
            case "minimum" -> unless(keepsBound("minimum", "exclusiveMinimum", 1), Sort.REFUSES);
            case "maximum" -> unless(keepsBound("maximum", "exclusiveMaximum", -1), Sort.REFUSES);
            case "exclusiveMinimum" -> unless(hasChanged("minimum") || keepsBound("minimum", keyword, 1), Sort.REFUSES);
            case "exclusiveMaximum" ->
                unless(hasChanged("maximum") || keepsBound("maximum", keyword, -1), Sort.REFUSES);
            case "minLength", "maxLength" -> unless(keepsSize(keyword, "string"), Sort.REFUSES);
            case "minItems", "maxItems" -> unless(keepsSize(keyword, "array"), Sort.REFUSES);
            case "minProperties", "maxProperties" -> unless(keepsSize(keyword, "object"), Sort.REFUSES);
            case "multipleOf" ->
                unless(
                        divides(
                                after,
                                old.has(keyword) ? before : Json.treeOf(Schemas.allows("number", old) ? 0.5 : 1)),
                        Sort.REFUSES);
            case "uniqueItems", Schemas.EMBEDDED -> unless(!is(keyword, now), Sort.REFUSES);
            case "x-kubernetes-list-type" ->
                unless(
                        after.asString("").equals("atomic")
                                || before.asString("").equals("map"),
                        Sort.REFUSES);
            case "x-kubernetes-list-map-keys" -> unless(lacking(before, after).isEmpty(), Sort.REFUSES);
            case "format" -> format(after.asString("").replace("-", ""));
            case "pattern" ->
                unless(
                        !Schemas.allows("string", old)
                                || (before.isString() && Patterns.includes(after.asString(""), before.asString())),
                        Sort.UNJUDGED);
            case "anyOf" ->
                unless(
                        (before.isArray() && lacking(before, after).isEmpty())
                                || (is(Schemas.INT_OR_STRING, now) && after.equals(INT_OR_STRING)),
                        Sort.UNJUDGED);
            case "allOf" -> unless(lacking(after, before).isEmpty(), Sort.UNJUDGED);
            default -> Optional.of(Sort.UNJUDGED);
        };
    }

    private static Optional<Sort> unless(boolean safe, Sort sort) {
        return safe ? Optional.empty() : Optional.of(sort);
    }

    private boolean hasChanged(String keyword) {
        return !old.path(keyword).equals(now.path(keyword));
    }

    /** {@code sign} turns an upper bound into a lower one. */
    private boolean keepsBound(String keyword, String exclusive, int sign) {
        if (!now.path(keyword).isNumber() || !Schemas.allows("integer", old)) {
            return true;
        }
        double bound = sign * now.get(keyword).doubleValue();
        double least = old.path(keyword).isNumber() ? sign * old.get(keyword).doubleValue() : Double.NEGATIVE_INFINITY;
        boolean reached = !is(exclusive, old);
        if (!Schemas.allows("number", old)) {
            least = reached ? Math.ceil(least) : Math.floor(least) + 1;
            reached = true;
        }
        return least > bound || (least == bound && !(reached && is(exclusive, now)));
    }

    private boolean keepsSize(String keyword, String type) {
        boolean isLeast = keyword.startsWith("min");
        long limit = now.get(keyword).asLong(0);
        LongStream sizes = old.has("enum") && type.equals("string")
                ? old.get("enum")
                        .valueStream()
                        .filter(JsonNode::isString)
                        .mapToLong(value -> value.asString().codePoints().count())
                : LongStream.of(old.path(keyword).asLong(isLeast ? 0 : Long.MAX_VALUE));
        return !Schemas.allows(type, old) || sizes.allMatch(size -> isLeast ? size >= limit : size <= limit);
    }

    /** Fractions are left alone, as the server divides them as floating-point numbers. */
    private static boolean divides(JsonNode divisor, JsonNode step) {
        return divisor.isIntegralNumber()
                && step.isIntegralNumber()
                && divisor.asLong(0) > 0
                && step.asLong(1) % divisor.asLong() == 0;
    }

    /** Whether {@code int32} and {@code float} limit a number depends on the server's version. */
    private Optional<Sort> format(String name) {
        if (name.equals("int32") || name.equals("float")) {
            return unless(
                    Stream.of("minimum", "maximum")
                            .allMatch(bound -> Math.abs(now.path(bound).asDouble(Double.NaN)) <= Integer.MAX_VALUE),
                    Sort.UNJUDGED);
        }
        return unless(!CHECKED_FORMATS.matcher(name).matches(), Sort.REFUSES);
    }

    /** The elements of one list that another lacks. */
    private static List<JsonNode> lacking(JsonNode list, JsonNode other) {
        Set<JsonNode> present = other.valueStream().collect(Collectors.toSet());
        return list.valueStream().filter(each -> !present.contains(each)).toList();
    }

    static String describe(String keyword, JsonNode old, JsonNode now) {
        return old.isMissingNode()
                ? "gets the " + keyword + " " + brief(now)
                : now.isMissingNode()
                        ? "loses its " + keyword + " " + brief(old)
                        : "changes its " + keyword + " from " + brief(old) + " to " + brief(now);
    }

    private static String brief(JsonNode value) {
        return Text.shorten(Json.text(value), 120);
    }
}
