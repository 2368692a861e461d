package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.test.KafkaClusterTestKit;
import org.apache.kafka.common.test.TestKitNodes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

@ExtendWith(ControlPlaneExtension.class)
class RecordToKafkaTest {
    @Test
    void recordsArriveInOrderKeyedByUidWithTheirFixedFields(TestCluster cluster, @TempDir Path directory)
            throws Exception {
        var kafka = cluster.closing(new KafkaClusterTestKit.Builder(new TestKitNodes.Builder()
                        .setCombined(true)
                        .setNumBrokerNodes(1)
                        .setNumControllerNodes(1)
                        .build())
                .build());
        kafka.format();
        kafka.startup();
        kafka.waitForReadyBrokers();
        ConfigMap map = cluster.client()
                .resource(new ConfigMapBuilder()
                        .withNewMetadata()
                        .withName("a")
                        .endMetadata()
                        .build())
                .create();
        var command = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName(),
                "record",
                "configmaps",
                "-n",
                cluster.namespace(),
                "--kubeconfig",
                cluster.controlPlane().kubeconfig().toString(),
                "--state",
                directory.resolve("state").toString(),
                "--config",
                Files.writeString(
                                directory.resolve("config.yaml"),
                                "sinks: [{toFromEnv: KAFKA_URL, fields: {cluster: prod}}]")
                        .toString());
        command.environment().put("KAFKA_URL", "kafka://" + kafka.bootstrapServers() + "/changes");
        Process recorder = command.redirectErrorStream(true)
                .redirectOutput(directory.resolve("log").toFile())
                .start();
        cluster.closing(() -> recorder.destroyForcibly().waitFor());

        var text = new StringDeserializer();
        List<String> read = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(
                Map.of("bootstrap.servers", kafka.bootstrapServers(), "auto.offset.reset", "earliest"), text, text)) {
            consumer.assign(List.of(new TopicPartition("changes", 0)));
            await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(() -> {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> {
                    JsonNode value = Json.tree(record.value().getBytes(UTF_8));
                    read.add(record.key() + " " + value.path("type").asString() + " "
                            + value.at("/fields/cluster").asString());
                    cluster.client().resource(map).delete();
                });
                return read.size() >= 2;
            });
        }
        assertThat(read)
                .containsExactly(
                        map.getMetadata().getUid() + " ADDED prod",
                        map.getMetadata().getUid() + " DELETED prod");
    }
}
