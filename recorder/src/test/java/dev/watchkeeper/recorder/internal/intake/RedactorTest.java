package dev.watchkeeper.recorder.internal.intake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class RedactorTest {
    private static JsonNode cleaned(String json) {
        return cleaned(json, true);
    }

    private static JsonNode cleaned(String json, boolean environment) {
        var settings = new Settings(
                List.of(),
                Selector.everything(),
                List.of(),
                List.of(),
                environment,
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

    static Stream<String> shapes() throws IOException {
        try (InputStream in = RedactorTest.class.getResourceAsStream("/credentials.jsonl")) {
            return new String(in.readAllBytes(), UTF_8).lines();
        }
    }

    @ParameterizedTest
    @MethodSource("shapes")
    void soIsACredentialByItsNameOrFormAlsoInsideAText(String spec) {
        String once = Json.text(cleaned("{\"spec\":" + spec + "}"));
        assertThat(once).contains("KEPT", "redacted:").doesNotContain("plum");
        assertThat(Json.text(cleaned(once))).isEqualTo(once);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "password:\n  plum",
                "password: first\r\n  plum\r\n",
                "\"password\": |\n  plum",
                "params:\n- value: plum\n  name: password",
                "x: &p plum\n'password': *p",
                "x: &p plum\npassword:\n  *p"
            })
    void soIsOneInATemplateOrAmongTooManyAliases(String end) {
        String aliases = "a: &a [" + "word, ".repeat(100) + "]\nb: [" + "*a, ".repeat(200) + "]\n";
        for (String start : List.of("a: {{ .x }}\n", aliases)) {
            assertThat(cleaned(Json.text(Json.object().put("values", start + end)))
                            .path("values")
                            .asString())
                    .matches("redacted:\\w+");
        }
    }

    @Test
    void aTemplateKeepsTheRestIfItsPasswordsEndIsClear() {
        String text = "a: {{ .x }}\nauth:\n  user: KEPT\n  password: plum\n  # old\n  token:\n    {{ .t }}\n";
        assertThat(Json.text(cleaned(Json.text(Json.object().put("values", text)))))
                .contains("KEPT")
                .doesNotContain("plum");
    }

    @Test
    void aTextKeepsItsLayoutAndWhatOnlyNamesASecret() {
        String text =
                "# ours\nauth:\n  existingSecret: login   # shared\n  password: %s\n\nautomountServiceAccountToken: false\nenvironment: production\n";
        JsonNode cleaned = cleaned(Json.text(Json.object().put("values", text.formatted("plum"))));
        assertThat(cleaned.path("values").asString().replaceAll("\"redacted:\\w+\"", "%s"))
                .isEqualTo(text);
    }

    @Test
    void keepingTheEnvironmentKeepsNothingElse() {
        assertThat(Json.text(cleaned("{\"env\":{\"PASSWORD\":\"KEPT\"},\"args\":[\"--password=plum\"]}", false)))
                .contains("KEPT")
                .doesNotContain("plum");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{\"image\":\"example.com/auth:v1.2\",\"args\":[\"--no-auth\",\"serve\"],\"existingPasswordSecret\":\"login\",\"auth\":\"enabled\"}",
                "{\"message\":\"MountVolume.SetUp failed for volume \\\"token\\\" : secret \\\"login\\\" not found\"}",
                "{\"script\":\"kubectl get secret login\\necho the token has not come yet\\n\"}"
            })
    void whatOnlySpeaksOfACredentialStays(String object) {
        assertThat(Json.text(cleaned(object))).isEqualTo(object);
    }
}
