package dev.watchkeeper.testkit.internal.schema;

import com.github.curiousoddman.rgxgen.RgxGen;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.BooleanNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Values that a CRD's schema allows, as far as that can be told without the server, which has the last word. */
public final class SchemaValues {
    private static final int DEEPEST = 6;

    private static final String QUANTITY = "(?i).*(storage|size|sizeLimit|memory|capacity|quota)";

    /** For a string with a pattern or a format, the first few of these that fit. */
    private static final List<String> TEXTS = List.of(
            "alpha",
            "beta",
            "gamma-3",
            "a1",
            "b2",
            "ALPHA",
            "BETA",
            "a_b",
            "1",
            "2",
            "2Gi",
            "3Gi",
            "5m",
            "10m",
            "1.2.3",
            "1.2.4",
            "v1.2.3",
            "a.example.com",
            "b.example.com",
            "a@example.com",
            "b@example.com",
            "https://a.example.com",
            "https://b.example.com",
            "example.com/app:1",
            "/data",
            "/other",
            "192.0.2.1",
            "192.0.2.2",
            "192.0.2.0/24",
            "0 1 * * *",
            "0 2 * * *");

    private static final Map<String, List<String>> BY_FORMAT = Map.of(
            "date-time", List.of("2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"),
            "date", List.of("2030-01-01", "2030-01-02"),
            "duration", List.of("5m", "10m"),
            "byte", List.of("YWxwaGE=", "YmV0YQ=="),
            "uri", List.of("https://a.example.com", "https://b.example.com"),
            "email", List.of("a@example.com", "b@example.com"),
            "ipv4", List.of("192.0.2.1", "192.0.2.2"),
            "cidr", List.of("192.0.2.0/24", "198.51.100.0/24"),
            "uuid", List.of("00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"));

    /** A field whose name says what it holds gets such a value first. */
    private static final List<Map.Entry<String, List<String>>> BY_NAME = List.of(
            Map.entry("(?i).*image", List.of("example.com/app:1", "example.com/app:2")),
            Map.entry(QUANTITY, List.of("2Gi", "3Gi")),
            Map.entry("(?i).*cpu", List.of("200m", "300m")),
            Map.entry("(?i).*(interval|period|timeout|ttl|duration)", List.of("5m", "10m")),
            Map.entry("(?i).*(schedule|cron)", List.of("0 1 * * *", "0 2 * * *")),
            Map.entry("(?i).*pullPolicy", List.of("Never", "Always")),
            Map.entry("(?i).*(config|conf|properties)", List.of("alpha = 1", "beta = 2")),
            Map.entry("(?i).*service\\w*\\.?type", List.of("LoadBalancer", "NodePort")),
            Map.entry("(?i).*accessMode", List.of("ReadWriteMany", "ReadWriteOnce")),
            Map.entry("(?i).*dnsPolicy", List.of("Default", "ClusterFirstWithHostNet")),
            Map.entry("(?i).*(url|endpoint)", List.of("https://a.example.invalid", "https://b.example.invalid")));

    private SchemaValues() {}

    /** Two or three values for a field, the plainest first; none if no known value fits. */
    public static List<JsonNode> of(String name, JsonNode schema, JsonNode like) {
        if (schema.has("enum")) {
            return schema.get("enum")
                    .valueStream()
                    .filter(value -> !value.isNull())
                    .toList();
        }
        return switch (schema.path("type")
                .asString(
                        schema.has("x-kubernetes-int-or-string")
                                ? (like.isNumber()
                                                || !(like.isString() || schema.has("pattern") || name.matches(QUANTITY))
                                        ? "integer"
                                        : "string")
                                : "")) {
            case "boolean" -> List.of(BooleanNode.TRUE, BooleanNode.FALSE);
            case "integer", "number" -> numbers(name, schema, like);
            case "string" -> texts(name, schema, like);
            case "array" -> lists(name, schema, like);
            default -> objects(name, schema, like, false);
        };
    }

