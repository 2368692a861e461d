package dev.watchkeeper.cli.crds.internal;

import dev.watchkeeper.cli.scaffold.internal.ExistingCrds;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.internal.schema.SchemaValues;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Finds a small object that a CRD accepts. It begins with the required fields. Rules such as "one of these" cannot be
 * read off a schema, so it then edits the fields that the server objects to, the most promising object first.
 */
public final class Samples {
    private static final int MOST_TRIALS = 2000;
    private static final List<String> RULES = List.of("x-kubernetes-validations", "oneOf", "anyOf", "allOf");
    private static final Pattern LITERAL =
            Pattern.compile("(?<=[=(\\[,] ?)['\"]([^'\"\\\\]{1,63})['\"]|[=<>] ?(\\d{1,9})");

    private record Judged(ObjectNode object, Set<String> objections) {}

    private final JsonNode version;
    private final JsonNode schema;
    private final String kind;
    private final SchemaTrial server;
    private final Set<JsonNode> tried = new HashSet<>();

    private Samples(JsonNode version, String kind, SchemaTrial server) {
        this.version = version;
        this.kind = kind;
        this.server = server;
        schema = Schemas.withImplicitMembers(version.at("/schema/openAPIV3Schema"), true);
    }

    /** By the CRD's name. {@code warn} hears of each for which none is found, and which gets the best attempt. */
    public static Map<String, ObjectNode> of(List<ObjectNode> crds, Consumer<String> warn) {
        try (var server = new SchemaTrial()) {
            for (ObjectNode crd : crds) {
                try {
                    server.prepare(crd.at("/spec/names/kind").asString(), ExistingCrds.versionOf(crd));
                } catch (ApiException e) {
                    throw new IllegalArgumentException(
                            "the API server refuses the schema of " + CrdComparison.nameOf(crd) + ": "
                                    + (e.causes().isEmpty()
                                            ? Text.of(e)
                                            : e.causes().get(0).getField() + ": "
                                                    + e.causes().get(0).getMessage()),
                            e);
                }
            }
            return crds.stream().collect(Collectors.toMap(CrdComparison::nameOf, crd -> of(crd, server, warn)));
        }
    }

    private static ObjectNode of(JsonNode crd, SchemaTrial server, Consumer<String> warn) {
        JsonNode version = ExistingCrds.versionOf(crd);
        String kind = crd.at("/spec/names/kind").asString();
        var samples = new Samples(version, kind, server);
        ObjectNode first = Json.object()
                .put(
                        "apiVersion",
                        crd.at("/spec/group").asString() + "/"
                                + version.path("name").asString())
                .put("kind", kind);
        first.putObject("metadata").put("name", "sample");
        least("", samples.schema).forEachEntry(first::putIfAbsent);
        if (samples.schema.path("properties").has("spec")) {
            first.putIfAbsent("spec", least("spec", samples.schema.at("/properties/spec")));
        }
        Judged best = samples.search(first.without("status"));
        if (!best.objections().isEmpty()) {
            warn.accept(Text.line(
                    "No valid " + kind + " was found, so its test fails until you mend its sample: "
                            + String.join("; ", best.objections()),
                    2000));
        }
        return best.object();
    }

    private Judged search(ObjectNode first) {
        Comparator<Judged> better = Comparator.<Judged>comparingInt(
                        each -> each.objections().size())
                .thenComparingInt(each -> Json.text(each.object()).length());
        Judged best = judge(first);
        Queue<Judged> open = new PriorityQueue<>(better);
        for (Judged next = best; next != null && !best.objections().isEmpty(); next = open.poll()) {
            List<ObjectNode> edits = new ArrayList<>();
            addEdits(next, JsonPointer.empty(), schema, "", edits);
            for (ObjectNode edit : edits) {
                if (tried.size() < MOST_TRIALS && !best.objections().isEmpty() && !tried.contains(edit)) {
                    Judged judged = judge(edit);
                    best = better.compare(judged, best) < 0 ? judged : best;
                    open.add(judged);
                }
            }
        }
        return best;
    }

