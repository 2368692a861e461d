package dev.watchkeeper.recorder.internal.query;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.recorder.internal.journal.Ref;
import dev.watchkeeper.recorder.internal.journal.Sql;
import dev.watchkeeper.store.SqlStore;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers one question from a journal, a page at a time, beside a running recorder and without a cluster. */
public final class History {
    private static final String JOURNAL = "watchkeeper_journal";

    /** Beyond this, one pass over the journal is quicker than a lookup for each name. */
    private static final int MOST_NAMES = 20_000;

    private static final int IDS_AT_ONCE = 500;

    /**
     * What to read. Empty texts and sets, and null times, leave that part open.
     *
     * @param name with a resource, also selects the Events about that object
     */
    public record Query(
            String resource,
            String name,
            String namespace,
            Set<String> types,
            @Nullable Instant since,
            @Nullable Instant until) {}

    public interface Reader {
        void accept(Entry entry) throws IOException;
    }

    private final JournalView journal;
    private final Query query;
    private final Filter filter;
    private final Set<List<String>> kinds;
    private final List<List<String>> recorded;

    /** The named object's or the owner's descendants; null if the question has no such part. */
    private final @Nullable Set<Ref> owned;

    private long unjudged;
    private final Set<String> dropped = new TreeSet<>();

    public History(SqlStore store, Query query) throws IOException {
        this(store, query, Filter.NONE);
    }

    public History(SqlStore store, Query query, Filter filter) throws IOException {
        this.query = query;
        this.filter = filter;
        journal = new JournalView(store);
        recorded = journal.recorded();
        kinds = query.resource().isEmpty() ? Set.of() : resolve(query.resource(), query.name());
        if (!query.resource().isEmpty() && !takesEventsAbout() && !isRecorded()) {
            throw neverRecorded(query.resource());
        }
        String[] root = filter.tree()
                ? new String[] {query.resource(), query.name()}
                : filter.owner().split("/", 2);
        if (root.length == 2) {
            owned = new HashSet<>();
            for (List<String> kind : resolve(root[0], root[1])) {
                owned.addAll(journal.descendants(new Ref(kind.get(1), query.namespace(), root[1])));
            }
        } else {
            owned = null;
        }
    }

    private Set<List<String>> resolve(String resource, String name) throws IOException {
        Set<List<String>> found = journal.resolve(resource, name);
        if (found.isEmpty()) {
            throw neverRecorded(resource);
        }
        return found;
    }

    private IllegalArgumentException neverRecorded(String resource) {
        return new IllegalArgumentException("'" + resource + "' was never recorded; the journal has "
                + recorded.stream().map(kind -> kind.get(1)).distinct().collect(Collectors.joining(", ")));
    }

    /** Whether the resource stands for the Events about its objects too. */
    private boolean takesEventsAbout() {
        return !query.name().isEmpty() || filter.selectsEvents();
    }

    private boolean asksForEvents() {
        return kinds.stream().anyMatch(kind -> KindNames.isEvent(kind.get(0), kind.get(1)));
    }

    /** An empty answer about a name that no record has is probably due to a typo. */
    private boolean isUnknownName() throws IOException {
        return !query.name().isEmpty()
                && !asksForEvents()
                && (owned == null || owned.isEmpty())
                && journal.query(
                                "SELECT id FROM watchkeeper_journal WHERE subject_name = ? LIMIT 1",
                                row -> row.getLong(1),
                                query.name())
                        .isEmpty();
    }

    private boolean isRecorded() {
        return recorded.stream().anyMatch(kind -> isAskedFor(kind.get(0), kind.get(1)));
    }

    public long lastId() {
        return journal.head.lastId();
    }

    /** The matching records in the order in which they were seen, with the gaps that may have hidden others. */
    public void read(Reader reader) throws IOException {
        readAfter(0, reader);
    }

