package dev.watchkeeper.cli.config.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class LimitsTest {
    @TempDir
    Path directory;

    static Stream<Arguments> costly() {
        return Stream.of(
                Arguments.of("sinks: [{to: stdout, match: [{reason: '((a{1000}){1000}){1000}'}]}]", "5,000 characters"),
                Arguments.of("sinks: [{to: stdout, match: [{reason: '([)]{100}){100}'}]}]", "5,000 characters"),
                Arguments.of(
                        "sinks: [{to: stdout, match: [" + "{reason: 'a{1000}'},".repeat(600) + "]}]",
                        "500,000 characters"),
                Arguments.of("redact: [&a " + "x".repeat(200_000) + ", " + "*a ,".repeat(50) + "]", "4 MiB of text"),
                Arguments.of("redact: [" + "a,".repeat(60_000) + "]", "50,000 values"),
                Arguments.of("redact: &a [*a]", "50,000 values"),
                Arguments.of("redact: " + "[".repeat(100), "64 levels"),
                Arguments.of("retention: {age: 30}", "30d for days"));
    }

    @ParameterizedTest
    @MethodSource("costly")
    void aFileThatWouldCostTooMuchIsRefusedByName(String yaml, String limit) throws IOException {
        Path file = Files.writeString(directory.resolve("config.yaml"), yaml);
        assertThatThrownBy(() -> RecordConfig.read(file).settings())
                .hasMessageContaining(limit)
                .hasMessageContaining("config.yaml");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''|''|login|true",
                "AllowAll|''|login|true",
                "DenyAll|''|login|false",
                "Allowlist|[{command: login}]|login|true",
                "Allowlist|[{name: login}]|DIR/login|true",
                "Allowlist|[{command: DIR/login}]|login|true",
                "Allowlist|[{command: other}]|login|false",
                "Allowlist|[{command: login}]|/elsewhere/login|false",
                "Allowlist|[]|login|false",
                "AllowAll|[{command: login}]|login|false",
                "Sometimes|''|login|false"
            })
    void kubercDecidesWhichPluginsRun(String policy, String list, String command, boolean allowed) throws IOException {
        assertThat(Files.createFile(directory.resolve("login")).toFile().setExecutable(true))
                .isTrue();
        Files.writeString(
                Files.createDirectory(directory.resolve(".kube")).resolve("kuberc"),
                "\uFEFFkind: Preference\r\ncredentialPluginPolicy: " + policy + "\r\ncredentialPluginAllowlist: "
                        + list.replace("DIR", directory.toString()));
        Map<String, String> environment =
                new HashMap<>(Map.of("HOME", directory.toString(), "PATH", directory.toString()));
        Supplier<Throwable> refusal = () -> catchThrowable(
                () -> Kuberc.requireAllowed(command.replace("DIR", directory.toString()), null, environment::get));
        assertThat(refusal.get() == null).isEqualTo(allowed);
        environment.put("KUBERC", "off");
        assertThat(refusal.get()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"v2,AllowAll,DenyAll,false", "v2,DenyAll,AllowAll,true", "v1beta1,DenyAll,AllowAll,false"})
    void ofAKubercsDocumentsTheFirstOfAKnownVersionCounts(String version, String first, String second, boolean allowed)
            throws IOException {
        String document = "---\napiVersion: kubectl.config.k8s.io/%s\nkind: Preference\ncredentialPluginPolicy: %s\n";
        Path file = Files.writeString(
                directory.resolve("kuberc"),
                "---\n# empty\n" + document.formatted(version, first) + document.formatted("v1beta1", second));
        Throwable refusal = catchThrowable(() -> Kuberc.requireAllowed("login", file, name -> null));
        assertThat(refusal == null ? "" : refusal.getMessage()).matches(allowed ? "" : ".*is not allowed.*");
    }
}
