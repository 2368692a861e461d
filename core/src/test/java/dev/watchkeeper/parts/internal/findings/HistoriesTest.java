package dev.watchkeeper.parts.internal.findings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HistoriesTest {
    private static ReconcileRecord of(String name) {
        return new ReconcileRecord(
                new Key("n", name),
                "",
                Instant.EPOCH,
                List.of(),
                ReconcileRecord.Outcome.SUCCESS,
                "",
                "",
                0,
                0,
                0,
                0,
                0,
                List.of(),
                List.of(),
                List.of());
    }

    @Test
    void aHotLoopPushesOutNobodyElseAndManyObjectsStayWithinTheBudget() {
        var histories = new Histories();
        histories.add(of("quiet"));
        IntStream.range(0, 100_000).forEach(i -> histories.add(of("hot")));
        assertThat(histories.of(key -> true)).hasSize(1 + Histories.PER_OBJECT);

        IntStream.range(0, 100_000).forEach(i -> histories.add(of("o" + i)));
        assertThat(histories.of(key -> true)).hasSize(Histories.BUDGET);
    }
}
