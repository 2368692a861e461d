package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Conversions.OTHER_VERSIONS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Version;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

class ConversionTest {
    public record OldPort(String name, Integer number) {}

    public record NewPort(String name, Integer port, Boolean tls) {}

    public record OldSpec(String message, List<OldPort> ports, String legacy) {}

    public record NewSpec(String text, List<NewPort> ports, Map<String, String> extra) {}

    @Group("example.com")
    @Version("v1")
    @Kind("Thing")
    public static final class V1 extends CustomResource<OldSpec, Void> {
        private static final long serialVersionUID = 1L;
    }

    @Group("example.com")
    @Version("v2")
    @Kind("Thing")
    public static final class V2 extends CustomResource<NewSpec, Void> {
        private static final long serialVersionUID = 1L;
    }

    private final ConversionFailures failures = new ConversionFailures(new SimpleMeterRegistry());
    private final FieldMapping<V1, V2> fields = FieldMapping.between(V1.class, V2.class)
            .rename("spec.message", "spec.text")
            .rename("spec.ports[*].number", "spec.ports[*].port");
    private final ObjectNode crd = Json.object();
    private ObjectNode stored;
    private final ConversionHook hook = new ConversionHook(
            new Converter(
                    List.of(
                            new Converter.Step<>(
                                    dev.watchkeeper.transport.Kind.of(V1.class),
                                    dev.watchkeeper.transport.Kind.of(V2.class),
                                    old -> "bad".equals(old.getSpec().message())
                                                    && old.getSpec().legacy() == null
                                            ? null
                                            : fields.up(old),
                                    JsonCodec.standard()),
                            new Converter.Step<>(
                                    dev.watchkeeper.transport.Kind.of(V2.class),
                                    dev.watchkeeper.transport.Kind.of(V1.class),
                                    fields::down,
                                    JsonCodec.standard())),
                    kind -> crd,
                    kind -> false),
            new StoredObjects((kind, key) -> Optional.ofNullable(this.stored)),
            failures);

    /** v2 is stored, so what comes as v1 is being written. */
    private void define(String listKeywords) {
        crd.setAll((ObjectNode) json("""
                {'status': {'storedVersions': ['v2']}, 'spec': {'versions': [{'name': 'v2', 'schema': {'openAPIV3Schema': {
                  'type': 'object', 'properties': {'spec': {'type': 'object', 'properties': {
                    'text': {'type': 'string', 'maxLength': 5},
                    'extra': {'type': 'object', 'additionalProperties': {'type': 'string'}},
                    'ports': {'type': 'array', %s 'items': {'type': 'object', 'properties': {
                      'name': {'type': 'string'}, 'port': {'type': 'integer'}, 'tls': {'type': 'boolean'}}}}}}}}}}]}}""".formatted(listKeywords)));
    }

    private static String keyedBy(String key) {
        return "'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['" + key + "'],";
    }

    /** The ports that v2 has, once a client of v1 has replaced them. */
    private JsonNode edited(Object ports, Object replacement) {
        ObjectNode old = to("v1", thing("v2", "{'ports': " + ports + "}"));
        old.withObject("/spec").set("ports", json(replacement.toString()));
        return to("v2", old).at("/spec/ports");
    }

    private static JsonNode json(String text) {
        return Json.tree(text.replace('\'', '"').getBytes(UTF_8));
    }

    private static ObjectNode thing(String version, String spec) {
        return (ObjectNode) json("{'apiVersion': 'example.com/" + version
                + "', 'kind': 'Thing', 'metadata': {'name': 'a'}, 'spec': " + spec + "}");
    }

    private ObjectNode to(String version, JsonNode object) {
        try (Capacity.Room room = new Capacity(128 << 20).newBody().awaitTurn()) {
            return (ObjectNode) Json.tree(hook.answer(
                            new RawJson(Json.bytes(Map.of(
                                    "desiredAPIVersion",
                                    "example.com/" + version,
                                    "objects",
                                    List.of(object, object)))),
                            room))
                    .at("/convertedObjects/1");
        }
    }

    @Test
    void whatBothVersionsHoldNeedsNoAnnotation() {
        assertThat(to("v2", thing("v1", "{'message': 'hi', 'ports': [{'name': 'a', 'number': 1}]}")))
                .isEqualTo(thing("v2", "{'text': 'hi', 'ports': [{'name': 'a', 'port': 1}]}"));
    }

