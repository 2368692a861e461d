package dev.watchkeeper.recorder.internal.sink;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.NewRecords;
import dev.watchkeeper.recorder.internal.journal.Sql;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.store.SqlStore;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves the journal into one sink, at least once and in order. Its cursor is a checkpoint, so a former leader cannot
 * move it.
 */
public final class Pump {
    private static final Logger log = LoggerFactory.getLogger(Pump.class);
    private static final String CURSOR = "cursor";
    private static final String START = "start";
    private static final long LONGEST_PAUSE_MILLIS = 10_000;

    private static final Duration STUCK = Duration.ofSeconds(30);
    private static final int MOST_SUSPECTS = 8;
    private static final int BATCH_BYTES = 2 << 20;
    private static final int BATCH = 1000;

    private record Trouble(long since, String message) {}

    private final BiPredicate<String, Entry> isKind;
    private final Throttle throttle;
    private final Counter throttled;
    private final String journal;
    private volatile @Nullable Trouble trouble;
    private boolean resend;
    private final SqlStore store;
    private final SinkSettings settings;
    private final Semaphore news = new Semaphore(0);
    private final AtomicLong lag = new AtomicLong();
    private final Counter delivered;
    private final Counter failed;
    private final Counter setAside;
    private final Counter lost;
    private @Nullable Sink sink;
    private Instant start = Instant.EPOCH;
    private long cursor;
    private Instant cursorTime = Instant.EPOCH;

    /** With {@code resend}, it first sends again what was set aside. */
    public Pump(
            SqlStore store,
            String journal,
            SinkSettings settings,
            BiPredicate<String, Entry> isKind,
            boolean resend,
            MeterRegistry metrics) {
        this.journal = journal;
        this.isKind = isKind;
        this.resend = resend;
        throttle = new Throttle(settings.route().throttle());
        this.store = store;
        this.settings = settings;
        Tags tags = Tags.of("sink", settings.name());
        Gauge.builder("watchkeeper.recorder.sink.lag.records", lag::get)
                .description("Records that the sink has yet to get.")
                .tags(tags)
                .register(metrics);
        Gauge.builder(
                        "watchkeeper.recorder.sink.failing.seconds",
                        () -> failingFor().toSeconds())
                .description("How long every attempt has failed.")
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
        throttled = counter.apply("throttled", "Repeats that were left out.");
        lost = counter.apply(
                "lost",
                "Records that retention removed before the sink had them, or that it dropped without naming them.");
    }

