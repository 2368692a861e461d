package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class CommandLineTest extends ClusterTest {
    @TempDir
    Path directory;

    private Spawned watch(Object... arguments) {
        return spawn(
                Main.class,
                Stream.concat(
                                Stream.of("watch", "--kubeconfig", kubeconfig(), "-n", cluster.namespace()),
                                Arrays.stream(arguments))
                        .toArray());
    }

    @Test
    void theDemoPlaysEverySceneAndPasses() {
        assertThat(spawn(Main.class, "demo").output())
                .contains("both were reconciled", "DELETED doomed", "not schedulable", "client-throttling")
                .endsWith("All checks passed.\n");
    }

    @Test
    void watchPrintsTheDocumentedFields() {
        ConfigMap map = create("a");
        Spawned watch = watch("cm", "-o", "jsonl", "-l", "side=in", "--resync", "1s");
        watch.awaitOutput("RESYNC");
        label(map, "side", "out");
        watch.awaitOutput("LEFT_SCOPE");
        List<JsonNode> lines = watch.json();
        assertThat(lines.get(0).propertyNames())
                .containsExactly(
                        "type",
                        "apiVersion",
                        "kind",
                        "namespace",
                        "name",
                        "uid",
                        "resourceVersion",
                        "inferred",
                        "object");
        assertThat(lines.get(0).at("/object/kind").asString()).isEqualTo("ConfigMap");
        assertThat(lines.get(1))
                .hasToString("{\"type\":\"SYNCED\",\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"objects\":1}");
    }

    @Test
    void resourcesAreNamedAsForKubectl() {
        assertThat(Stream.of("pods", "po", "Pod", "PODS").map(admin::resolve)).containsOnly(Kind.of("v1", "Pod"));
        assertThat(Stream.of("widgets.test.watchkeeper.dev", "widgets.v1.test.watchkeeper.dev")
                        .map(admin::resolve))
                .containsOnly(Kind.of("test.watchkeeper.dev/v1", "Widget"));
        assertThat(admin.resolve("events.events.k8s.io").apiVersion()).isEqualTo("events.k8s.io/v1");
    }

    @Test
    void eachMistakeGetsOneLineAndItsStatus() throws IOException {
        fails(watch("gizmos"), 1, "no resource 'gizmos'");
        fails(watch("pods", "-l", "a in b"), 2, "bad label selector");
        fails(watch("pods", "--context", "other"), 1, "no context 'other'");
        fails(watch("pods", "--state", "postgres://jane:hunter2@localhost/db"), 2, "jdbc:postgresql://");
        fails(spawn(Main.class, "watch", "pods"), 1, "no kubeconfig at /nonexistent/kubeconfig");
        fails(
                spawn(
                        Main.class,
                        "watch",
                        "pods",
                        "--kubeconfig",
                        Files.writeString(directory.resolve("bad"), "users:\n- token: hunter2: [")),
                1,
                "not a valid kubeconfig (line 2)");
        fails(spawn(Main.class, "watch"), 2, "RESOURCE");
    }

    private static void fails(Spawned command, int status, String cause) {
        assertThat(command.exit()).as(command::toString).isEqualTo(status);
        assertThat(command.err()).hasLineCount(1).contains(cause).doesNotContain("hunter2");
        assertThat(command.out()).isEmpty();
    }

    @Test
    void aKubeconfigWorksAsWindowsSavesIt() throws IOException {
        Path file = Files.writeString(
                directory.resolve("config"),
                "\uFEFF" + Files.readString(kubeconfig()).replace("\n", "\r\n"));
        assertThat(spawn(Main.class, "watch", "ns", "--until-synced", "--kubeconfig", file)
                        .output())
                .contains("kube-system", "SYNCED");
    }

    @Test
    void watchWithStateRefusesASecondProcessAndDeliversADeleteAfterSigkill() throws Exception {
        ConfigMap map = create("a");
        try (Spawned first = watch("cm", "--state", directory)) {
            first.awaitOutput("SYNCED");
            fails(watch("cm", "--state", directory), 1, "in use by process " + first.process.pid());
        }
        admin.delete(map);
        assertThat(watch("cm", "--state", directory, "--until-synced").output())
                .contains("DELETED")
                .doesNotContain("ADDED");
        fails(watch("secrets", "--state", directory), 1, "ConfigMap");
    }
}
