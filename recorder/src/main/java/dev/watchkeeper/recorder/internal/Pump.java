package dev.watchkeeper.recorder.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.informer.Change;
import dev.watchkeeper.store.SqlStore;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves the journal into one sink, at least once and in order. Its cursor is a checkpoint, so a former leader cannot
 * move it.
 */
final class Pump {
    private static final Logger log = LoggerFactory.getLogger(Pump.class);
    private static final String CURSOR = "cursor";
    private static final long LONGEST_PAUSE_MILLIS = 10_000;

    private final SqlStore store;
    private final SinkSettings settings;
    private final Semaphore news = new Semaphore(0);
    private final AtomicLong lag = new AtomicLong();
    private final Counter delivered;
    private final Counter failed;
    private final Counter setAside;
    private final Counter lost;
    private @Nullable Sink sink;
    private long cursor;
    private Instant cursorTime = Instant.EPOCH;

    Pump(SqlStore store, SinkSettings settings, MeterRegistry metrics) {
        this.store = store;
        this.settings = settings;
        Tags tags = Tags.of("sink", settings.name());
        Gauge.builder("watchkeeper.recorder.sink.lag.records", lag::get)
                .description("Records that the sink has yet to get.")
                .tags(tags)
                .register(metrics);
        BiFunction<String, String, Counter> counter =
                (name, help) -> Counter.builder("watchkeeper.recorder.sink." + name)
                        .description(help)
                        .tags(tags)
                        .register(metrics);
        delivered = counter.apply("delivered", "Records that the sink took.");
        failed = counter.apply("failures", "Attempts that failed, and will be repeated.");
        setAside = counter.apply("set.aside", "Records that the sink refused for good.");
        lost = counter.apply("lost", "Records that retention removed before the sink had them.");
    }

    void appended(int records) {
        lag.addAndGet(records);
        news.release();
    }

    /** Runs until the thread is interrupted or the term is over. */
    synchronized void run(BooleanSupplier leading) {
        SqlStore.SqlCheckpoint checkpoint = null;
        try {
            for (int failures = 0; !Thread.currentThread().isInterrupted() && leading.getAsBoolean(); ) {
                try {
                    if (checkpoint == null) {
                        checkpoint = open();
                    }
                    if (!step(checkpoint)) {
                        news.tryAcquire(1, SECONDS);
                        news.drainPermits();
                    }
                    if (failures > 0) {
                        log.info("The sink {} works again", settings);
                    }
                    failures = 0;
                } catch (IOException | RuntimeException e) {
                    if (Thread.currentThread().isInterrupted()) {
                        return;
                    }
                    failed.increment();
                    if (failures++ % 10 == 0) {
                        log.warn(
                                "The sink {} failed, and will catch up later: {}",
                                settings,
                                e instanceof FileSystemException ? e.toString() : e.getMessage());
                    }
                    closeSink();
                    // The checkpoint's own call may not be the one that is repeated next, so it is read afresh.
                    if (checkpoint != null) {
                        checkpoint.close();
                        checkpoint = null;
                    }
                    Thread.sleep(Math.min(LONGEST_PAUSE_MILLIS, 100L << Math.min(failures, 10)));
                }
            }
        } catch (InterruptedException stopped) {
            // The term is over.
        } finally {
            Thread.interrupted();
            closeSink();
            if (checkpoint != null) {
                checkpoint.close();
            }
            lag.set(0);
        }
    }

    /** A sink that has never run starts with the oldest record there is. */
    private SqlStore.SqlCheckpoint open() throws IOException {
        SqlStore.SqlCheckpoint checkpoint = store.open("sink/" + settings.name(), store.isShared());
        try {
            Map<String, byte[]> entries = new HashMap<>();
            checkpoint.load(entries::put);
            byte[] stored = entries.get(CURSOR);
            if (stored == null) {
                Journal.Head head = store.transaction(Journal::head);
                advance(
                        checkpoint,
                        head.prunedId(),
                        head.prunedId() == 0 ? Instant.now() : head.prunedTime(),
                        Map.of());
            } else {
                cursor = ByteBuffer.wrap(stored).getLong(0);
                cursorTime = Instant.ofEpochMilli(ByteBuffer.wrap(stored).getLong(Long.BYTES));
            }
            return checkpoint;
        } catch (IOException | RuntimeException e) {
            checkpoint.close();
            throw e;
        }
    }

    private boolean step(SqlStore.SqlCheckpoint checkpoint) throws IOException, InterruptedException {
        List<Entry> page = store.transaction(sql -> {
            List<Entry> next = Journal.page(sql, "watchkeeper_journal", cursor, "", List.of());
            Journal.Head head = Journal.head(sql);
            lag.set(head.lastId() - cursor);
            return head.prunedId() <= cursor
                    ? next
                    : List.of(Records.gap(
                            head.prunedId(),
                            head.prunedTime(),
                            "",
                            "",
                            new Change.Gap<>(
                                    "",
                                    "retention removed " + (head.prunedId() - cursor)
                                            + " records before this sink had them",
                                    cursorTime,
                                    head.prunedTime())));
        });
        if (page.isEmpty()) {
            return false;
        }
        Map<Long, String> refused = new TreeMap<>();
        send(page.stream().filter(settings::wants).toList(), refused);
        Entry last = page.get(page.size() - 1);
        long covered = last.id() - cursor;
        advance(checkpoint, last.id(), last.time(), refused);
        if (last.kind().isEmpty() && page.size() == 1) {
            lost.increment((double) covered);
        }
        return true;
    }

    /** Halves a refused batch until the records to blame stand alone. */
    private void send(List<Entry> batch, Map<Long, String> refused) throws IOException, InterruptedException {
        if (batch.isEmpty()) {
            return;
        }
        if (sink == null) {
            sink = settings.open();
        }
        try {
            sink.send(batch);
            delivered.increment(batch.size());
        } catch (Sink.Refusal refusal) {
            if (batch.size() == 1) {
                refused.put(batch.get(0).id(), String.valueOf(refusal.getMessage()));
                return;
            }
            send(batch.subList(0, batch.size() / 2), refused);
            send(batch.subList(batch.size() / 2, batch.size()), refused);
        }
    }

    private void advance(SqlStore.SqlCheckpoint checkpoint, long id, Instant time, Map<Long, String> refused)
            throws IOException {
        checkpoint.commit(
                Map.of(
                        CURSOR,
                        ByteBuffer.allocate(2 * Long.BYTES)
                                .putLong(id)
                                .putLong(time.toEpochMilli())
                                .array()),
                sql -> {
                    for (Map.Entry<Long, String> each : refused.entrySet()) {
                        Sql.update(
                                sql,
                                "INSERT INTO watchkeeper_set_aside VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                                settings.name(),
                                each.getKey(),
                                each.getValue());
                    }
                    return true;
                });
        cursor = id;
        cursorTime = time;
        if (!refused.isEmpty()) {
            log.warn(
                    "The sink {} refused {} records for good ({}); `watchkeeper history --set-aside` shows them",
                    settings,
                    refused.size(),
                    refused.values().iterator().next());
        }
        setAside.increment(refused.size());
    }

    private void closeSink() {
        try {
            if (sink != null) {
                sink.close();
            }
        } catch (IOException | RuntimeException e) {
            log.debug("Cannot close the sink {}", settings, e);
        } finally {
            sink = null;
        }
    }
}
