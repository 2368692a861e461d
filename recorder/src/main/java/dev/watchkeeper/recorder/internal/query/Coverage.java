package dev.watchkeeper.recorder.internal.query;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.Span;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** When the recorder was following what, and so what an answer cannot know. */
public final class Coverage {
    /** A running recorder extends its spans each second. */
    private static final Duration STILL_RUNNING = Duration.ofSeconds(5);

    private static final Duration START_UP = Duration.ofMinutes(5);
    private static final int MOST_SHOWN = 5;

    /**
     * A time of which the journal may not tell the truth.
     *
     * @param kinds those that it concerns; none if it concerns all
     * @param what with {@code KINDS} in their place, and {@code WAS} for the verb
     * @param lasts whether the recorder is still not following them
     * @param selectedKind the kind, if all that is wrong is that it had a selector; otherwise empty
     */
    record Hole(Instant from, Instant to, List<String> kinds, String what, boolean lasts, String selectedKind) {
        Hole(Instant from, Instant to, String kind, String what) {
            this(from, to, kind.isEmpty() ? List.of() : List.of(kind), what, false, "");
        }

        String why() {
            return what.replaceFirst("WAS", kinds.size() > 1 ? "were" : "was")
                    .replaceFirst("KINDS", String.join(", ", kinds));
        }

        /** The kinds of one run stop and sync a little apart. */
        boolean isSameOutage(Hole other) {
            return what.equals(other.what)
                    && lasts == other.lasts
                    && selectedKind.isEmpty()
                    && Collections.disjoint(kinds, other.kinds)
                    && !from.isAfter(other.to)
                    && !other.from.isAfter(to)
                    && Duration.between(from, other.from).abs().compareTo(START_UP) < 0
                    && Duration.between(to, other.to).abs().compareTo(START_UP) < 0;
        }

        Hole with(Hole other) {
            return new Hole(
                    Collections.min(List.of(from, other.from)),
                    Collections.max(List.of(to, other.to)),
                    Stream.concat(kinds.stream(), other.kinds.stream()).sorted().toList(),
                    what,
                    lasts,
                    "");
        }

        @Override
        public String toString() {
            return "From " + (from.equals(Instant.EPOCH) ? "the beginning" : from.truncatedTo(ChronoUnit.SECONDS))
                    + (lasts ? " until now" : " to " + to.truncatedTo(ChronoUnit.SECONDS)) + ", " + why() + ".";
        }
    }

    private final JournalView journal;
    private final List<Span> spans;
    private final boolean predatesSpans;

    /** The kinds that a recorder is following now. The end of their last span only awaits the next proof. */
    private final List<String> live;

    private final Instant now = Instant.now();

    Coverage(JournalView journal) throws IOException {
        this.journal = journal;
        spans = journal.fromIndex(
                "SELECT api_version, kind, namespace, selector, since, until FROM watchkeeper_coverage ORDER BY since",
                row -> new Span(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getString(4),
                        Instant.ofEpochMilli(row.getLong(5)),
                        Instant.ofEpochMilli(row.getLong(6))));
        live = !JournalIndex.exists(journal.store, "watchkeeper_heartbeats")
                ? List.of()
                : journal.query(
                        "SELECT kind FROM watchkeeper_heartbeats WHERE at > ?",
                        row -> row.getString(1),
                        now.minus(STILL_RUNNING).toEpochMilli());
        predatesSpans = !spans.isEmpty()
                && !journal.query(
                                "SELECT id FROM watchkeeper_journal WHERE id = ? AND observed < ?",
                                row -> row.getLong(1),
                                journal.head.prunedId() + 1,
                                spans.get(0).since().minus(START_UP).toEpochMilli())
                        .isEmpty();
    }

    /** Whether, by some time, the recorder had run on without this object's kind or namespace. */
    boolean hadDropped(Entry object, Instant at) {
        List<Span> begun =
                spans.stream().filter(span -> !span.since().isAfter(at)).toList();
        Instant followed = begun.stream()
                .filter(span -> span.kind().equals(object.kind()) && span.takesIn(object.namespace()))
                .map(Span::until)
                .max(Comparator.naturalOrder())
                .orElse(object.time());
        // The kinds of one run sync one after another.
        return followed.isBefore(at)
                && begun.stream()
                        .filter(run -> run.since().isAfter(followed))
                        .anyMatch(run -> spans.stream()
                                .noneMatch(own -> own.kind().equals(object.kind())
                                        && own.takesIn(object.namespace())
                                        && own.since().isAfter(at)
                                        && own.since().isBefore(run.since().plus(START_UP))));
    }