    public void readAfter(long afterId, Reader reader) throws IOException {
        long after = afterId;
        long upTo = lastId();
        long since = query.since() == null ? 0 : query.since().toEpochMilli();
        long until = query.until() == null ? Long.MAX_VALUE : query.until().toEpochMilli();
        if (!isByName() && journal.indexedId >= upTo && query.until() != null) {
            List<Long> bounds = journal.query(
                            "SELECT coalesce(min(id + 0) - 1, 0), coalesce(max(id + 0), 0) FROM watchkeeper_facts WHERE happened BETWEEN ? AND ?",
                            row -> List.of(row.getLong(1), row.getLong(2)),
                            since,
                            until)
                    .get(0);
            after = Math.max(after, bounds.get(0));
            upTo = Math.min(upTo, bounds.get(1));
        } else if (!isByName() && query.since() != null) {
            // Nothing is seen before it has happened.
            after = Math.max(
                    after,
                    journal.query(
                                    "SELECT coalesce(min(id + 0) - 1, ?) FROM watchkeeper_journal WHERE observed >= ?",
                                    row -> row.getLong(1),
                                    upTo,
                                    since)
                            .get(0));
        }
        boolean needsBody = filter.needsBody();
        boolean timed = query.since() != null || query.until() != null;
        // The index rules records out without their being read.
        String ruledOut = !journal.indexed || !(timed || filter.warnings())
                ? ""
                : " AND NOT EXISTS (SELECT 1 FROM watchkeeper_facts f WHERE f.id = watchkeeper_journal.id AND f.subject <> '' AND (f.happened NOT BETWEEN "
                        + since + " AND " + until + (filter.warnings() ? " OR f.warning = 0))" : "))");
        scan(after, upTo, ruledOut, entry -> {
            if (!query.types().isEmpty() && !query.types().contains(entry.type())) {
                return;
            }
            Facts facts = !entry.isGap() && (needsBody || (timed && entry.isEvent() && entry.id() > journal.indexedId))
                    ? Facts.of(entry)
                    : null;
            long time = (facts == null ? entry.time() : facts.happened()).toEpochMilli();
            boolean inWindow = (entry.isEvent() && !entry.isGap() && entry.id() <= journal.indexedId)
                    || (time >= since && time <= until);
            if (inWindow && (facts == null || admits(entry, facts))) {
                reader.accept(entry);
            }
        });
    }

    private boolean admits(Entry entry, Facts facts) throws IOException {
        if (filter.admits(entry, facts, journal)) {
            return true;
        }
        if (entry.isEvent() && filter.cannotJudge(entry, facts, journal)) {
            unjudged++;
        }
        return false;
    }

    /** The last record of each object that existed at the query's {@code until}, and was still being followed. */
    public void readState(Reader reader) throws IOException {
        Instant at = requireNonNull(query.until());
        if (at.isBefore(journal.head.prunedTime())) {
            throw new IllegalArgumentException("the journal reaches back only to " + journal.head.prunedTime());
        }
        var coverage = new Coverage(journal);
        long upTo = journal.query(
                        "SELECT coalesce(min(id + 0) - 1, ?) FROM watchkeeper_journal WHERE observed > ?",
                        row -> row.getLong(1),
                        lastId(),
                        at.toEpochMilli())
                .get(0);
        long[] ids = lastRecords(upTo);
        long found = 0;
        for (int first = 0; first < ids.length; first += IDS_AT_ONCE) {
            String some = Arrays.stream(ids, first, Math.min(ids.length, first + IDS_AT_ONCE))
                    .mapToObj(Long::toString)
                    .collect(Collectors.joining(",", "id IN (", ")"));
            // Retention moves a last record to the baseline, under its id.
            String both =
                    "(SELECT " + Journal.COLUMNS + " FROM watchkeeper_baseline WHERE " + some + " UNION ALL SELECT "
                            + Journal.COLUMNS + " FROM watchkeeper_journal WHERE " + some + ") AS states";
            for (List<Entry> page = page(both, 0);
                    !page.isEmpty();
                    page = page(both, page.get(page.size() - 1).id())) {
                found += page.size();
                for (Entry entry : page) {
                    if (!matches(entry)) {
                        continue;
                    }
                    if (coverage.hadDropped(entry, at)) {
                        dropped.add(entry.kind());
                    } else if (!filter.needsBody() || filter.admits(entry, Facts.of(entry), journal)) {
                        reader.accept(entry);
                    }
                }
            }
            journal.progress.accept((long) first, (long) ids.length);
        }
        Instant reach = journal.store.transaction(Journal::head).prunedTime();
        if (found < ids.length) {
            throw new IOException("this answer is not whole: while it was read, retention removed the states of "
                    + (ids.length - found) + " objects; the journal now reaches back only to " + reach);
        }
    }

