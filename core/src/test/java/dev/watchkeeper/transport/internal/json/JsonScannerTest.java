package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.WatchStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

class JsonScannerTest {
    private static final String[] TEXTS = {
        "", "a", "\"", "\\", "\\\\\"", "}", "]{[", "é☃\uD83D\uDE00", "\n", "kind", "metadata", "managedFields", ",:"
    };

    @Property(tries = 400, seed = "1")
    void agreesWithJacksonWhereverTheChunksEnd(@ForAll long seed) throws IOException {
        var random = new Random(seed);
        List<ObjectNode> objects = Stream.generate(() -> object(random))
                .limit(1 + random.nextInt(3))
                .toList();
        String body = objects.stream()
                .map(object -> Json.object().put("type", "ADDED").set("object", object))
                .map(event -> random.nextBoolean() ? event.toString() : event.toPrettyString())
                .collect(Collectors.joining("\n"));
        var stream = new WatchStream(chunked(body.getBytes(UTF_8), random), false);
        for (ObjectNode expected : objects) {
            expected.remove(List.of("kind", "apiVersion"));
            expected.withObject("/metadata").remove("managedFields");
            assertThat(stream.next()).isEqualTo(WatchStream.Type.ADDED);
            assertThat(stream.object().tree()).isEqualTo(expected);
        }
        assertThat(stream.next()).isNull();
    }

    @Property(tries = 200, seed = "2")
    void neverTakesAPartOfAnObjectForTheWhole(@ForAll long seed) {
        var random = new Random(seed);
        byte[] whole = Json.bytes(object(random));
        assertThatThrownBy(() -> new RawObject(true)
                        .read(new JsonScanner(chunked(Arrays.copyOf(whole, random.nextInt(whole.length)), random))))
                .isInstanceOf(IOException.class);
    }

    @Test
    void refusesAnEndlessValueAndEndlessNestingWithTheLimitInTheMessage() {
        assertThatThrownBy(() -> new RawObject(false).read(new JsonScanner(endless("{\"data\":\"", 'x'))))
                .hasMessageContaining("16 MiB");
        assertThatThrownBy(() -> new RawObject(false).read(new JsonScanner(endless("{\"kind\":", '1'))))
                .hasMessageContaining("16 MiB");
        assertThatThrownBy(() -> new RawObject(false).read(new JsonScanner(endless("{\"data\":", '['))))
                .hasMessageContaining("50000 levels");
    }

    @Test
    void acceptsTheDeepestNestingThatTheServerDoes() {
        String json = "{\"spec\":" + "[".repeat(10_000) + "]".repeat(10_000) + "}";
        assertThat(RawObject.of(json.getBytes(UTF_8), false).bytes().copy())
                .asString(UTF_8)
                .isEqualTo(json);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"labels\":[],\"name\":{}}}}",
                "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"deletionTimestamp\":\"x\"}}}",
                "{\"type\":\"\\",
                "{\"type\":7}",
                "{\"type\":\"ERROR\",\"object\":{\"code\":\"x\"}}",
                "<html>"
            })
    void garbageFailsInAWayThatIsRetried(String input) {
        assertThat(ScannerFuzzer.accepts(input.getBytes(UTF_8))).isFalse();
    }

    @Test
    void resourceVersionsAreOrderedOnlyWhereTheirFormAllows() {
        assertThat(ResourceVersions.before("9", "10")).isTrue();
        assertThat(ResourceVersions.before("99999999999999999999998", "99999999999999999999999"))
                .isTrue();
        assertThat(ResourceVersions.before("09", "10")).isFalse();
        assertThat(ResourceVersions.reached("b", "a")).isFalse();
        assertThat(ResourceVersions.reached("a", "a")).isTrue();
    }

    private static ObjectNode object(Random random) {
        ObjectNode object = members(random, 3).put("apiVersion", "v1");
        object.set("metadata", members(random, 2).set("managedFields", value(random, 2)));
        return object.set("spec", value(random, 3));
    }

    private static ObjectNode members(Random random, int depth) {
        ObjectNode object = Json.object();
        for (int i = random.nextInt(4); i > 0; i--) {
            object.set(TEXTS[random.nextInt(TEXTS.length)], value(random, depth - 1));
        }
        return object;
    }

    private static JsonNode value(Random random, int depth) {
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        return switch (random.nextInt(depth > 0 ? 7 : 5)) {
            case 0 -> nodes.nullNode();
            case 1 -> nodes.booleanNode(random.nextBoolean());
            case 2 ->
                random.nextBoolean()
                        ? nodes.numberNode(random.nextInt())
                        : nodes.numberNode(random.nextDouble() * 1e-20);
            case 3, 4 -> nodes.stringNode(TEXTS[random.nextInt(TEXTS.length)] + TEXTS[random.nextInt(TEXTS.length)]);
            case 5 -> members(random, depth);
            default ->
                nodes.arrayNode()
                        .addAll(Stream.generate(() -> value(random, depth - 1))
                                .limit(random.nextInt(4))
                                .toList());
        };
    }

    private static InputStream chunked(byte[] bytes, Random random) {
        int most = 1 + random.nextInt(20);
        return new ByteArrayInputStream(bytes) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                return super.read(into, offset, Math.min(length, 1 + random.nextInt(most)));
            }
        };
    }

    private static InputStream endless(String start, char filler) {
        byte[] block = String.valueOf(filler).repeat(1 << 16).getBytes(UTF_8);
        return new SequenceInputStream(Collections.enumeration(Stream.concat(
                        Stream.of(start.getBytes(UTF_8)),
                        Stream.generate(() -> block).limit(10_000))
                .map(ByteArrayInputStream::new)
                .toList()));
    }
}