    private Duration failingFor() {
        Trouble current = trouble;
        return current == null ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - current.since());
    }

    public Optional<Finding> finding() {
        return Optional.ofNullable(trouble)
                .filter(unused -> failingFor().compareTo(STUCK) > 0)
                .map(current -> new Finding(
                        "stuck-sink",
                        Finding.Severity.CRITICAL,
                        settings.name(),
                        true,
                        "has taken nothing for " + failingFor().toSeconds() + " s, and " + lag + " records wait: "
                                + current.message(),
                        "Mend the sink; it then catches up. Until then retention keeps removing the oldest records."));
    }

    public void appended(int records) {
        lag.addAndGet(records);
        news.release();
    }

    /** Runs until the thread is interrupted or the term is over. */
    public synchronized void run(BooleanSupplier leading) {
        SqlStore.SqlCheckpoint checkpoint = null;
        try {
            for (int failures = 0; !Thread.currentThread().isInterrupted() && leading.getAsBoolean(); ) {
                try {
                    if (checkpoint == null) {
                        checkpoint = open();
                    }
                    if (resend) {
                        resendSetAside();
                    }
                    boolean moved = step(checkpoint, failures);
                    trouble = null;
                    if (!moved) {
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
                    String message = e instanceof FileSystemException ? e.toString() : Text.of(e);
                    Trouble before = trouble;
                    trouble = new Trouble(before == null ? System.nanoTime() : before.since(), message);
                    if (failures++ % 10 == 0) {
                        log.warn("The sink {} failed, and will catch up later: {}", settings, message);
                    }
                    closeSink();
                    // The checkpoint's own call may not be the one that is repeated next, so it is read afresh.
                    if (checkpoint != null) {
                        checkpoint.close();
                        checkpoint = null;
                    }
                    Thread.sleep(Math.max(
                            e instanceof Sink.Busy busy ? busy.pause.toMillis() : 0,
                            Math.min(LONGEST_PAUSE_MILLIS, 100L << Math.min(failures, 10))));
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
            trouble = null;
        }
    }

    /** A sink that has never run starts with the oldest record there is, unless it is to start now. */
    private SqlStore.SqlCheckpoint open() throws IOException {
        SqlStore.SqlCheckpoint checkpoint = store.open("sink/" + settings.name(), store.isShared());
        try {
            Map<String, byte[]> entries = new HashMap<>();
            checkpoint.load(entries::put);
            byte[] stored = entries.get(CURSOR);
            if (stored == null) {
                Journal.Head head = store.transaction(Journal::head);
                boolean fromNow = settings.route().fromNow();
                if (fromNow) {
                    entries.put(
                            START,
                            ByteBuffer.allocate(Long.BYTES)
                                    .putLong(Instant.now().getEpochSecond())
                                    .array());
                    checkpoint.commit(Map.of(START, entries.get(START)), sql -> true);
                }
                advance(
                        checkpoint,
                        fromNow ? head.lastId() : head.prunedId(),
                        fromNow || head.prunedId() == 0 ? Instant.now() : head.prunedTime(),
                        Map.of());
            } else {
                cursor = ByteBuffer.wrap(stored).getLong(0);
                cursorTime = Instant.ofEpochMilli(ByteBuffer.wrap(stored).getLong(Long.BYTES));
            }
            start = Instant.ofEpochSecond(ByteBuffer.wrap(entries.getOrDefault(START, new byte[Long.BYTES]))
                    .getLong());
            return checkpoint;
        } catch (IOException | RuntimeException e) {
            checkpoint.close();
            throw e;
        }
    }

    /** The next page, or the gap that retention has left before it. */
    private List<Entry> next() throws IOException {
        return store.transaction(sql -> {
            List<Entry> next = Journal.page(sql, "watchkeeper_journal", cursor, "", List.of());
            Journal.Head head = Journal.head(sql);
            lag.set(head.lastId() - cursor);
            return head.prunedId() <= cursor ? next : List.of(NewRecords.removed(head, cursor, cursorTime));
        });
    }

    private boolean step(SqlStore.SqlCheckpoint checkpoint, int failures) throws IOException, InterruptedException {
        List<Entry> page = next();
        if (page.isEmpty()) {
            return false;
        }
        if (failures == 0 && settings.payload().format() == Payload.Format.LOKI) {
            // The cursor follows each push: after a kill, one that was repeated from further back would be refused.
            Entry first = page.get(0);
            page = page.stream()
                    .takeWhile(entry -> LokiFormat.areClose(first, entry))
                    .toList();
        }
        boolean removed = page.size() == 1 && page.get(0).kind().isEmpty();
        long gone = removed ? page.get(0).id() - cursor : 0;
        int reach = isThorough(failures) ? 20 : 1;
        Predicate<Entry> pass = throttle.pass();
        List<Entry> batch = new ArrayList<>();
        long repeats = 0;
        long bytes = 0;
        Entry last = page.get(0);
        // After a failure, later records must come along, as they may show that the sink is not to blame.
        while (!page.isEmpty()) {
            for (Entry entry : page) {
                if (settings.route().wants(entry, isKind) && !isFromBeforeStart(entry)) {
                    if (pass.test(entry)) {
                        batch.add(settings.payload().withFields(entry));
                        bytes += entry.body().length;
                    } else {
                        repeats++;
                    }
                }
                last = entry;
            }
            long after = last.id();
            page = failures == 0
                            || (batch.size() > 1
                                    && (batch.size() >= reach * BATCH / 10 || bytes >= (long) reach * BATCH_BYTES / 2))
                    ? List.of()
                    : store.transaction(sql -> Journal.page(sql, "watchkeeper_journal", after, "", List.of())).stream()
                            .takeWhile(contiguousAfter(after))
                            .toList();
        }

        deliver(checkpoint, batch, last, failures);
        throttled.increment((double) repeats);
        lost.increment((double) gone);
        return true;
    }

    /** Now and then a long run of refusals is sat out, in case the records are to blame after all. */
    private static boolean isThorough(int failures) {
        return failures % 10 == 9;
    }

    /**
     * A first list brings the Events and objects that were there already, which a sink that starts now has declined.
     */
    private boolean isFromBeforeStart(Entry entry) {
        if (!settings.route().fromNow() || !entry.type().equals("ADDED")) {
            return false;
        }
        Facts facts = Facts.of(entry);
        String created = Facts.text(facts.record(), "/object/metadata/creationTimestamp");
        return entry.isEvent()
                ? facts.happened().isBefore(start)
                : !created.isEmpty() && created.compareTo(start.toString()) < 0;
    }

    /** Retention may have taken what lies between two pages. */
    private static Predicate<Entry> contiguousAfter(long id) {
        var expected = new AtomicLong(id);
        return entry -> entry.id() == expected.incrementAndGet();
    }

    /** The cursor passes what has been settled, also if the rest fails. */
    private void deliver(SqlStore.SqlCheckpoint checkpoint, List<Entry> batch, Entry last, int failures)
            throws IOException, InterruptedException {
        var delivery = new BatchDelivery(
                batch.isEmpty() ? none -> {} : sink(), isThorough(failures) ? Integer.MAX_VALUE : MOST_SUSPECTS);
        try {
            delivery.run(batch, BATCH);
            delivery.settled = last;
        } finally {
            delivered.increment((double) (delivery.taken.size() - delivery.rejected));
            lost.increment((double) delivery.rejected);
            Entry settled = delivery.settled;
            if (settled != null) {
                trouble = null;
                delivery.refused.keySet().removeIf(id -> id > settled.id());
                advance(checkpoint, settled.id(), settled.time(), delivery.refused);
                delivery.taken.stream()
                        .filter(entry -> entry.id() <= settled.id())
                        .forEach(throttle::delivered);
            }
        }
    }

    private Sink sink() {
        if (sink == null) {
            sink = settings.open(journal);
        }
        return sink;
    }

    private void resendSetAside() throws IOException, InterruptedException {
        int taken = 0;
        List<Long> ids = store.transaction(sql -> Sql.query(
                sql,
                "SELECT id FROM watchkeeper_set_aside WHERE sink = ? ORDER BY id",
                row -> row.getLong(1),
                settings.name()));
        for (long id : ids) {
            for (Entry entry : store.transaction(
                    sql -> Journal.page(sql, "watchkeeper_journal", id - 1, " AND id = ?", List.of(id)))) {
                try {
                    // Loki would refuse the old time as being too far behind its stream.
                    sink().send(List.of(settings.payload().withFields(entry).observedAt(Instant.now())));
                    taken += store.transaction(sql -> Sql.update(
                            sql, "DELETE FROM watchkeeper_set_aside WHERE id = ? AND sink = ?", id, settings.name()));
                } catch (Sink.Refusal | Sink.PartlyTaken again) {
                    store.transaction(sql -> Sql.update(
                            sql,
                            "UPDATE watchkeeper_set_aside SET reason = ? WHERE id = ? AND sink = ?",
                            String.valueOf(again.getMessage()),
                            id,
                            settings.name()));
                }
            }
        }
        delivered.increment(taken);
        resend = false;
        log.warn("The sink {} has taken {} of the {} records that were set aside", settings, taken, ids.size());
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
