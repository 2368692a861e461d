package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Functions that do more than rename: a unit, a derived field, a default, and a value that becomes a list. */
class HandWrittenConversionTest {
    public record OldSpec(Integer mebibytes, Boolean tls, String mode, String host) {}

    public record NewSpec(Integer amount, String unit, String tlsSecret, String mode, List<String> hosts) {}

    @Group("example.com")
    @Version("v1")
    @io.fabric8.kubernetes.model.annotation.Kind("Disk")
    public static final class V1 extends CustomResource<OldSpec, Void> {
        private static final long serialVersionUID = 1L;
    }

    @Group("example.com")
    @Version("v2")
    @io.fabric8.kubernetes.model.annotation.Kind("Disk")
    public static final class V2 extends CustomResource<NewSpec, Void> {
        private static final long serialVersionUID = 1L;
    }

    private static V2 up(V1 old) {
        OldSpec spec = old.getSpec();
        var disk = new V2();
        disk.setSpec(new NewSpec(
                spec.mebibytes(),
                "Mi",
                null,
                requireNonNullElse(spec.mode(), "Fast"),
                spec.host() == null ? null : List.of(spec.host())));
        return disk;
    }

    private static V1 down(V2 disk) {
        NewSpec spec = disk.getSpec();
        var old = new V1();
        old.setSpec(new OldSpec(
                spec.amount() * (spec.unit().equals("Gi") ? 1024 : 1),
                spec.tlsSecret() != null,
                spec.mode().equals("Auto") ? null : spec.mode(),
                spec.hosts() == null ? null : spec.hosts().get(0)));
        return old;
    }

    private final AtomicReference<JsonNode> known = new AtomicReference<>(MissingNode.getInstance());
    private final Converter converter = new Converter(
            List.of(
                    new Converter.Step<>(
                            Kind.of(V1.class), Kind.of(V2.class), HandWrittenConversionTest::up, JsonCodec.standard()),
                    new Converter.Step<>(
                            Kind.of(V2.class),
                            Kind.of(V1.class),
                            HandWrittenConversionTest::down,
                            JsonCodec.standard())),
            kind -> known.get(),
            kind -> !known.getAndSet(MissingNode.getInstance()).isMissingNode());

    private static ObjectNode json(String text) {
        return (ObjectNode) Json.tree(text.replace('\'', '"').getBytes(UTF_8));
    }

    private final ObjectNode spec =
            json("{'amount': 2, 'unit': 'Gi', 'tlsSecret': 's', 'mode': 'Auto', 'hosts': ['a', 'b']}");

    private Converter.Converted afterEdit(String edit) {
        ObjectNode old = converter
                .convert(
                        json("{'apiVersion': 'example.com/v2', 'kind': 'Disk', 'metadata': {'name': 'a'}}")
                                .set("spec", spec),
                        "example.com/v1",
                        bytes -> {})
                .object();
        old.withObject("/spec").setAll(json(edit)).removeNulls();
        String annotation = new ConvertedWrite(converter, old, old, false, bytes -> {}).refreshed(old);
        return converter.convert(LostFields.withText(old, annotation), "example.com/v2", bytes -> {});
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "{}|{}",
                "{'mebibytes': 4096}|{'amount': 4096, 'unit': 'Mi'}",
                "{'mebibytes': 2}|{'unit': 'Mi'}",
                "{'mode': 'Slow'}|{'mode': 'Slow'}"
            })
    void anEditChangesWhatItMeansAndNothingElse(String edit, String changed) {
        Converter.Converted back = afterEdit(edit);
        assertThat(back.problems()).isEmpty();
        assertThat(back.agrees()).isTrue();
        assertThat(back.object().get("spec")).isEqualTo(spec.deepCopy().setAll(json(changed)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"{}", "{'mode': {'enum': ['Fast']}}"})
    void aSchemaThatIsOutOfDateLosesNothing(String properties) {
        known.set(json(
                "{'spec': {'versions': [{'name': 'v2', 'schema': {'openAPIV3Schema': {'properties': {'spec': {'properties': "
                        + properties + "}}}}}]}}"));
        Converter.Converted back = afterEdit("{}");
        assertThat(back.agrees()).isTrue();
        assertThat(back.object().get("spec")).isEqualTo(spec);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{'tls': false}", "{'host': null}"})
    void anEditThatWhatIsKeptWouldUndoDoesNotAgree(String edit) {
        assertThat(afterEdit(edit).agrees()).isFalse();
    }

    @Test
    void onlyAValueThatTheClientHasChangedCanBeUndone() {
        ObjectNode old = json("{'spec': {'size': 3}, 'status': {'progress': '2/3'}}");
        ObjectNode sent = json("{'spec': {'size': 4}, 'status': {'progress': '2/3'}}");
        assertThat(Agreement.undoesAnEdit(
                        json("{'spec': {'size': 4}, 'status': {'progress': '2/4'}}"), sent, sent, old))
                .isFalse();
        assertThat(Agreement.undoesAnEdit(old, sent, sent, old)).isTrue();
    }
}