    private static List<JsonNode> numbers(String name, JsonNode schema, JsonNode like) {
        long step = Math.max(1, schema.path("multipleOf").asLong(1));
        double least = schema.path("minimum").asDouble(0)
                + (schema.path("exclusiveMinimum").asBoolean(false) ? 1 : 0);
        double most = schema.path("maximum").asDouble(Integer.MAX_VALUE)
                - (schema.path("exclusiveMaximum").asBoolean(false) ? 1 : 0);
        long base = like.isNumber()
                ? like.asLong(0)
                : Math.max(
                        (long) Math.ceil(least),
                        name.matches("(?i).*nodePort") ? 31080 : name.matches("(?i).*port") ? 8080 : 1);
        return LongStream.of(base + step, base + 2 * step, base, base - step, (long) most, (long) Math.ceil(least))
                .map(value -> value / step * step)
                .filter(value -> value >= least && value <= most && !(like.isNumber() && value == like.asLong(0)))
                .distinct()
                .limit(2)
                .mapToObj(Json::treeOf)
                .toList();
    }

    private static List<JsonNode> texts(String name, JsonNode schema, JsonNode like) {
        String sample = like.isString() ? like.asString() : "";
        Matcher digit = Pattern.compile("\\d{1,9}(?=\\D*$)").matcher(sample);
        boolean numbered = digit.find();
        Stream<String> similar = numbered
                ? IntStream.of(1, 2)
                        .mapToObj(more ->
                                digit.replaceFirst(found -> Integer.toString(Integer.parseInt(found.group()) + more)))
                : Stream.of(sample + "a", sample + "b").filter(text -> !sample.isEmpty());
        Stream<String> named =
                BY_NAME.stream().filter(each -> name.matches(each.getKey())).flatMap(each -> each.getValue().stream());
        List<String> formatted = BY_FORMAT.get(schema.path("format").asString(""));
        int shortest = schema.path("minLength").asInt(0);
        Stream<String> known = formatted != null
                ? formatted.stream()
                : Stream.of(numbered ? similar : named, numbered ? named : similar, TEXTS.stream())
                        .flatMap(texts -> texts);
        return Stream.<Supplier<Stream<String>>>of(() -> known, () -> byPattern(schema))
                .flatMap(Supplier::get)
                .map(text -> text + "a".repeat(Math.max(0, shortest - text.length())))
                .filter(text -> !text.equals(sample)
                        && text.length() <= schema.path("maxLength").asInt(Integer.MAX_VALUE)
                        && matches(schema, text))
                .distinct()
                .limit(2)
                .<JsonNode>map(StringNode::valueOf)
                .toList();
    }

    /** The shortest first. */
    private static Stream<String> byPattern(JsonNode schema) {
        var random = new SplittableRandom(0);
        try {
            RgxGen texts = RgxGen.parse(schema.path("pattern").asString(""));
            return Stream.generate(() -> texts.generate(random))
                    .limit(200)
                    .filter(text -> !text.isEmpty())
                    .sorted(Comparator.comparingInt(String::length))
                    .toList()
                    .stream();
        } catch (RuntimeException onlyInGo) {
            return Stream.empty();
        }
    }

    /** Whether a field has none of its own: it is a value, a list of values or a map. */
    static boolean isLeaf(JsonNode schema) {
        return !schema.has("properties")
                && !schema.path("items").has("properties")
                && !schema.path("additionalProperties").has("properties");
    }

    /** The server drops whatever is put into such an object. */
    static boolean holdsNothing(JsonNode schema) {
        return schema.path("type").asString("").equals("object")
                && Stream.of("properties", "additionalProperties", "x-kubernetes-preserve-unknown-fields")
                        .noneMatch(schema::has);
    }

    /** By the type, the bounds, the pattern and the enum. */
    static boolean allows(JsonNode schema, JsonNode value) {
        String type = schema.path("type").asString("");
        if (schema.has("enum")) {
            return schema.get("enum").valueStream().anyMatch(value::equals);
        }
        if (value.isContainer()) {
            JsonNode element = schema.path(value.isArray() ? "items" : "additionalProperties");
            return type.equals(value.isArray() ? "array" : "object")
                    && value.size() >= schema.path("minItems").asInt(0)
                    && value.valueStream().allMatch(each -> !element.isObject() || allows(element, each));
        }
        if (value.isString()) {
            int length = value.asString().length();
            return type.matches("string|")
                    && length >= schema.path("minLength").asInt(0)
                    && length <= schema.path("maxLength").asInt(Integer.MAX_VALUE)
                    && matches(schema, value.asString());
        }
        return value.isBoolean()
                ? type.equals("boolean")
                : type.matches("integer|number|")
                        && value.asDouble() >= schema.path("minimum").asDouble(Double.NEGATIVE_INFINITY)
                        && value.asDouble() <= schema.path("maximum").asDouble(Double.POSITIVE_INFINITY)
                        && value.asLong(0)
                                        % Math.max(1, schema.path("multipleOf").asLong(1))
                                == 0;
    }

