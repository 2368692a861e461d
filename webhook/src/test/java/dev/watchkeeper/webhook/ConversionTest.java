package dev.watchkeeper.webhook;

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
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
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
    private final ConversionHook hook = new ConversionHook(
            List.of(
                    new ConversionHook.Step<>(
                            dev.watchkeeper.transport.Kind.of(V1.class),
                            dev.watchkeeper.transport.Kind.of(V2.class),
                            old -> "bad".equals(old.getSpec().message()) ? null : fields.up(old),
                            JsonCodec.standard()),
                    new ConversionHook.Step<>(
                            dev.watchkeeper.transport.Kind.of(V2.class),
                            dev.watchkeeper.transport.Kind.of(V1.class),
                            fields::down,
                            JsonCodec.standard())),
            failures);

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
        ObjectNode old = to(
                "v1",
                thing(
                        "v2",
                        "{'text': 'hi', 'extra': {'k': 'v'}, 'inNoClass': 1, 'ports': [{'name': 'a', 'port': 1, 'tls': true}, {'name': 'b', 'port': 2, 'tls': false}]}"));
        old.set(
                "spec",
                json(
                        "{'message': 'new', 'legacy': 'x', 'ports': [{'name': 'c', 'number': 3}, {'name': 'a', 'number': 9}]}"));
        ObjectNode back = to("v2", old);
        assertThat(back.get("spec"))
                .isEqualTo(
                        json(
                                "{'text': 'new', 'extra': {'k': 'v'}, 'inNoClass': 1, 'ports': [{'name': 'c', 'port': 3}, {'name': 'a', 'port': 9, 'tls': true}]}"));
        assertThat(to("v1", back).get("spec")).isEqualTo(old.get("spec"));
    }

    @Test
    void aLargeFieldIsCompressedAndADamagedAnnotationHarmsNothingElse() {
        ObjectNode large = thing("v2", "{'text': 'hi', 'extra': {'k': '" + "x".repeat(500_000) + "'}}");
        ObjectNode old = to("v1", large);
        assertThat(Json.bytes(old)).hasSizeLessThan(5000);
        assertThat(to("v2", old).get("spec")).isEqualTo(large.get("spec"));
        old.withObject("/metadata/annotations").put(LostFields.ANNOTATION, "{oops");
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
}
