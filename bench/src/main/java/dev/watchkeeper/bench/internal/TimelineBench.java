package dev.watchkeeper.bench.internal;

import dev.watchkeeper.recorder.internal.SyntheticJournal;
import dev.watchkeeper.recorder.internal.query.Filter;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.recorder.internal.query.Timeline;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The first timeline and the first tree of a fresh process, timed from when the store is open. Both ask for the same
 * day.
 */
final class TimelineBench {
    private TimelineBench() {}

    static void run(Report report, Path scratch) throws Exception {
        Path state = scratch.resolve("day");
        try (SqlStore store = Stores.sqlite(state)) {
            SyntheticJournal.write(store);
        }
        for (int round = 0; round < 3; round++) {
            for (String question : List.of("timeline", "tree")) {
                report.run(question, Jvm.probe(List.of(), TimelineBench.class, state, question));
            }
        }
        report.atMost("Milliseconds to open a day of a million records", report.median("timeline", "millis"), 500);
        report.atMost(
                "Milliseconds for one tree's history out of a million records", report.median("tree", "millis"), 100);
    }

    public static void main(String[] args) throws IOException {
        Instant end = SyntheticJournal.START.plus(Duration.ofDays(1)).minusMillis(1);
        try (SqlStore store = Stores.openForReading(args[0])) {
            long start = System.nanoTime();
            var found = new AtomicLong();
            if (args[1].equals("tree")) {
                new History(
                                store,
                                new History.Query("deploy", "app-123", "", Set.of(), SyntheticJournal.START, end),
                                Filter.TREE)
                        .read(entry -> found.incrementAndGet());
            } else {
                found.set(new Timeline(store, SyntheticJournal.START, end, Timeline.View.ALL)
                        .draw()
                        .path("laneCount")
                        .asLong());
            }
            double millis = (System.nanoTime() - start) / 1e6;
            // There are as many lanes as each has records.
            if (found.get() != SyntheticJournal.OWNERS) {
                throw new IllegalStateException("found " + found);
            }
            System.out.println(Json.object().put("millis", millis));
        }
    }
}
