package dev.watchkeeper.parts.internal.sharding;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.shard.internal.Partitioning;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AssignmentTest {
    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4, 8})
    void sharesAreEvenAndAJoinMovesAboutOneShare(int count) {
        double moved = 0;
        for (int trial = 0; trial < 20; trial++) {
            String prefix = "t" + trial + "-";
            List<String> members =
                    IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
            Map<Integer, String> before = Assignment.of(Partitioning.SHARDS, members.subList(1, count));
            Map<Integer, String> after = Assignment.of(Partitioning.SHARDS, members);
            assertThat(after).hasSize(Partitioning.SHARDS);
            members.forEach(member -> assertThat(Collections.frequency(after.values(), member))
                    .isLessThanOrEqualTo((Partitioning.SHARDS + count - 1) / count));
            moved += (double) after.keySet().stream()
                            .filter(shard -> !after.get(shard).equals(before.get(shard)))
                            .count()
                    / Partitioning.SHARDS
                    / 20;
        }
        assertThat(moved).isLessThan(1.0 / count + 0.12);
    }
}