    /** Without {@code since}, the window begins where the journal does. */
    List<Hole> holes(
            BiPredicate<String, String> kinds, String namespace, @Nullable Instant since, @Nullable Instant until)
            throws IOException {
        Instant from = requireNonNullElse(since, Instant.EPOCH);
        Instant to = until == null || until.isAfter(now) ? now : until;
        List<Hole> holes = new ArrayList<>();
        if (journal.head.prunedId() > 0) {
            holes.add(new Hole(Instant.EPOCH, journal.head.prunedTime(), "", "retention has removed the records"));
        }
        // A gap has no subject, so the index on that finds them.
        journal.scan(
                "watchkeeper_journal",
                0,
                journal.head.lastId(),
                " AND subject_name = '' AND type = 'GAP'",
                List.of(),
                gap -> {
                    if ((gap.kind().isEmpty() || kinds.test(gap.apiVersion(), gap.kind()))
                            && (namespace.isEmpty()
                                    || gap.namespace().isEmpty()
                                    || namespace.equals(gap.namespace()))) {
                        JsonNode record = Json.tree(gap.body());
                        holes.add(new Hole(
                                Instant.parse(Facts.text(record, "/from")),
                                Instant.parse(Facts.text(record, "/to")),
                                gap.kind(),
                                "there is a gap" + (gap.kind().isEmpty() ? "" : " in KINDS") + ": "
                                        + Facts.text(record, "/reason")));
                    }
                });
        Instant start = since != null
                ? Collections.max(List.of(since, journal.head.prunedTime()))
                : spans.isEmpty() ? Instant.EPOCH : spans.get(0).since().plus(STILL_RUNNING);
        Map<String, List<Span>> byKind = spans.stream()
                .filter(span -> kinds.test(span.apiVersion(), span.kind()))
                .collect(Collectors.groupingBy(Span::kind, TreeMap::new, Collectors.toList()));
        if (spans.isEmpty()) {
            holes.add(new Hole(
                    start,
                    to,
                    "",
                    "the journal has no account of when its recorder ran; the next `watchkeeper record` begins one"));
        } else {
            journal
                    .query(
                            "SELECT api_version, kind FROM watchkeeper_kinds",
                            row -> List.of(row.getString(1), row.getString(2)))
                    .stream()
                    .filter(kind -> kinds.test(kind.get(0), kind.get(1)))
                    .forEach(kind -> byKind.putIfAbsent(kind.get(1), List.of()));
        }
        byKind.forEach((kind, own) -> unfollowed(kind, own, namespace, start, to, holes));
        return merged(holes.stream()
                .filter(hole -> !hole.to().isBefore(from) && !hole.from().isAfter(to))
                .distinct()
                .sorted(Comparator.comparing(Hole::from))
                .toList());
    }

    /** One for each outage: first those that last, and then the latest. */
    private static List<Hole> merged(List<Hole> byStart) {
        List<Hole> outages = new ArrayList<>();
        for (Hole hole : byStart) {
            IntStream.iterate(
                            outages.size() - 1,
                            i -> i >= 0 && outages.get(i).from().plus(START_UP).isAfter(hole.from()),
                            i -> i - 1)
                    .filter(i -> outages.get(i).isSameOutage(hole))
                    .findFirst()
                    .ifPresentOrElse(i -> outages.set(i, outages.get(i).with(hole)), () -> outages.add(hole));
        }
        outages.sort(Comparator.comparing(Hole::lasts).thenComparing(Hole::from).reversed());
        return outages;
    }

    private void unfollowed(
            String kind, List<Span> own, String namespace, Instant start, Instant end, List<Hole> holes) {
        Instant reached = start;
        Instant ended = start;
        boolean any = false;
        for (Span span : own) {
            if (span.takesIn(namespace)) {
                if (span.since().isAfter(reached)) {
                    holes.add(new Hole(
                            ended,
                            span.since(),
                            kind,
                            (any
                                    ? "KINDS WAS not being followed, and what happened then is shown late, or as a gap"
                                    : "KINDS WAS not being recorded yet"
                                            + (predatesSpans
                                                    ? ", or by a release that kept no account of that"
                                                    : ""))));
                }
                if (!span.selector().isEmpty()) {
                    holes.add(new Hole(
                            span.since(),
                            live.contains(kind) && span.equals(own.get(own.size() - 1))
                                    ? now
                                    : span.until().plus(STILL_RUNNING),
                            List.of(kind),
                            "KINDS WAS recorded only with the selector " + span.selector(),
                            false,
                            kind));
                }
                ended = any && ended.isAfter(span.until()) ? ended : span.until();
                any = true;
                reached = Collections.max(List.of(reached, span.until()));
            }
        }
        if (!reached.isAfter(end)
                && (!any || (!live.contains(kind) && reached.plus(STILL_RUNNING).isBefore(now)))) {
            holes.add(new Hole(
                    ended,
                    now,
                    List.of(kind),
                    "KINDS WAS not being recorded" + (any || namespace.isEmpty() ? "" : " in " + namespace),
                    true,
                    ""));
        }
    }

    /** The namespaces that alone were recorded; empty if at some time all were. */
    Set<String> onlyNamespaces() {
        Set<String> named = spans.stream().map(Span::namespace).collect(Collectors.toCollection(TreeSet::new));
        return named.contains("") ? Set.of() : named;
    }

    static List<String> describe(List<Hole> holes) {
        return Stream.concat(
                        holes.stream().limit(MOST_SHOWN).map(Hole::toString),
                        holes.size() > MOST_SHOWN
                                ? Stream.of("There are " + (holes.size() - MOST_SHOWN)
                                        + " earlier such times in this window.")
                                : Stream.empty())
                .toList();
    }
}
