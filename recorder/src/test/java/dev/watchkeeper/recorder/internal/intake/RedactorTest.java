package dev.watchkeeper.recorder.internal.intake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashSet;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class RedactorTest {
    private static JsonNode cleaned(String json) {
        var settings = new Settings(
                List.of(),
                Selector.everything(),
                List.of(),
                List.of(),
                true,
                List.of(),
                Settings.Retention.DEFAULT,
                List.of());
        return new Redactor(Kind.of("example.com/v1", "App"), settings, new byte[32], new HashSet<>())
                .clean(Json.tree(json.getBytes(UTF_8)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'spec': {'template': {'spec': {'initContainers': [{'env': [{'name': 'KEPT', 'value': 'plum'}]}]}}}}",
                "{'spec': {'extraEnvVars': [{'name': 'KEPT', 'value': 'plum'}]}}",
                "{'spec': {'env': {'KEPT': 'plum'}}}",
                "{'spec': {'environment': ['KEPT=plum']}}",
                "{'spec': {'env': [{'name': 'A', 'valueFrom': {'secretKeyRef': {'name': 'KEPT'}}}], 'envs': {'A': {'value': 'plum'}}}}",
                "{'metadata': {'labels': {'env': 'KEPT'}, 'annotations': {'a.io/original': '{\\'env\\':[{\\'value\\':\\'plum\\'}]}'}}}",
                "{'spec': {'environment': 'KEPT', 'manifest': 'env:\\n  - name: A\\n    value: plum'}}"
            })
    void aValueInAnyEnvironmentIsHiddenAndStaysAsItIsTheSecondTime(String object) {
        String once = Json.text(cleaned(object.replace('\'', '"')));
        assertThat(once).contains("KEPT", "redacted:").doesNotContain("plum");
        assertThat(Json.text(cleaned(once))).isEqualTo(once);
    }
}