    @Test
    void whatOneVersionLacksSurvivesEditsThroughIt() {
        define(keyedBy("name"));
        ObjectNode old = to(
                "v1",
                thing(
                        "v2",
                        "{'text': 'hi', 'extra': {'k': 'v'}, 'ports': [{'name': 'a', 'port': 1, 'tls': true}, {'name': 'b', 'port': 2, 'tls': false}]}"));
        old.set(
                "spec",
                json(
                        "{'message': 'new', 'legacy': 'x', 'ports': [{'name': 'c', 'number': 3}, {'name': 'a', 'number': 9}]}"));
        ObjectNode back = to("v2", old);
        assertThat(back.get("spec"))
                .isEqualTo(
                        json(
                                "{'text': 'new', 'extra': {'k': 'v'}, 'ports': [{'name': 'c', 'port': 3}, {'name': 'a', 'port': 9, 'tls': true}]}"));
        assertThat(to("v1", back).get("spec")).isEqualTo(old.get("spec"));
    }

    @Test
    void aLargeFieldIsCompressedAndADamagedAnnotationHarmsNothingElse() {
        ObjectNode large = thing("v2", "{'text': 'hi', 'extra': {'k': '" + "x".repeat(500_000) + "'}}");
        ObjectNode old = to("v1", large);
        assertThat(Json.bytes(old)).hasSizeLessThan(5000);
        assertThat(to("v2", old).get("spec")).isEqualTo(large.get("spec"));
        old.withObject("/metadata/annotations").put(OTHER_VERSIONS, "{oops");
        assertThat(to("v2", old).get("spec")).isEqualTo(json("{'text': 'hi'}"));
    }

    @Test
    void aConversionThatThrowsIsAFindingUntilItWorks() {
        assertThatThrownBy(() -> to("v2", thing("v1", "{'message': 'bad'}")))
                .hasMessageContaining("cannot convert Thing a");
        assertThat(failures.findings()).singleElement().asString().contains("failing-conversion", "Thing a");
        to("v2", thing("v1", "{'message': 'good'}"));
        assertThat(failures.findings()).isEmpty();
    }

    @Test
    void aFieldThatNoClassHasSurvivesToo() {
        ObjectNode thing = thing("v2", "{'text': 'hi', 'inNoClass': 1}");
        assertThat(to("v2", to("v1", thing)).get("spec")).isEqualTo(thing.get("spec"));
    }

