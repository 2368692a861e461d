package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Holds {@code check-crds} to the real server: whatever it calls safe must keep and accept every object. Many generated
 * pairs of schemas share one pair of CRDs, a field each. {@code -Dwatchkeeper.schemaSeeds=N} tries more.
 */
class SchemaPairsTest extends ClusterTest {
    private static final int PAIRS = 200;
    private static final int OBJECTS = 40;
    private static final Pattern FIELD = Pattern.compile("\\bf\\d+\\b");

    static IntStream seeds() {
        return IntStream.rangeClosed(1, Integer.getInteger("watchkeeper.schemaSeeds", 2));
    }

    private static ObjectNode crd(String group, Map<String, ObjectNode> fields) {
        var crd = (ObjectNode) Json.treeOf(Widget.crd(group, "Thing"));
        ObjectNode version = crd.withObject("/spec/versions/0").retain("name", "served", "storage");
        version.withObject("/schema/openAPIV3Schema")
                .put("type", "object")
                .withObject("/properties/spec")
                .put("type", "object")
                .set("properties", Json.treeOf(fields));
        return crd;
    }

    /** Repeats a request without the fields that the server objects to, until it has no objection. */
    private static <V> V withoutRefused(Supplier<V> request, Consumer<String> leaveOut) {
        while (true) {
            try {
                return request.get();
            } catch (ApiException e) {
                Set<String> fields = e.causes().stream()
                        .flatMap(cause -> FIELD.matcher(cause.getField() + " " + cause.getMessage())
                                .results())
                        .map(MatchResult::group)
                        .collect(Collectors.toSet());
                if (fields.isEmpty()) {
                    throw e;
                }
                fields.forEach(leaveOut);
            }
        }
    }

    /** The spec as the server would store it, without the fields that it refuses. */
    private JsonNode stored(CrdServer server, ObjectNode crd, ObjectNode given) {
        ObjectNode spec = given.deepCopy();
        ObjectNode object = Json.object()
                .put("apiVersion", crd.at("/spec/group").asString() + "/v1")
                .put("kind", "Thing")
                .set("spec", spec);
        object.putObject("metadata").put("name", "a");
        return withoutRefused(
                () -> server.rest()
                        .tree(Request.write(
                                        "POST", CrdServer.path(crd, "v1", cluster.namespace()), Request.JSON, object)
                                .with("dryRun", "All")
                                .with("fieldValidation", "Ignore"))
                        .path("spec"),
                field -> assertThat(spec.remove(field))
                        .as("the default of %s is refused", field)
                        .isNotNull());
    }

    private static boolean keeps(JsonNode before, JsonNode after) {
        if (before.isObject()) {
            return after.isObject()
                    && before.propertyStream()
                            .allMatch(member -> keeps(member.getValue(), after.path(member.getKey())));
        }
        return before.isArray()
                ? after.isArray()
                        && before.size() == after.size()
                        && IntStream.range(0, before.size()).allMatch(i -> keeps(before.get(i), after.get(i)))
                : before.equals(after);
    }

    /** A default that the server fills in could be refused for every object, and so hide the other fields. */
    private static ObjectNode withoutDefault(ObjectNode schema) {
        return schema.without("default");
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void whatIsCalledSafeKeepsAndAcceptsEveryObject(int seed) {
        var generator = new RandomSchemas(new Random(seed));
        Map<String, ObjectNode> old = new TreeMap<>();
        Map<String, ObjectNode> now = new TreeMap<>();
        while (old.size() < PAIRS) {
            ObjectNode schema = withoutDefault(generator.schema(0));
            ObjectNode edited = withoutDefault(generator.edit(schema));
            if (!edited.equals(schema)) {
                now.put("f" + old.size(), edited);
                old.put("f" + old.size(), schema);
            }
        }
        try (var server = new CrdServer(Cluster.of(cluster.config()))) {
            List<ObjectNode> crds = Stream.of(old, now)
                    .map(fields -> withoutRefused(
                            () -> {
                                ObjectNode crd = crd(newGroup(), fields);
                                server.create(crd);
                                return crd;
                            },
                            field -> Stream.of(old, now).forEach(each -> each.remove(field))))
                    .toList();
            crds.forEach(crd -> cluster.closing(() -> cluster.client()
                    .apiextensions()
                    .v1()
                    .customResourceDefinitions()
                    .withName(CrdComparison.nameOf(crd))
                    .delete()));
            Map<String, String> harmed = new TreeMap<>();
            Set<String> tried = new HashSet<>();
            for (int i = 0; i < OBJECTS; i++) {
                ObjectNode spec = Json.object();
                old.forEach((field, schema) -> spec.set(field, generator.value(schema, 0)));
                var before = (ObjectNode) stored(server, crds.get(0), spec);
                JsonNode after = stored(server, crds.get(1), before);
                tried.addAll(before.propertyNames());
                before.propertyStream()
                        .filter(field -> !keeps(field.getValue(), after.path(field.getKey())))
                        .forEach(field -> harmed.put(field.getKey(), Json.text(field.getValue())));
            }
            Map<Boolean, Set<String>> bySafety = tried.stream()
                    .collect(Collectors.partitioningBy(
                            field -> CrdComparison.unsafe(
                                            crd("a.b", Map.of(field, old.get(field))),
                                            crd("a.b", Map.of(field, now.get(field))))
                                    .isEmpty(),
                            Collectors.toSet()));
            assertThat(bySafety.get(true).stream()
                            .filter(harmed::containsKey)
                            .map(field -> Json.text(old.get(field)) + "\n to " + Json.text(now.get(field)) + "\n harms "
                                    + harmed.get(field)))
                    .isEmpty();
            System.out.printf(
                    "Seed %d: %d pairs were called safe, and %d not, of which %d harmed an object%n",
                    seed, bySafety.get(true).size(), bySafety.get(false).size(), harmed.size());
            // Otherwise it would pass by calling nothing safe, or with objects that find no limit.
            assertThat(bySafety.get(true)).hasSizeGreaterThan(PAIRS / 10);
            assertThat(harmed).hasSizeGreaterThan(bySafety.get(false).size() / 2);
        }
    }
}