    private List<Entry> page(String table, long afterId) throws IOException {
        return journal.store.transaction(sql -> Journal.page(sql, table, afterId, "", List.of()));
    }

    /** The id of each object's last record, unless that is a deletion. It is one statement, and so of one moment. */
    private long[] lastRecords(long upTo) throws IOException {
        boolean narrow = !query.resource().isEmpty() && !filter.tree();
        List<Object> wanted =
                new ArrayList<>(narrow ? kinds.stream().map(kind -> kind.get(1)).toList() : List.of());
        String where = " WHERE id <= " + upTo + " AND " + Journal.OF_OBJECTS
                + (narrow ? " AND kind IN (?" + ",?".repeat(wanted.size() - 1) + ")" : "")
                + (narrow && !query.name().isEmpty() ? " AND subject_name = ?" : "");
        if (narrow && !query.name().isEmpty()) {
            wanted.add(query.name());
        }
        String rank = "SELECT uid, id * 2 + CASE type WHEN 'DELETED' THEN 1 ELSE 0 END AS place FROM ";
        LongStream.Builder ids = LongStream.builder();
        journal.store.transaction(sql -> Sql.each(
                sql,
                "SELECT max(place) FROM (" + rank + "watchkeeper_baseline" + where + " UNION ALL " + rank + JOURNAL
                        + where + ") AS states"
                        + " WHERE place > 2 * (SELECT coalesce(max(id), 0) FROM watchkeeper_journal WHERE subject_name = '' AND type = 'GAP' AND kind = '' AND id <= "
                        + upTo + ") GROUP BY uid HAVING max(place) % 2 = 0",
                row -> ids.add(row.getLong(1) / 2),
                Stream.concat(wanted.stream(), wanted.stream()).toArray()));
        if (requireNonNull(query.until())
                .isBefore(journal.store.transaction(Journal::head).prunedTime())) {
            throw new IOException("retention has just removed the records of that time");
        }
        return ids.build().sorted().toArray();
    }

    /** The listener hears, after each page, how much has been read and how much there is. */
    public void onProgress(BiConsumer<Long, Long> listener) {
        journal.progress = listener;
    }

    public Optional<String> loss() {
        return Optional.ofNullable(journal.overtakenBy)
                .map(head -> "This answer is not whole: while it was read, retention removed the records up to "
                        + head.prunedTime() + ".");
    }

    /** What the answer cannot know, a sentence each. With {@code state}, of the one moment that was asked for. */
    public List<String> caveats(boolean state) throws IOException {
        var coverage = new Coverage(journal);
        boolean withEvents = takesEventsAbout() && !state;
        List<String> caveats = new ArrayList<>(Coverage.describe(coverage.holes(
                (apiVersion, kind) -> (withEvents && KindNames.isEvent(apiVersion, kind)) || concerns(apiVersion, kind),
                query.namespace(),
                state ? query.until() : query.since(),
                query.until())));
        loss().ifPresent(caveats::add);
        if (!state && isUnknownName()) {
            caveats.add("No record in the journal is about anything named " + query.name() + ".");
        }
        if (!query.name().isEmpty() && !isRecorded()) {
            caveats.add("Changes of " + query.resource() + " were never recorded, so only Events tell of it.");
        }
        if (unjudged > 0) {
            caveats.add(
                    unjudged
                            + " Events are left out, as the labels or the node of their objects are not known. Record or enrich those objects' resources.");
        }
        if (withEvents && recorded.stream().noneMatch(kind -> KindNames.isEvent(kind.get(0), kind.get(1)))) {
            caveats.add("Events were never recorded.");
        }
        if (owned != null && owned.isEmpty()) {
            caveats.add(
                    "Nothing is known to have been owned by it. Owners are learnt from the kinds that are recorded or enriched, such as pods.");
        }
        if (query.namespace().isEmpty() && !coverage.onlyNamespaces().isEmpty()) {
            caveats.add("Only the namespaces " + coverage.onlyNamespaces() + " were recorded.");
        }
        dropped.forEach(kind ->
                caveats.add("Objects of " + kind + " are left out, as the recorder had stopped following them."));
        return caveats;
    }

