package dev.watchkeeper.recorder.internal.query;

import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.recorder.internal.journal.Sql;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Counts a journal's records by lane and time. A lane is an object without an owner, with all that it has owned. */
public final class Timeline {
    public static final int COLUMNS = 96;
    private static final int MOST_LANES = 100;
    private static final int MOST_OWNERS = 16;

    /** A longer window is drawn from half-hourly counts, and a shorter one from the records' own times. */
    private static final Duration LONGEST_EXACT = Duration.ofHours(6);

    private static final class Lane {
        final long[] records = new long[COLUMNS];
        final long[] warnings = new long[COLUMNS];
        final Set<String> kinds = new TreeSet<>(Set.of("Event"));
        long total;
        long totalWarnings;
    }

    private final JournalView journal;
    private final Map<Ref, Ref> owners;
    private final String search;
    private final @Nullable Ref opened;
    private final Map<Ref, Lane> lanes = new HashMap<>();
    private final Map<String, Optional<Lane>> bySubject = new HashMap<>();
    private final long from;
    private final long step;
    private final int columns;
    private final boolean exact;

    /**
     * @param search a part of a lane's {@code Kind/namespace/name}
     * @param opened a lane to show by its objects instead
     */
    public Timeline(SqlStore store, Instant since, Instant until, String search, @Nullable Ref opened)
            throws IOException {
        journal = new JournalView(store);
        owners = journal.owners();
        this.search = search.toLowerCase(Locale.ROOT);
        this.opened = opened;
        exact = Duration.between(since, until).compareTo(LONGEST_EXACT) <= 0;
        long unit = exact ? 1 : JournalIndex.SLOT_MILLIS;
        from = since.toEpochMilli() / unit * unit;
        long length = until.toEpochMilli() - from + 1;
        step = ((length + COLUMNS - 1) / COLUMNS + unit - 1) / unit * unit;
        columns = (int) ((length + step - 1) / step);
    }

    public JsonNode draw() throws IOException {
        long to = from + step * columns;
        long unit = exact ? 1 : JournalIndex.SLOT_MILLIS;
        if (journal.indexed) {
            journal.store.transaction(sql -> Sql.each(
                    sql,
                    exact
                            ? "SELECT subject, happened, 1, warning FROM watchkeeper_facts WHERE happened >= ? AND happened < ? AND id + 0 <= "
                                    + journal.indexedId
                            : "SELECT subject, slot, records, warnings FROM watchkeeper_activity WHERE slot >= ? AND slot < ?",
                    row -> count(row.getString(1), row.getLong(2) * unit, row.getLong(3), row.getLong(4)),
                    from / unit,
                    to / unit));
        }
        journal.scanUnindexed(entry -> {
            Facts facts = Facts.of(entry);
            count(
                    entry.isGap() ? "" : Ref.of(entry).toString(),
                    facts.happened().toEpochMilli(),
                    1,
                    facts.warning() ? 1 : 0);
        });
        ObjectNode drawn = Json.object()
                .put("from", from)
                .put("step", step)
                .put("columns", columns)
                .put("laneCount", lanes.size());
        ArrayNode rows = drawn.putArray("lanes");
        lanes.entrySet().stream()
                .sorted(Comparator.comparingLong((Map.Entry<Ref, Lane> lane) -> -lane.getValue().totalWarnings)
                        .thenComparingLong(lane -> -lane.getValue().total)
                        .thenComparing(Map.Entry::getKey))
                .limit(MOST_LANES)
                .forEach(lane -> {
                    ObjectNode row = rows.addObject().put("lane", lane.getKey().toString());
                    lane.getValue().kinds.forEach(row.putArray("kinds")::add);
                    Arrays.stream(lane.getValue().records, 0, columns).forEach(row.putArray("records")::add);
                    Arrays.stream(lane.getValue().warnings, 0, columns).forEach(row.putArray("warnings")::add);
                });
        ArrayNode holes = drawn.putArray("holes");
        new Coverage(journal)
                .holes((apiVersion, kind) -> true, "", Instant.ofEpochMilli(from), Instant.ofEpochMilli(to))
                .forEach(hole -> holes.addObject()
                        .put("from", hole.from().toEpochMilli())
                        .put("to", hole.to().toEpochMilli())
                        .put("why", hole.why())
                        .put("selectedKind", hole.selectedKind()));
        return drawn;
    }

    /**
     * From the earliest thing that happened, which may be before it was recorded, to the last record; empty if there is
     * none.
     */
    public static List<Instant> extent(SqlStore store) throws IOException {
        var journal = new JournalView(store);
        List<Instant> times = new ArrayList<>(journal.query(
                "SELECT observed FROM watchkeeper_journal WHERE id IN (?, ?)",
                row -> Instant.ofEpochMilli(row.getLong(1)),
                journal.head.prunedId() + 1,
                journal.head.lastId()));
        if (journal.indexed) {
            times.addAll(journal.query(
                    "SELECT happened FROM watchkeeper_facts ORDER BY happened LIMIT 1",
                    row -> Instant.ofEpochMilli(row.getLong(1))));
        }
        return times.isEmpty() ? List.of() : List.of(Collections.min(times), Collections.max(times));
    }

    private boolean count(String subject, long time, long records, long warnings) {
        if (time >= from && time < from + step * columns && !subject.isEmpty()) {
            bySubject.computeIfAbsent(subject, this::laneOf).ifPresent(lane -> {
                int column = (int) ((time - from) / step);
                lane.records[column] += records;
                lane.warnings[column] += warnings;
                lane.total += records;
                lane.totalWarnings += warnings;
            });
        }
        return true;
    }

    private Optional<Lane> laneOf(String subject) {
        Ref object = Ref.parse(subject);
        List<Ref> chain = Stream.iterate(object, Objects::nonNull, owners::get)
                .limit(MOST_OWNERS)
                .toList();
        Ref lane = opened != null ? object : chain.get(chain.size() - 1);
        boolean wanted = (opened == null || chain.contains(opened))
                && chain.stream()
                        .anyMatch(
                                each -> each.toString().toLowerCase(Locale.ROOT).contains(search));
        if (!wanted) {
            return Optional.empty();
        }
        Lane found = lanes.computeIfAbsent(lane, unused -> new Lane());
        (opened != null ? List.of(object) : chain).forEach(each -> found.kinds.add(each.kind()));
        return Optional.of(found);
    }
}
