package dev.watchkeeper.recorder.internal.query;

import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.Ref;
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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Counts a journal's records by lane and time. A lane is an object without an owner, with all that it has owned. */
public final class Timeline {
    public static final int COLUMNS = 96;
    private static final int LANES_AT_ONCE = 100;
    private static final int MOST_OWNERS = 16;

    /** A longer window is drawn from half-hourly counts, and a shorter one from the records' own times. */
    private static final Duration LONGEST_EXACT = Duration.ofHours(6);

    /**
     * What of a window is drawn.
     *
     * @param search its resource, name and namespace; see {@link LaneSearch}
     * @param opened a lane to show by its objects instead
     * @param columns at most {@link #COLUMNS}
     * @param firstLane counts from 0
     */
    public record View(History.Query search, @Nullable Ref opened, int columns, int firstLane) {
        public static final View ALL = new View(new History.Query("", "", "", Set.of(), null, null), null, COLUMNS, 0);
    }

    /** One object's counts: for each cell, its column, its records and its Warnings. */
    private static final class Cells {
        int[] numbers = new int[12];
        int size;
    }

    private static final class Lane {
        final long[] records = new long[COLUMNS];
        final long[] warnings = new long[COLUMNS];
        final Set<String> kinds = new TreeSet<>(Set.of("Event"));
        long total;
        long totalWarnings;
    }

    private final JournalView journal;
    private final View view;
    private final LaneSearch search;
    private final Map<Ref, Lane> lanes = new HashMap<>();
    private final Map<String, Cells> bySubject = new HashMap<>();
    private final long from;
    private final long step;
    private final int columns;
    private final boolean exact;

    public Timeline(SqlStore store, Instant since, Instant until, View view) throws IOException {
        journal = new JournalView(store);
        this.view = view;
        search = new LaneSearch(journal, view.search());
        exact = Duration.between(since, until).compareTo(LONGEST_EXACT) <= 0;
        long unit = exact ? 1 : JournalIndex.SLOT_MILLIS;
        from = since.toEpochMilli() / unit * unit;
        long length = until.toEpochMilli() - from + 1;
        step = ((length + view.columns() - 1) / view.columns() + unit - 1) / unit * unit;
        columns = (int) ((length + step - 1) / step);
    }