    @Test
    void elementsArePairedByTheSchemasKeysEvenIfTheKeyWasRenamed() {
        define(keyedBy("port"));
        assertThat(edited(
                        "[{'name': 'a', 'port': 1, 'tls': true}, {'name': 'b', 'port': 2}]",
                        "[{'name': 'a', 'number': 2}, {'name': 'b', 'number': 1}]"))
                .isEqualTo(json("[{'name': 'a', 'port': 2}, {'name': 'b', 'port': 1, 'tls': true}]"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "[{'name': 'b'}, {'name': 'a'}]|[{'name': 'b'}, {'name': 'a', 'tls': true}]",
                "[{'name': 'c'}, {'name': 'a'}, {'name': 'b'}]|[{'name': 'c'}, {'name': 'a', 'tls': true}, {'name': 'b'}]",
                "[{'name': 'a'}, {'name': 'b', 'number': 2}]|[{'name': 'a', 'tls': true}, {'name': 'b', 'port': 2}]",
                "[{'name': 'b'}]|[{'name': 'b'}]",
                "[{'name': 'a', 'number': 2}, {'name': 'b'}]|",
                "[{'name': 'c'}, {'name': 'b'}]|",
                "[{'name': 'a'}, {'name': 'a'}]|"
            })
    void withoutKeysOnlyAnUnchangedElementIsRecognisedAndAnAmbiguousEditIsRefused(String replacement, String result) {
        define("");
        String ports = "[{'name': 'a', 'tls': true}, {'name': 'b'}]";
        if (result == null) {
            assertThatThrownBy(() -> edited(ports, replacement))
                    .hasMessageContainingAll("spec.ports", "no keys", "make this change through v2");
        } else {
            assertThat(edited(ports, replacement)).isEqualTo(json(result));
        }
    }

    @Test
    void noEditOfAListMovesAFieldToAnotherElementOrLosesItUnrefused() {
        int refused = 0;
        for (int seed = 0; seed < 600; seed++) {
            var random = new Random(seed);
            boolean keyed = seed % 2 == 0;
            define(keyed ? keyedBy("name") : "");
            ArrayNode ports = Json.object().arrayNode();
            List<ObjectNode> replacement = new ArrayList<>();
            Map<String, JsonNode> tls = new HashMap<>();
            for (int i = random.nextInt(5); i >= 0; i--) {
                ObjectNode port = ports.addObject().put("name", "p" + i).put("port", 1);
                if (random.nextBoolean()) {
                    port.put("tls", random.nextBoolean());
                }
                tls.put("p" + i, port.path("tls"));
                if (random.nextInt(5) > 0) {
                    replacement.add(Json.object().put("name", "p" + i).put("number", random.nextInt(5) > 0 ? 1 : 2));
                }
            }
            replacement.add(Json.object().put("name", "new"));
            Collections.shuffle(replacement, random);
            try {
                JsonNode result = edited(ports, replacement);
                assertThat(result).hasSameSizeAs(replacement);
                for (JsonNode port : result) {
                    assertThat(port.path("tls"))
                            .as("seed %d", seed)
                            .isEqualTo(tls.getOrDefault(port.get("name").asString(), MissingNode.getInstance()));
                }
            } catch (IllegalStateException e) {
                assertThat(keyed).as("seed %d: %s", seed, e).isFalse();
                refused++;
            }
        }
        assertThat(refused).isBetween(1, 299);
    }

    private static String noise(Random random, int bytes) {
        byte[] noise = new byte[bytes];
        random.nextBytes(noise);
        return Base64.getEncoder().encodeToString(noise);
    }

    @Test
    void onlyTheDifferenceIsKept() {
        define("");
        var random = new Random(1);
        ObjectNode large = thing("v2", "{}");
        for (int i = 0; i < 20; i++) {
            large.withArray("/spec/ports").addObject().put("name", "same").put("port", i);
        }
        large.withObject("/spec/ports/3").put("tls", true);
        large.withObject("/spec").put("text", noise(random, 400_000));
        ObjectNode old = to("v1", large);
        assertThat(LostFields.textOf(old)).hasSizeLessThan(2000);
        assertThat(to("v2", old).get("spec")).isEqualTo(large.get("spec"));
    }

    @Test
    void anObjectWhoseWayBackThrowsIsReadWithALabelAndNotWrittenBackAfterAnEdit() {
        define("");
        ObjectNode old = to("v1", thing("v2", "{'text': 'bad', 'extra': {'k': 'v'}}"));
        assertThat(LostFields.wholeIn(old)).isEqualTo("v2");
        assertThat(failures.findings()).singleElement().asString().contains("the conversion back to v2 throws");
        old.withObject("/spec").put("message", "good");
        assertThatThrownBy(() -> to("v2", old)).hasMessageContaining("cannot be kept");
    }

    /** The admission hook may have timed out. */
    @Test
    void beforeAMigrationAnOldObjectIsReadButANewLargeFieldIsNotStored() {
        crd.setAll((ObjectNode) json("""
                {'status': {'storedVersions': ['v2', 'v1']},
                 'spec': {'versions': [{'name': 'v1', 'storage': true}, {'name': 'v2', 'served': true}]}}"""));
        ObjectNode large = thing("v2", "{'extra': {'k': '" + noise(new Random(1), 300_000) + "'}}");
        large.withObject("/metadata").put("generation", 2);
        assertThatThrownBy(() -> to("v1", large)).hasMessageContaining("too large to keep");

        stored = thing("v2", "{'text': 'small'}");
        stored.withObject("/metadata").put("generation", 1);
        assertThatThrownBy(() -> to("v1", large)).hasMessageContaining("too large to keep");

        stored.withObject("/metadata").put("generation", 3);
        assertThat(LostFields.wholeIn(to("v1", large))).isEqualTo("v2");
        stored = large;
        assertThat(LostFields.wholeIn(to("v1", large))).isEqualTo("v2");

        // As in the watch event of a write that mends its status, and in that of its deletion.
        stored = thing("v2", "{'text': 'small'}");
        stored.withObject("/metadata").put("generation", 2);
        assertThat(LostFields.wholeIn(to("v1", large))).isEqualTo("v2");
        stored = null;
        assertThat(LostFields.wholeIn(to("v1", large))).isEqualTo("v2");

        // A state that this replica has never read, but that is too old to be a create.
        large.withObject("/metadata").put("creationTimestamp", "2020-01-01T00:00:00Z");
        assertThat(LostFields.wholeIn(to("v1", large))).isEqualTo("v2");
    }

    @Test
    void theWayBackMayCountOnADefault() {
        define("");
        crd.withArray("/spec/versions").add(json("""
                {'name': 'v1', 'schema': {'openAPIV3Schema': {'type': 'object', 'properties': {'spec': {'type': 'object', 'properties': {
                  'message': {'type': 'string'}, 'legacy': {'type': 'string', 'default': 'given'}}}}}}}"""));
        ObjectNode old = to("v1", thing("v2", "{'text': 'bad', 'extra': {'k': 'v'}}"));
        assertThat(LostFields.wholeIn(old)).isEmpty();
        assertThat(to("v2", old).at("/spec/extra")).isEqualTo(json("{'k': 'v'}"));
    }

    @Test
    void anObjectThatCannotBeCarriedWholeIsReadWithALabelAndNeverWrittenBack() {
        define("");
        ObjectNode old =
                to("v1", thing("v2", "{'text': 'hi', 'extra': {'k': '" + noise(new Random(1), 300_000) + "'}}"));
        assertThat(old.get("spec")).isEqualTo(json("{'message': 'hi'}"));
        assertThat(LostFields.wholeIn(old)).isEqualTo("v2");
        assertThat(failures.findings()).singleElement().asString().contains("Thing a lacks fields in example.com/v1");
        assertThatThrownBy(() -> to("v2", old)).hasMessageContaining("too large to keep");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "{'text': 'too long'}|spec.text breaks the schema's maxLength",
                "{'text': 'hi', 'extra': {'k': []}}|spec.extra.k breaks the schema's type",
                "{'text': 'hi', 'ports': [{'port': 'many'}]}|spec.ports[*].port breaks the schema's type",
                "{'text': 'hi', 'ports': [{'name': 'a'}, {'name': 'a'}]}|spec.ports",
                "{'text': 'hi', 'ports': [{'name': 'a', 'port': 99999999999}]}|do not fit the class"
            })
    void aForgedAnnotationRefusesItsWriteAndFailsNoRead(String forged, String cause) {
        define(keyedBy("name"));
        ObjectNode object = LostFields.withText(
                thing("v1", "{'message': 'hi'}"),
                Json.text(json(
                        "{'example.com/v2': {'was': {'spec': " + forged + "}, 'became': {'spec': {'text': 'hi'}}}}")));
        assertThatThrownBy(() -> to("v2", object)).hasMessageContaining(cause);

        crd.withArray("/status/storedVersions").add("v1");
        ObjectNode read = to("v2", object);
        assertThat(read.at("/spec/text").asString()).isEqualTo("hi");
        assertThat(Json.text(read.get("spec"))).doesNotContain("many", "99999", "[]");
        assertThat(LostFields.textOf(read)).contains("unplaced");
    }

