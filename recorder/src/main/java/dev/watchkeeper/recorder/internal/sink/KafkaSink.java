package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** A Kafka topic. Records are keyed by UID, so each object's are in order within a partition. */
final class KafkaSink implements Sink {
    private final String topic;
    private final Producer<byte[], byte[]> producer;

    KafkaSink(String brokers, String topic, Map<String, String> properties) {
        this.topic = topic;
        Map<String, Object> config =
                new HashMap<>(Map.of("client.id", "watchkeeper", "max.block.ms", 10_000, "buffer.memory", 8 << 20));
        config.putAll(properties);
        config.putAll(Map.of("bootstrap.servers", brokers, "acks", "all", "enable.idempotence", true));
        producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
    }

    @Override
    public void send(List<Entry> batch) throws IOException, InterruptedException, Refusal {
        try {
            List<Future<RecordMetadata>> sent = new ArrayList<>();
            for (Entry entry : batch) {
                Future<RecordMetadata> result = producer.send(new ProducerRecord<>(
                        topic, (entry.isGap() ? "GAP" : entry.uid()).getBytes(UTF_8), entry.json()));
                // Without brokers, each send blocks and then fails by itself.
                if (result.isDone()) {
                    result.get();
                }
                sent.add(result);
            }
            for (Future<RecordMetadata> result : sent) {
                result.get();
            }
        } catch (ExecutionException e) {
            Throwable cause = requireNonNullElse(e.getCause(), e);
            if (cause instanceof RecordTooLargeException || cause instanceof InvalidRecordException) {
                throw new Refusal(
                        String.valueOf(cause.getMessage()),
                        cause instanceof RecordTooLargeException ? Ground.TOO_LARGE : Ground.UNKNOWN);
            }
            throw new IOException(cause.getMessage(), cause);
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
