package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Words and numbers that one field alone is given, so that they show where its value lands. */
public final class Tracers {
    private static final String WORD = "alpha";
    private static final Pattern TRACER = Pattern.compile("(?i)(?:" + WORD + "|(?<![\\p{Alnum}.]))([23]\\d{4})(?!\\d)");
    private static final Pattern PLACEHOLDER = Pattern.compile("[$%]");
    private static final Pattern PLAIN =
            Pattern.compile("^alphaa?$|^alpha(?= =)|(?<=example\\.com/)app(?=:)|(?<=^|//)a(?=\\.example)");

    /** Any number is as good as another for these. */
    private static final Pattern MEASURE =
            Pattern.compile("(?i).*(seconds|millis|timeout|(?<!node)port|period|interval|[ug]id)");

    /** A port, and far from those that programs use. */
    private int last = 20_000;

    public static Set<String> in(String text) {
        return TRACER.matcher(text).results().map(found -> found.group(1)).collect(Collectors.toSet());
    }

    /** Replaces the placeholders of a value from the table of Kubernetes types. */
    JsonNode fill(JsonNode value) {
        return map(
                value,
                text -> text.equals("%")
                        ? Json.treeOf(++last)
                        : StringNode.valueOf(PLACEHOLDER
                                .matcher(text)
                                .replaceAll(found -> (found.group().equals("$") ? WORD : "") + ++last)));
    }

    /** A generated value with a tracer in it, if the schema allows one. */
    JsonNode mark(String name, JsonNode schema, JsonNode value) {
        JsonNode marked = value.isNumber() && MEASURE.matcher(name).matches()
                ? Json.treeOf(++last)
                : map(value, text -> StringNode.valueOf(PLAIN.matcher(text).replaceFirst(found -> WORD + ++last)));
        return SchemaValues.allows(schema, marked) ? marked : value;
    }

    private static JsonNode map(JsonNode value, Function<String, JsonNode> change) {
        if (value.isArray()) {
            return Json.object()
                    .arrayNode()
                    .addAll(value.valueStream().map(each -> map(each, change)).toList());
        }
        if (value.isObject()) {
            ObjectNode object = Json.object();
            value.forEachEntry((name, inner) -> object.set(change.apply(name).asString(), map(inner, change)));
            return object;
        }
        return value.isString() ? change.apply(value.asString()) : value;
    }
}