    @Test
    void whatIsSetAsideJoinsWhatWasAndNoAnnotationFailsARead() {
        define("");
        crd.withArray("/status/storedVersions").add("v1");
        String forged =
                "'example.com/v2': {'was': {'spec': {'text': 'too long'}}, 'became': {'spec': {'text': 'hi'}}}}";
        Function<String, String> afterRead = unplaced -> LostFields.textOf(to(
                "v2",
                LostFields.withText(
                        thing("v1", "{'message': 'hi'}"),
                        Json.text(json("{'unplaced': " + unplaced + ", " + forged)))));
        assertThat(afterRead.apply("['earlier']")).contains("earlier", "too long");
        assertThat(afterRead.apply("'no list'")).contains("too long");
    }

    @Test
    void anObjectOfFormat1ThatWasEditedWhileItWasStoredOpensAsItDid() {
        define("");
        String kept =
                "{'example.com/v2': {'was': {'spec': {'ports': [{'name': 'a', 'port': 1, 'tls': true}]}}, 'became': {'spec': {'ports': [{'name': 'a', 'port': 1}]}}}}";
        ObjectNode stored = LostFields.withText(
                thing("v1", "{'ports': [{'name': 'b'}, {'name': 'a', 'number': 2}]}"), Json.text(json(kept)));
        assertThat(to("v2", stored).at("/spec/ports"))
                .isEqualTo(json("[{'name': 'b'}, {'name': 'a', 'port': 2, 'tls': true}]"));
    }

    @Test
    void aWholeNumberIsTheSameContentAfterTheServerHasWrittenIt() {
        assertThat(Difference.haveSameContent(thing("v1", "{'ratio': [1.0]}"), thing("v1", "{'ratio': [1]}")))
                .isTrue();
        assertThat(Difference.haveSameContent(thing("v1", "{'ratio': [1.5]}"), thing("v1", "{'ratio': [1]}")))
                .isFalse();
    }
}
