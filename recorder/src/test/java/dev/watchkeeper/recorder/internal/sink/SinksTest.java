package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;

class SinksTest {
    @TempDir
    Path directory;

    private static Entry entry(long id) {
        return new Entry(
                id,
                Instant.EPOCH,
                "ADDED",
                "v1",
                "Pod",
                "ns",
                "p",
                "uid-" + id % 2,
                Entry.Subject.NONE,
                "{\"type\":\"ADDED\"}".getBytes(UTF_8));
    }

    @Test
    void aFileLosesOnlyItsOwnTornRecordAndIsRotated() throws IOException {
        Path torn = Files.writeString(directory.resolve("torn"), "{\"id\":1}\n{\"id\":2,\"ty");
        Path foreign = Files.writeString(directory.resolve("foreign"), "someone's note");
        for (Path file : List.of(torn, foreign)) {
            try (var sink = new FileSink(file, 1000, 2)) {
                sink.send(List.of(entry(2)));
            }
        }
        assertThat(torn).hasContent("{\"id\":1}\n{\"id\":2,\"type\":\"ADDED\"}");
        assertThat(foreign).hasContent("someone's note\n{\"id\":2,\"type\":\"ADDED\"}");
        try (var sink = new FileSink(directory.resolve("logs/out"), 1, 2)) {
            for (int id = 1; id <= 5; id++) {
                sink.send(List.of(entry(id)));
            }
        }
        assertThat(directory.resolve("logs").toFile().list()).containsExactlyInAnyOrder("out", "out.1", "out.2");
        assertThat(directory.resolve("logs/out.2")).content().startsWith("{\"id\":3,");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"120|120", "Thu, 1 Jan 1970 00:00:45 GMT|45", "999999|3600", "soon|0"})
    void retryAfterIsSecondsOrADateAndAnHourAtMost(String header, long seconds) {
        assertThat(WebhookSink.pause(header, Instant.EPOCH)).hasSeconds(seconds);
    }

    @Test
    void aFileThatSomeoneElseRotatesIsOpenedAgain() throws IOException {
        Path file = directory.resolve("out");
        try (var sink = new FileSink(file, 1000, 2)) {
            sink.send(List.of(entry(1)));
            Files.move(file, directory.resolve("yesterday"));
            Files.createFile(file);
            sink.send(List.of(entry(2)));
        }
        assertThat(file).content().startsWith("{\"id\":2,");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/data/a.b~1c", "data.a.b/c", "data[a.b/c]", "data.*", ".data['a.b/c']"})
    void aPathWorksInEveryFormThatIsPrinted(String path) {
        JsonNode object = Json.tree("{\"data\":{\"a.b/c\":\"secret\"}}".getBytes(UTF_8));
        FieldPath.parse(path).edit(object, value -> MissingNode.getInstance());
        assertThat(object.path("data")).isEmpty();
    }

    @Test
    void kafkaGetsRecordsInOrderKeyedByUidAndRefusesOneThatIsTooLarge() throws Exception {
        var nodes = new org.apache.kafka.common.test.TestKitNodes.Builder()
                .setCombined(true)
                .setNumBrokerNodes(1)
                .setNumControllerNodes(1)
                .build();
        try (var kafka = new org.apache.kafka.common.test.KafkaClusterTestKit.Builder(nodes).build()) {
            kafka.format();
            kafka.startup();
            kafka.waitForReadyBrokers();
            try (Sink sink = SinkSettings.of("kafka://" + kafka.bootstrapServers() + "/changes", Map.of())
                    .open("journal")) {
                sink.send(
                        LongStream.rangeClosed(1, 4).mapToObj(SinksTest::entry).toList());
                assertThatThrownBy(() -> sink.send(List.of(new Entry(
                                5,
                                Instant.EPOCH,
                                "ADDED",
                                "v1",
                                "Pod",
                                "ns",
                                "p",
                                "u",
                                Entry.Subject.NONE,
                                new byte[2 << 20]))))
                        .isInstanceOf(Sink.Refusal.class);
            }
            var text = new org.apache.kafka.common.serialization.StringDeserializer();
            try (var consumer = new org.apache.kafka.clients.consumer.KafkaConsumer<>(
                    Map.of("bootstrap.servers", kafka.bootstrapServers(), "auto.offset.reset", "earliest"),
                    text,
                    text)) {
                consumer.assign(List.of(new org.apache.kafka.common.TopicPartition("changes", 0)));
                List<String> read = new ArrayList<>();
                await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(() -> {
                    consumer.poll(Duration.ofMillis(100))
                            .forEach(record -> read.add(record.key() + " "
                                    + JsonMapper.shared()
                                            .readTree(record.value())
                                            .get("id")));
                    return read.size() >= 4;
                });
                assertThat(read).containsExactly("uid-1 1", "uid-0 2", "uid-1 3", "uid-0 4");
            }
        }
    }
}
