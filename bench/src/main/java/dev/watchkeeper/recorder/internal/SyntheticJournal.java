package dev.watchkeeper.recorder.internal;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/** A day of a million records, for benchmarks: 1,000 Deployments, each with ten Pods that change and have Events. */
public final class SyntheticJournal {
    public static final int RECORDS = 1_000_000;
    public static final int OWNERS = 1000;
    public static final Instant START = Instant.parse("2025-01-01T00:00:00Z");
    private static final int BATCH = 5000;

    private SyntheticJournal() {}

    public static void write(SqlStore store) throws IOException {
        store.transaction(sql -> Journal.create(sql, false, "default"));
        store.transaction(sql -> Journal.note(sql, "pods", Kind.of("v1", "Pod")));
        store.transaction(sql -> Journal.note(sql, "events", Kind.of("v1", "Event")));
        var random = new SplittableRandom(1);
        for (int first = 0; first < RECORDS; first += BATCH) {
            List<Entry> batch = IntStream.range(first, first + BATCH)
                    .mapToObj(number -> entry(number, random.nextInt(10), random.nextInt(4)))
                    .toList();
            store.transaction(sql -> Journal.append(sql, batch));
        }
        while (JournalIndex.advance(store)) {
            // Until it has caught up.
        }
    }

    private static Entry entry(int number, int replica, int sort) {
        Instant time = START.plusMillis(number * 86_400_000L / RECORDS);
        String set = "app-" + number % OWNERS + "-5d9c";
        String pod = set + "-" + replica;
        ObjectNode body = Json.object().put("time", time.toString()).put("occurredAt", time.toString());
        ObjectNode object = body.putObject("object")
                .put("type", sort == 0 ? "Warning" : "Normal")
                .put("reason", "BackOff")
                .put("message", "x".repeat(600));
        object.withObject("/metadata/labels").put("pod-template-hash", "5d9c");
        object.withArray("/metadata/ownerReferences")
                .addObject()
                .put("kind", "ReplicaSet")
                .put("name", set);
        return new Entry(
                0,
                time,
                "UPDATED",
                "v1",
                sort < 2 ? "Event" : "Pod",
                "bench",
                pod,
                pod,
                new Entry.Subject("v1", "Pod", "bench", pod),
                Json.bytes(body));
    }
}
