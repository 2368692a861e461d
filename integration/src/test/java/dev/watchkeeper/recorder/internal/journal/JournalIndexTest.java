package dev.watchkeeper.recorder.internal.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.recorder.internal.query.Filter;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.recorder.internal.query.Timeline;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class JournalIndexTest {
    private static List<Long> lanes(SqlStore store) throws IOException {
        Instant first = Timeline.extent(store).get(0);
        return new Timeline(store, first.minus(Duration.ofDays(1)), first.plus(Duration.ofDays(1)), Timeline.View.ALL)
                .draw()
                .path("lanes")
                .valueStream()
                .map(lane -> lane.path("records")
                        .valueStream()
                        .mapToLong(JsonNode::asLong)
                        .sum())
                .toList();
    }

    @Test
    void aReleasedJournalGivesTheSameAnswersBeforeDuringAndAfterItsIndexing(@TempDir Path directory)
            throws IOException {
        try (InputStream in = new GZIPInputStream(getClass().getResourceAsStream("/format-1/state.db.gz"))) {
            Files.copy(in, directory.resolve("state.db"));
        }
        try (SqlStore store = Stores.sqlite(directory)) {
            assertThat(lanes(store)).containsExactly(2L, 2L, 1L, 1L, 1L, 1L);
            List<Entry> released = store.transaction(sql -> Journal.page(sql, "watchkeeper_journal", 0, "", List.of()));
            store.transaction(sql -> Journal.append(sql, Collections.nCopies(1500, released.get(0))));
            store.transaction(sql -> Journal.create(sql, false, "default"));
            assertThat(JournalIndex.advance(store)).isTrue();
        }
        // The process has died half-way.
        try (SqlStore store = Stores.sqlite(directory)) {
            assertThat(lanes(store)).containsExactly(1502L, 2L, 1L, 1L, 1L, 1L);
            store.transaction(sql -> Journal.create(sql, false, "default"));
            assertThat(JournalIndex.advance(store)).isTrue();
            assertThat(JournalIndex.advance(store)).isFalse();
            assertThat(lanes(store)).containsExactly(1502L, 2L, 1L, 1L, 1L, 1L);

            List<String> found = new ArrayList<>();
            new History(
                            store,
                            new History.Query("cm", "m2", "", Set.of(), null, null),
                            new Filter(Selector.parse("fixture=yes"), "", "", false, Set.of(), false, false, false))
                    .read(entry -> found.add(entry.type()));
            assertThat(found).containsExactly("ADDED", "DELETED");
        }
    }
}
