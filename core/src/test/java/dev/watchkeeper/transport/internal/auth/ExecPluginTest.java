package dev.watchkeeper.transport.internal.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ExecConfig;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExecPluginTest {
    private static ExecPlugin plugin(String script, Duration timeout) {
        var exec = new ExecConfig();
        exec.setApiVersion("client.authentication.k8s.io/v1");
        exec.setInteractiveMode("Never");
        exec.setCommand("sh");
        exec.setArgs(List.of("-c", script));
        return new ExecPlugin(exec, Path.of(""), Json::object, Clock.SYSTEM, timeout);
    }

    @Test
    void aPluginThatHangsIsEndedAtItsDeadline() {
        assertThatThrownBy(plugin("sleep 600", Duration.ofSeconds(1))::get)
                .hasMessageContaining("did not finish within 1 s");
    }

    @Test
    void aPluginThatNeverStopsPrintingIsEndedAtTheLimit() {
        assertThatThrownBy(plugin("yes", Duration.ofMinutes(1))::get).hasMessageContaining("limit of 1 MiB");
    }

    @Test
    void renewalIsDueAMinuteBeforeExpiry() throws IOException {
        ExecPlugin.Credential issued = plugin(
                        "echo '{\"apiVersion\":\"client.authentication.k8s.io/v1\",\"status\":{\"token\":\"t\",\"expirationTimestamp\":\"2999-01-01T01:00:00+01:00\"}}'",
                        Duration.ofMinutes(1))
                .get();
        assertThat(issued.renewAt()).isEqualTo("2998-12-31T23:59:00Z");
    }
}
