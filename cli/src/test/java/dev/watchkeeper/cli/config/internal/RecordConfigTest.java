package dev.watchkeeper.cli.config.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.recorder.internal.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecordConfigTest {
    @TempDir
    Path directory;

    private Settings read(String yaml) throws IOException {
        return new RecordConfig(YamlFile.read(Files.writeString(directory.resolve("recorder.yaml"), yaml))).settings();
    }

    @Test
    void takesAFileAsPeopleSaveIt() throws IOException {
        Settings settings = read(
                "\uFEFFResources:\u00a0pods\r\nall-namespaces: yes\r\nretention: {age: 1d12h, size: 1.5 GiB}\r\nredact:\r\n- metadata.annotations[a.b/c]\r\nsinks:\r\n- stdout\r\n- to: https://example.com/hooks/secret-path\r\n  types: [deleted]\r\n");
        assertThat(settings.resources()).containsExactly(Settings.Resource.of("pods"));
        assertThat(settings.retention().age()).hasHours(36);
        assertThat(settings.retention().bytes()).isEqualTo(3L << 29);
        assertThat(settings.redact().get(0).steps()).containsExactly("metadata", "annotations", "a.b/c");
        assertThat(settings.sinks().get(1).route().types()).containsExactly("DELETED");
        assertThat(settings.toString()).doesNotContain("secret-path");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "retension: {}|unknown key 'retension'; the nearest is 'retention'",
                "sinks: [{too: stdout}]|the nearest is 'to'",
                "retention: {age: soon}|'soon' is not a duration",
                "sinks: [ftp://a]|a sink is stdout",
                "state: b|given twice",
                "redact: [metadata.uid]|identifies",
                "sinks: [stdout, stdout]|two sinks",
                "selector: [a]|a single value",
                "sinks: [{to: 'http://a', headersFromEnv: {A: UNSET_VARIABLE}}]|UNSET_VARIABLE is not set"
            })
    void aMistakeGetsItsFileAndLine(String line, String message) {
        assertThatThrownBy(() -> read("state: a\n" + line)).hasMessageContainingAll("recorder.yaml:2: ", message);
    }
}