    public JsonNode draw() throws IOException {
        long to = from + step * columns;
        long unit = exact ? 1 : JournalIndex.SLOT_MILLIS;
        // A row for each of half a million counts would take four times as long as this one text for each slot.
        String joined = journal.store.isShared() ? "string_agg" : "group_concat";
        if (exact) {
            journal.fromIndex(
                    "SELECT " + joined
                            + "(happened || ' 1 ' || warning || ' ' || length(subject) || ' ' || subject, '') FROM watchkeeper_facts WHERE happened >= ? AND happened < ? AND id + 0 <= "
                            + journal.indexedId + " HAVING count(*) > 0",
                    row -> countAll(row.getString(1), 1),
                    from,
                    to);
        } else {
            journal.fromIndex(
                    "SELECT " + joined
                            + "(slot || ' ' || records || ' ' || warnings || ' ' || length(subject) || ' ' || subject, '') FROM watchkeeper_activity WHERE slot >= ? AND slot < ? GROUP BY slot",
                    row -> countAll(row.getString(1), unit),
                    from / unit,
                    to / unit);
        }
        journal.scanUnindexed(entry -> {
            Facts facts = Facts.of(entry);
            count(
                    entry.isGap() ? "" : Ref.of(entry).toString(),
                    facts.happened().toEpochMilli(),
                    1,
                    facts.warning() ? 1 : 0);
        });
        Map<Ref, Ref> owners =
                journal.owners(bySubject.keySet().stream().map(Ref::parse).toList());
        bySubject.forEach((subject, cells) -> laneOf(Ref.parse(subject), owners).ifPresent(lane -> {
            for (int i = 0; i < cells.size; i += 3) {
                lane.records[cells.numbers[i]] += cells.numbers[i + 1];
                lane.warnings[cells.numbers[i]] += cells.numbers[i + 2];
                lane.total += cells.numbers[i + 1];
                lane.totalWarnings += cells.numbers[i + 2];
            }
        }));
        ObjectNode drawn = Json.object()
                .put("from", from)
                .put("step", step)
                .put("columns", columns)
                .put("laneCount", lanes.size())
                .put("lanesAtOnce", LANES_AT_ONCE)
                .put("now", System.currentTimeMillis());
        ArrayNode rows = drawn.putArray("lanes");
        lanes.entrySet().stream()
                .sorted(Comparator.comparingLong((Map.Entry<Ref, Lane> lane) -> -lane.getValue().totalWarnings)
                        .thenComparingLong(lane -> -lane.getValue().total)
                        .thenComparing(Map.Entry::getKey))
                .skip(view.firstLane())
                .limit(LANES_AT_ONCE)
                .forEach(lane -> {
                    ObjectNode row = rows.addObject().put("lane", lane.getKey().toString());
                    lane.getValue().kinds.forEach(row.putArray("kinds")::add);
                    Arrays.stream(lane.getValue().records, 0, columns).forEach(row.putArray("records")::add);
                    Arrays.stream(lane.getValue().warnings, 0, columns).forEach(row.putArray("warnings")::add);
                });
        ArrayNode holes = drawn.putArray("holes");
        var coverage = new Coverage(journal);
        coverage.holes(
                        (apiVersion, kind) -> true,
                        view.search().namespace(),
                        Instant.ofEpochMilli(from),
                        Instant.ofEpochMilli(to))
                .forEach(hole -> holes.addObject()
                        .put("from", hole.from().toEpochMilli())
                        .put("to", hole.to().toEpochMilli())
                        .put("why", hole.why())
                        .put("lasts", hole.lasts())
                        .put("selectedKind", hole.selectedKind()));
        journal.recorded().stream().map(kind -> kind.get(1)).distinct().forEach(drawn.putArray("recorded")::add);
        coverage.onlyNamespaces().forEach(drawn.putArray("namespaces")::add);
        return drawn.put(
                "doubt",
                search.doubt(!lanes.isEmpty(), coverage.onlyNamespaces()).orElse(""));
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

    /** Each count is its time in units, its records, its Warnings, and the subject behind its length. */
    private boolean countAll(String text, long unit) {
        long[] numbers = new long[4];
        for (int at = 0; at < text.length(); ) {
            for (int i = 0; i < numbers.length; i++) {
                int end = text.indexOf(' ', at);
                numbers[i] = Long.parseLong(text, at, end, 10);
                at = end + 1;
            }
            int end = text.offsetByCodePoints(at, (int) numbers[3]);
            count(text.substring(at, end), numbers[0] * unit, (int) numbers[1], (int) numbers[2]);
            at = end;
        }
        return true;
    }

    private void count(String subject, long time, int records, int warnings) {
        if (time >= from && time < from + step * columns && !subject.isEmpty()) {
            Cells cells = bySubject.computeIfAbsent(subject, unused -> new Cells());
            cells.numbers =
                    cells.size < cells.numbers.length ? cells.numbers : Arrays.copyOf(cells.numbers, 2 * cells.size);
            cells.numbers[cells.size++] = (int) ((time - from) / step);
            cells.numbers[cells.size++] = records;
            cells.numbers[cells.size++] = warnings;
        }
    }

    private Optional<Lane> laneOf(Ref object, Map<Ref, Ref> owners) {
        Ref opened = view.opened();
        List<Ref> chain = new ArrayList<>();
        for (Ref link = object; link != null && chain.size() < MOST_OWNERS; link = owners.get(link)) {
            chain.add(link);
        }
        Ref lane = opened != null ? object : chain.get(chain.size() - 1);
        boolean wanted =
                (opened == null || chain.contains(opened)) && chain.stream().anyMatch(search::finds);
        if (!wanted) {
            return Optional.empty();
        }
        Lane found = lanes.computeIfAbsent(lane, unused -> new Lane());
        (opened != null ? List.of(object) : chain).forEach(each -> found.kinds.add(each.kind()));
        return Optional.of(found);
    }
}