    private static boolean matches(JsonNode schema, String text) {
        try {
            return Pattern.compile(schema.path("pattern").asString(""))
                    .matcher(text)
                    .find();
        } catch (PatternSyntaxException onlyInGo) {
            return true;
        }
    }

    private static List<JsonNode> lists(String name, JsonNode schema, JsonNode like) {
        String singular = name.replaceFirst("s$", "");
        JsonNode items = schema.path("items");
        List<JsonNode> elements = items.has("properties")
                ? objects(singular, items, like.path(0), true)
                : of(singular, items, like.path(0));
        int least = Math.max(1, schema.path("minItems").asInt(0));
        return elements.isEmpty()
                ? List.of()
                : IntStream.range(0, elements.size())
                        .<JsonNode>mapToObj(first -> Json.object()
                                .arrayNode()
                                .addAll(IntStream.range(0, least)
                                        .mapToObj(i -> elements.get((first + i) % elements.size()))
                                        .toList()))
                        .toList();
    }

    /** With the required fields, those of the sample, and those that tell one element of a list from another. */
    private static List<JsonNode> objects(String name, JsonNode schema, JsonNode like, boolean element) {
        Set<String> needed = new LinkedHashSet<>(like.propertyNames());
        Stream.of("required", "x-kubernetes-list-map-keys")
                .forEach(keyword -> schema.path(keyword).forEach(each -> needed.add(each.asString())));
        Stream.of("name", "key")
                .filter(field -> element && schema.path("properties").has(field))
                .forEach(needed::add);
        return IntStream.of(0, 1)
                .<JsonNode>mapToObj(variant -> {
                    ObjectNode object = Json.object();
                    if (!schema.has("properties")) {
                        JsonNode values = schema.path("additionalProperties").isObject()
                                ? schema.get("additionalProperties")
                                : Json.object().put("type", "string");
                        of(name, values, MissingNode.getInstance()).stream()
                                .findFirst()
                                .ifPresent(value -> object.set(TEXTS.get(variant), value));
                        return object;
                    }
                    for (String field : needed) {
                        List<JsonNode> values =
                                of(field, schema.path("properties").path(field), like.path(field));
                        if (!values.isEmpty() || like.has(field)) {
                            object.set(field, values.isEmpty() ? like.get(field) : values.get(variant % values.size()));
                        }
                    }
                    return object;
                })
                .distinct()
                .toList();
    }

    /** A value in which each optional field is there or not by chance; the missing node if none can be found. */
    public static JsonNode random(String name, JsonNode schema, RandomGenerator random, int depth) {
        if (schema.has("properties")) {
            ObjectNode object = Json.object();
            schema.get("properties").forEachEntry((field, inner) -> {
                boolean required = schema.path("required")
                        .valueStream()
                        .anyMatch(each -> each.asString().equals(field));
                if (required || (depth < DEEPEST && random.nextInt(4) > 0)) {
                    object.set(field, random(field, inner, random, depth + 1));
                }
            });
            return object.removeIf(JsonNode::isMissingNode);
        }
        if (schema.path("items").has("properties")) {
            return Json.object()
                    .arrayNode()
                    .addAll(Stream.generate(() -> random(name, schema.get("items"), random, depth + 1))
                            .limit(Math.max(schema.path("minItems").asInt(0), 1 + random.nextInt(2)))
                            .toList());
        }
        List<JsonNode> values = of(name, schema, MissingNode.getInstance());
        return values.isEmpty() ? MissingNode.getInstance() : values.get(random.nextInt(values.size()));
    }
}