    /**
     * Events about a kind do not depend on how that kind was recorded, unless they are chosen by what it says of them.
     */
    private boolean concerns(String apiVersion, String kind) {
        boolean eventsAlone = filter.selectsEvents()
                && owned == null
                && filter.node().isEmpty()
                && filter.labels().toString().isEmpty();
        return !eventsAlone && (query.resource().isEmpty() || filter.tree() || isAskedFor(apiVersion, kind));
    }

    /** Each sink that has refused a record, with its answer. */
    public Map<String, String> refusals(Entry entry) throws IOException {
        Map<String, String> answers = new TreeMap<>();
        journal.query(
                        "SELECT sink, reason FROM watchkeeper_set_aside WHERE id = ?",
                        row -> Map.entry(row.getString(1), row.getString(2)),
                        entry.id())
                .forEach(each -> answers.put(each.getKey(), each.getValue()));
        return answers;
    }

    /** Whether records are looked up by the names of their objects. */
    private boolean isByName() {
        return (!query.name().isEmpty() || owned != null)
                && !asksForEvents()
                && (owned == null || owned.size() <= MOST_NAMES);
    }

    private void scan(long after, long upTo, String ruledOut, Reader reader) throws IOException {
        Reader matching = entry -> {
            if (matches(entry)) {
                reader.accept(entry);
            }
        };
        String condition = filter.setAside() ? " AND id IN (SELECT id FROM watchkeeper_set_aside)" : "";
        Set<String> names = new HashSet<>(List.of("", query.name()));
        Stream.ofNullable(owned).flatMap(Set::stream).forEach(child -> names.add(child.name()));
        if (!isByName()) {
            journal.scan(JOURNAL, after, upTo, condition + ruledOut, List.of(), matching);
            return;
        }
        List<Long> ids = journal.store.transaction(sql -> {
            List<Long> found = new ArrayList<>();
            for (String name : names) {
                found.addAll(Sql.query(
                        sql,
                        "SELECT id FROM watchkeeper_journal WHERE subject_name = ? AND id > ? AND id <= ?" + ruledOut,
                        row -> row.getLong(1),
                        name,
                        after,
                        upTo));
            }
            return found.stream().sorted().toList();
        });
        for (int first = 0; first < ids.size(); first += IDS_AT_ONCE) {
            List<Long> some = ids.subList(first, Math.min(ids.size(), first + IDS_AT_ONCE));
            journal.scan(
                    JOURNAL,
                    some.get(0) - 1,
                    some.get(some.size() - 1),
                    condition
                            + some.stream().map(String::valueOf).collect(Collectors.joining(",", " AND id IN (", ")")),
                    List.of(),
                    matching);
        }
    }

    private boolean matches(Entry entry) {
        if (entry.isGap()) {
            return (query.namespace().isEmpty()
                            || entry.namespace().isEmpty()
                            || query.namespace().equals(entry.namespace()))
                    && (query.resource().isEmpty()
                            || entry.kind().isEmpty()
                            || filter.tree()
                            || isAskedFor(entry.apiVersion(), entry.kind())
                            || (takesEventsAbout() && entry.isEvent()));
        }
        if (!query.namespace().isEmpty() && !query.namespace().equals(entry.namespace())) {
            return false;
        }
        boolean descendant = owned != null && owned.contains(Ref.of(entry));
        boolean asked = query.resource().isEmpty()
                || (isAskedFor(entry.apiVersion(), entry.kind())
                        && (query.name().isEmpty() || entry.name().equals(query.name())))
                || (entry.isEvent()
                        && takesEventsAbout()
                        && (query.name().isEmpty() || entry.subject().name().equals(query.name()))
                        && isAskedFor(
                                entry.subject().apiVersion(), entry.subject().kind()));
        return filter.tree() ? asked || descendant : asked && (owned == null || descendant);
    }

    /** Whatever the version. The kubelet's Events give none. */
    private boolean isAskedFor(String apiVersion, String kind) {
        for (List<String> each : kinds) {
            if (each.get(1).equals(kind)
                    && (apiVersion.isEmpty()
                            || each.get(0).equals(apiVersion)
                            || KindNames.groupAndKind(each.get(0), kind)
                                    .equals(KindNames.groupAndKind(apiVersion, kind)))) {
                return true;
            }
        }
        return false;
    }
}
