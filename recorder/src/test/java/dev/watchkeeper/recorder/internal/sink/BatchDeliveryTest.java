package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class BatchDeliveryTest {
    private static final List<Entry> BATCH = LongStream.rangeClosed(1, 100)
            .mapToObj(id -> new Entry(
                    id,
                    Instant.EPOCH,
                    "ADDED",
                    "v1",
                    "Pod",
                    "ns",
                    "p",
                    "u",
                    Entry.Subject.NONE,
                    "{\"a\":1}".getBytes(UTF_8)))
            .toList();

    private final AtomicInteger requests = new AtomicInteger();

    private BatchDelivery to(Predicate<Entry> refused) {
        return new BatchDelivery(
                batch -> {
                    requests.incrementAndGet();
                    if (batch.stream().anyMatch(refused)) {
                        throw new Sink.Refusal("no tenant", Sink.Ground.UNKNOWN);
                    }
                },
                8);
    }

    @Test
    void anEndpointThatRefusesEverythingIsBrokenAndIsNotHammered() {
        BatchDelivery delivery = to(entry -> true);
        assertThatThrownBy(() -> delivery.run(BATCH, 1000)).hasMessageContaining("no tenant");
        assertThat(delivery.settled).isNull();
        assertThat(delivery.refused).isEmpty();
        assertThat(requests).hasValueLessThan(30);
    }

    @Test
    void aRecordIsSetAsideWithItsAnswerOnlyOnceALaterOneIsTaken() {
        BatchDelivery delivery = to(entry -> entry.id() == 7 || entry.id() == 100);
        assertThatThrownBy(() -> delivery.run(BATCH, 1000)).isInstanceOf(IOException.class);
        assertThat(delivery.refused).isEqualTo(Map.of(7L, "no tenant"));
        assertThat(delivery.settled.id()).isEqualTo(99);
    }

    @Test
    void anEndpointThatIsMendedHalfWayLosesNothing() throws Exception {
        BatchDelivery delivery = to(entry -> requests.get() < 12);
        delivery.run(BATCH, 1000);
        assertThat(delivery.taken).containsExactlyInAnyOrderElementsOf(BATCH);
    }
}