    private Judged judge(ObjectNode object) {
        tried.add(object);
        return new Judged(object, server.objections(kind, version, object));
    }

    /** Adds a field, gives one another value, or lengthens a list, where an objection or a rule names it. */
    private void addEdits(Judged from, JsonPointer at, JsonNode here, String outerRules, List<ObjectNode> edits) {
        String rules = outerRules
                + RULES.stream()
                        .filter(here::has)
                        .map(each -> textOf(here.get(each)))
                        .collect(Collectors.joining(" "));
        String complaints = String.join(" ", from.objections());
        JsonNode value = from.object().at(at);
        if (value.isArray()) {
            IntStream.range(0, value.size())
                    .forEach(i -> addEdits(from, at.appendIndex(i), here.path("items"), rules, edits));
        }
        if (!value.isObject()) {
            return;
        }
        here.path("properties").forEachEntry((name, field) -> {
            if (at.matches() && List.of("apiVersion", "kind", "status").contains(name)) {
                return;
            }
            boolean named = Pattern.compile("\\b" + Pattern.quote(name) + "\\b")
                            .matcher(complaints + " " + rules)
                            .find()
                    || value.size() < here.path("minProperties").asInt(0);
            if (named && !(at.matches() && name.equals("metadata"))) {
                for (JsonNode other : values(name, field, rules + " " + textOf(field.path(RULES.get(0))))) {
                    ObjectNode edit = from.object().deepCopy();
                    ((ObjectNode) edit.at(at)).set(name, other);
                    edits.add(edit);
                }
            }
            if (value.has(name)) {
                addEdits(from, at.appendProperty(name), field, rules, edits);
            }
        });
    }

    private static String textOf(JsonNode rules) {
        return rules.valueStream()
                .map(rule -> rule.path("rule").asString(Json.text(rule)))
                .collect(Collectors.joining(" "));
    }

    private static List<JsonNode> values(String name, JsonNode field, String rules) {
        Stream<JsonNode> literals = LITERAL.matcher(rules)
                .results()
                .map(found ->
                        Json.treeOf(found.group(1) != null ? found.group(1) : (Object) Integer.valueOf(found.group(2))))
                .filter(literal -> !field.has("enum")
                        && field.path("type").asString("").equals(literal.isString() ? "string" : "integer"))
                .distinct()
                .limit(6);
        Stream<JsonNode> plain = field.has("properties") || field.path("items").has("properties")
                ? Stream.empty()
                : Stream.concat(
                        SchemaValues.of(name, field, MissingNode.getInstance()).stream(),
                        field.path("type").asString("").equals("string")
                                ? Stream.of("5m", "https://example.invalid", "192.0.2.1")
                                        .map(Json::treeOf)
                                : Stream.empty());
        return Stream.of(Stream.of(least(name, field)), plain, literals)
                .flatMap(each -> each)
                .distinct()
                .toList();
    }

    /** With only what the schema requires. */
    private static JsonNode least(String name, JsonNode field) {
        if (field.has("enum") || field.path("default").isValueNode()) {
            return field.hasNonNull("default") ? field.get("default") : field.at("/enum/0");
        }
        if (field.has("items")) {
            JsonNode element = least(name.replaceFirst("s$", ""), field.get("items"));
            return Json.treeOf(
                    Collections.nCopies(Math.max(1, field.path("minItems").asInt(0)), element));
        }
        if (field.has("properties")
                || (field.path("type").asString("object").equals("object")
                        && !field.has(Schemas.INT_OR_STRING)
                        && !field.has("minProperties"))) {
            ObjectNode object = Json.object();
            field.path("required")
                    .forEach(each -> object.set(
                            each.asString(), least(each.asString(), Schemas.member(field, each.asString()))));
            return object;
        }
        return SchemaValues.of(name, field, MissingNode.getInstance()).stream()
                .findFirst()
                .orElseGet(() -> Json.treeOf(""));
    }
}
