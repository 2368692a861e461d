package dev.watchkeeper.cli.history.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cli.io.internal.ObjectState;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Prints what a history finds, in one of its forms. */
public final class RecordPrinter {
    private static final List<Integer> WIDTHS = List.of(20, 7, 16, 36);
    private static final List<Integer> STATE_WIDTHS = List.of(16, 40, 20, 20);
    private static final List<Integer> COUNT_WIDTHS = List.of(8, 8, 7, 28);

    /** Rows are sorted by when they happened, about this many bytes of them at a time. */
    private static final int SORTED_AT_ONCE = 32 << 20;

    /** What is printed of each record. */
    public enum Form {
        ROWS,
        JSONL,
        YAML,
        STATE_ROWS
    }

    private record Row(Instant time, List<String> cells) {}

    private static final class Count {
        long occurrences;
        /** A digest of each Event's object, as a set of a million names would not fit. */
        final LongStream.Builder objects = LongStream.builder();

        Instant last = Instant.MIN;
    }

    private final Output out = new Output();
    private final Form form;
    private final List<Row> rows = new ArrayList<>();
    private final Map<List<String>, Count> counts = new HashMap<>();
    private long held;
    private boolean headed;
    private boolean any;

    public RecordPrinter(Form form) {
        this.form = form;
    }

    public boolean isEmpty() {
        return !any;
    }

    /** {@code refusals} are the answers of the sinks that set it aside, where those are wanted. */
    public void print(Entry entry, Map<String, String> refusals) throws IOException {
        any = true;
        if (form == Form.JSONL) {
            out.line((refusals.isEmpty()
                            ? entry
                            : entry.withBody(
                                    Json.bytes(((ObjectNode) Json.tree(entry.body())).putPOJO("setAside", refusals))))
                    .json());
            return;
        }
        Facts facts = Facts.of(entry);
        if (form == Form.YAML) {
            out.yaml(facts.record().get("object"));
        } else if (form == Form.STATE_ROWS) {
            head(STATE_WIDTHS, "NAMESPACE", "OBJECT", "LAST CHANGE", "STATE", "NODE");
            out.row(
                    STATE_WIDTHS,
                    entry.namespace(),
                    Summary.object(entry),
                    seconds(entry.time()),
                    ObjectState.of(facts.record().path("object")),
                    facts.node());
        } else {
            rows.add(new Row(
                    facts.happened(),
                    List.of(
                            seconds(facts.happened()),
                            Summary.type(entry),
                            entry.namespace(),
                            Summary.object(entry),
                            Text.shorten(Summary.what(entry, facts), 1400)
                                    + (refusals.isEmpty() ? "" : " " + refusals))));
            held += 400 + 2L * rows.get(rows.size() - 1).cells().get(4).length();
            if (held >= SORTED_AT_ONCE) {
                flush();
            }
        }
    }

    public void count(Entry entry) {
        if (entry.isEvent() && !entry.isGap()) {
            any = true;
            Facts facts = Facts.of(entry);
            Count count = counts.computeIfAbsent(
                    List.of(facts.warning() ? "Warning" : "Normal", facts.reason()), unused -> new Count());
            count.occurrences += facts.record().path("delta").asLong(1);
            count.objects.add(UUID.nameUUIDFromBytes(Ref.of(entry).toString().getBytes(UTF_8))
                    .getMostSignificantBits());
            count.last = Collections.max(List.of(count.last, facts.happened()));
        }
    }

    public void flush() throws IOException {
        rows.sort(Comparator.comparing(row -> row.time().getEpochSecond()));
        for (Row row : rows) {
            head(WIDTHS, "TIME", "TYPE", "NAMESPACE", "OBJECT", "WHAT");
            out.row(WIDTHS, row.cells().toArray(String[]::new));
        }
        rows.clear();
        held = 0;
        for (Map.Entry<List<String>, Count> each : counts.entrySet().stream()
                .sorted(Comparator.comparing((Map.Entry<List<String>, Count> count) -> -count.getValue().occurrences)
                        .thenComparing(count -> count.getKey().toString()))
                .toList()) {
            ObjectNode row = Json.object()
                    .put("count", each.getValue().occurrences)
                    .put(
                            "objects",
                            distinct(each.getValue().objects.build().sorted().toArray()))
                    .put("type", each.getKey().get(0))
                    .put("reason", each.getKey().get(1))
                    .put("last", seconds(each.getValue().last));
            if (form == Form.JSONL) {
                out.line(Json.bytes(row));
            } else {
                head(COUNT_WIDTHS, "COUNT", "OBJECTS", "TYPE", "REASON", "LAST");
                out.row(COUNT_WIDTHS, row.valueStream().map(JsonNode::asString).toArray(String[]::new));
            }
        }
    }

    private static long distinct(long[] sorted) {
        return IntStream.range(0, sorted.length)
                .filter(i -> i == 0 || sorted[i] != sorted[i - 1])
                .count();
    }

    private void head(List<Integer> widths, String... headings) throws IOException {
        if (!headed) {
            headed = true;
            out.row(widths, headings);
        }
    }

    private static String seconds(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
