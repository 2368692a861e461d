package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class RecorderTest extends ClusterTest {
    @TempDir
    Path directory;

    private final Queue<JsonNode> posted = new ConcurrentLinkedQueue<>();
    private final AtomicInteger refusals = new AtomicInteger();
    private volatile boolean webhookIsDown;
    private volatile boolean webhookTakesPoison;

    private Spawned record(Object... arguments) {
        List<Object> command = new ArrayList<>(List.of("env", "HOOK_TOKEN=Bearer s3cret"));
        command.addAll(Spawned.javaCommand(Main.class));
        command.addAll(List.of(
                "record",
                "--kubeconfig",
                cluster.controlPlane().kubeconfig(proxy.route(cluster.config())),
                "-n",
                cluster.namespace(),
                "--state",
                directory.resolve("state"),
                "--sink",
                "stdout"));
        command.addAll(List.of(arguments));
        Spawned recorder = cluster.closing(new Spawned(command));
        recorder.awaitOutput("recording");
        return recorder;
    }

    private Spawned history(Object... arguments) {
        Spawned history = spawn(
                Main.class,
                Stream.concat(Stream.of("history", "--state", directory.resolve("state")), Arrays.stream(arguments))
                        .toArray());
        history.output();
        return history;
    }

    private static List<JsonNode> records(Spawned recorder, int count) {
        return await().ignoreExceptions().until(recorder::json, records -> records.size() >= count);
    }

    /** Refuses any batch with the word poison in it. */
    private String webhook() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
                int status = webhookIsDown
                        ? 503
                        : !"Bearer s3cret".equals(exchange.getRequestHeaders().getFirst("Authorization"))
                                ? 401
                                : body.contains("poison") && !webhookTakesPoison ? 400 : 204;
                refusals.addAndGet(status == 503 ? 1 : 0);
                if (status == 204) {
                    body.lines().map(JsonMapper.shared()::readTree).forEach(posted::add);
                }
                exchange.sendResponseHeaders(status, -1);
            }
        });
        server.start();
        cluster.closing(() -> server.stop(0));
        return "http://127.0.0.1:" + server.getAddress().getPort() + "/secret-path";
    }

    private Event event(String name, ConfigMap about, String message) {
        return admin.create(new EventBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .withNewInvolvedObject()
                .withApiVersion("v1")
                .withKind("ConfigMap")
                .withNamespace(cluster.namespace())
                .withName(about.getMetadata().getName())
                .withUid(about.getMetadata().getUid())
                .endInvolvedObject()
                .withType("Warning")
                .withReason("Odd")
                .withMessage(message)
                .withFirstTimestamp("2001-01-01T00:00:00Z")
                .build());
    }

    @ParameterizedTest
    @ValueSource(strings = {"events", "events.events.k8s.io"})
    void oldEventsAndTheirRepeatsAreRecordedAndExpiryIsNot(String resource) {
        ConfigMap map = create("m");
        Event event = event("e1", map, "first");
        Spawned recorder = record(resource, "--enrich", "cm");
        admin.delete(admin.patch(event, Map.of("count", 4, "lastTimestamp", "2002-01-01T00:00:00Z")));
        event("e2", map, "last");
        assertThat(records(recorder, 3))
                .extracting(record -> record.get("name").asString() + " " + record.get("delta") + " "
                        + record.get("occurredAt").asString().substring(0, 4) + " "
                        + record.at("/involved/labels/side").asString())
                .containsExactly("e1 1 2001 in", "e1 3 2002 in", "e2 1 2001 in");
    }

    @Test
    void secretsAreRedactedEverywhereYetTheirChangesShowAlsoAcrossARestart() throws IOException {
        Secret secret = admin.create(new SecretBuilder()
                .withNewMetadata()
                .withName("s")
                .addToAnnotations("kubectl.kubernetes.io/last-applied-configuration", "hunter2")
                .endMetadata()
                .addToStringData("password", "hunter2")
                .addToStringData("user", "jane")
                .build());
        try (Spawned first = record("secrets")) {
            records(first, 1);
        }
        admin.patch(secret, Map.of("stringData", Map.of("password", "hunter3")));
        proxy.inject(WATCH, Fault.answer(200, EXPIRED), 1);
        record("secrets").awaitOutput("UPDATED");
        Spawned history = history("-o", "jsonl");
        assertThat(history.json())
                .extracting(record -> record.get("type").asString()
                        + record.path("inferred").asString("")
                        + record.findValuesAsString("path"))
                .containsExactly("ADDEDfalse[]", "GAP[]", "UPDATEDtrue[/data/password]");
        assertThat(history.out()).doesNotContain("hunter", "aHVudGVy");
        try (Stream<Path> files = Files.list(directory.resolve("state"))) {
            assertThat(files.toList())
                    .allSatisfy(file ->
                            assertThat(Files.readString(file, ISO_8859_1)).doesNotContain("hunter", "aHVudGVy"));
        }
    }

    @Test
    void historyMergesDiffsWithEventsAndShowsObjectsAsTheyWere() {
        Spawned recorder = record("cm", "events", "--ignore", "metadata.labels.noise", "--redact", "data.token");
        ConfigMap map = create("m");
        create("other");
        records(recorder, 2);
        event("e", map, "it \u001b[2J broke");
        records(recorder, 3);
        Instant before = Instant.now();
        label(map, "noise", "yes");
        admin.delete(admin.patch(map, Map.of("data", Map.of("value", "second", "token", "hunter2"))));
        assertThat(records(recorder, 5))
                .extracting(record -> record.get("id").asInt())
                .containsExactly(1, 2, 3, 4, 5);
        assertThat(history("cm/m").out())
                .containsSubsequence(
                        "2001-01-01T00:00:00Z",
                        "Warning Odd: it",
                        "ADDED",
                        "data.value: \"first\" -> \"second\"",
                        "DELETED")
                .doesNotContain("other", "\u001b", "hunter2", "noise")
                .hasLineCount(5);
        assertThat(history("--at", before, "ConfigMap/m").out()).contains("value: \"first\"");
        assertThat(history("--at", "0s", "-o", "jsonl").json())
                .extracting(record -> record.get("name").asString())
                .containsExactly("other");
        assertThat(history("configmaps", "--since", before, "--type", "deleted", "-o", "jsonl")
                        .json())
                .hasSize(1);
    }

    @Test
    void aDeadSinkHoldsUpNoOtherCatchesUpAndHasItsRefusalsSetAside() throws IOException {
        webhookIsDown = true;
        Path config = Files.writeString(
                directory.resolve("config.yaml"),
                "sinks:\n- to: " + webhook()
                        + "\n  name: hook\n  types: [ADDED]\n  headersFromEnv: {Authorization: HOOK_TOKEN}\nlisten: 127.0.0.1:0\n");
        Spawned recorder = record("cm", "--config", config);
        admin.delete(create("a"));
        create("poison");
        create("b");
        records(recorder, 4);
        URI metrics = URI.create(recorder.err()
                        .lines()
                        .filter(line -> line.startsWith("listening on "))
                        .findFirst()
                        .orElseThrow()
                        .substring("listening on ".length())
                + "/metrics");
        await().untilAsserted(() -> assertThat(metrics.toURL().openStream())
                .asString(UTF_8)
                .contains("watchkeeper_recorder_sink_lag_records{sink=\"hook\"} 4"));
        webhookIsDown = false;
        recorder.awaitOutput("refused 1 records");
        await().untilAsserted(() -> assertThat(posted)
                .extracting(record -> record.get("name").asString())
                .containsExactly("a", "b"));
        assertThat(history("--set-aside").out()).contains("poison").hasLineCount(2);
        assertThat(recorder.err()).doesNotContain("s3cret", "secret-path");

        recorder.process.destroy();
        recorder.exit();
        webhookTakesPoison = true;
        record("cm", "--config", config, "--resend-set-aside").awaitOutput("has taken 1 of the 1");
        assertThat(posted).extracting(record -> record.get("name").asString()).containsExactly("a", "b", "poison");
        assertThat(history("--set-aside").out()).doesNotContain("poison");
    }

    @Test
    void aSinkThatStartsNowGetsNeitherTheJournalsBacklogNorTheServers() throws IOException {
        ConfigMap map = create("m");
        event("journalled", map, "old");
        try (Spawned first = record("events")) {
            records(first, 1);
        }
        event("listed", map, "old");
        Path config = Files.writeString(
                directory.resolve("config.yaml"),
                "sinks:\n- {to: '" + webhook() + "', start: now, headersFromEnv: {Authorization: HOOK_TOKEN}}\n");
        record("events", "cm", "--config", config);
        create("fresh");
        await().until(() -> posted.stream()
                .anyMatch(record -> record.path("name").asString("").equals("fresh")));
        assertThat(posted).noneMatch(record -> record.get("kind").asString().equals("Event"));
    }

    @Test
    void aRetentionWithoutAUnitIsRefused() {
        Spawned recorder = spawn(Main.class, "record", "--state", directory, "--retention-age", "30");
        assertThat(recorder.exit()).isEqualTo(2);
        assertThat(recorder.err()).contains("needs a unit, such as 30d");
    }

    @Test
    void valuesOfTheEnvironmentAreKeptOnlyOnPurpose() {
        admin.create(untyped(
                Kind.of(Widget.class), "w", Map.of("env", List.of(Map.of("name", "PASSWORD", "value", "plum")))));
        try (Spawned recorder = record("widgets.test.watchkeeper.dev")) {
            recorder.awaitOutput("PASSWORD");
            assertThat(recorder.out() + history("-o", "jsonl").out()).doesNotContain("plum");
        }
        record("widgets.test.watchkeeper.dev", "--keep-env", "--reset-state").awaitOutput("plum");
    }

    @ParameterizedTest
    @CsvSource({"--retention-size,2k", "--retention-age,1s"})
    void whatRetentionTakesFromALaggingSinkBecomesItsGap(String flag, String limit) throws IOException {
        webhookIsDown = true;
        record("cm", flag, limit, "--sink", webhook(), "--header-from-env", "Authorization=HOOK_TOKEN");
        IntStream.range(0, 10).forEach(i -> create("m" + i));
        try (SqlStore store = Stores.openForReading(directory.resolve("state").toString())) {
            await().until(() -> store.transaction(sql -> {
                try (Statement statement = sql.createStatement();
                        ResultSet row = statement.executeQuery("SELECT pruned_id FROM watchkeeper_journal_head")) {
                    return row.next() && row.getLong(1) >= 5;
                }
            }));
        }
        // A request that is on its way may have been read from the journal before that.
        int before = refusals.get();
        await().until(() -> refusals.get() > before);
        webhookIsDown = false;
        await().until(() -> posted.stream().anyMatch(record -> record.get("id").asInt() == 10));
        assertThat(posted.peek().get("reason").asString()).startsWith("retention removed");
        assertThat(history("--at", "now", "-o", "jsonl").json())
                .as("objects outlive their records")
                .hasSize(10);
    }
}
