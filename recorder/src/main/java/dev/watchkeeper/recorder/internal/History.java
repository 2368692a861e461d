package dev.watchkeeper.recorder.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.store.SqlStore;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a journal, a page at a time, beside a running recorder and without a cluster. */
public final class History {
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

    private record Known(String typed, String apiVersion, String kind) {}

    private final SqlStore store;
    private final Query query;
    private final Journal.Head head;
    private final List<Known> known;
    private final StringBuilder condition = new StringBuilder();
    private final List<Object> parameters = new ArrayList<>();

    public History(SqlStore store, Query query) throws IOException {
        this.store = store;
        this.query = query;
        try {
            head = store.transaction(Journal::head);
        } catch (IOException e) {
            throw String.valueOf(e.getMessage()).contains("watchkeeper_")
                    ? new IOException("that state holds no journal; `watchkeeper record` makes one", e)
                    : e;
        }
        known = store.transaction(sql -> Sql.query(
                sql,
                "SELECT typed, api_version, kind FROM watchkeeper_kinds",
                row -> new Known(row.getString(1), row.getString(2), row.getString(3))));
        boolean recorded = known.stream().anyMatch(each -> isAskedFor(each.apiVersion(), each.kind()));
        if (!recorded && !query.resource().isEmpty() && query.name().isEmpty()) {
            throw new IllegalArgumentException("'" + query.resource() + "' was never recorded; the journal has "
                    + known.stream().map(Known::kind).distinct().sorted().collect(Collectors.joining(", ")));
        }
        if (!query.name().isEmpty()) {
            narrow(
                    KindNames.matches(query.resource(), "v1", "Event")
                            ? " AND name IN (?, '')"
                            : " AND subject_name IN (?, '')",
                    query.name());
        }
        if (query.until() != null) {
            narrow(" AND observed + 0 <= ?", query.until().toEpochMilli());
        }
    }

    private void narrow(String more, Object parameter) {
        condition.append(more);
        parameters.add(parameter);
    }

    /** The matching records, oldest first, with the gaps that may have hidden others. */
    public void read(Reader reader) throws IOException {
        long after = 0;
        if (query.since() != null) {
            long since = query.since().toEpochMilli();
            after = store.transaction(sql -> Sql.query(
                            sql,
                            "SELECT coalesce(min(id + 0) - 1, ?) FROM watchkeeper_journal WHERE observed >= ?",
                            row -> row.getLong(1),
                            head.lastId(),
                            since))
                    .get(0);
            narrow(" AND observed + 0 >= ?", since);
        }
        scan("watchkeeper_journal", after, entry -> {
            if (query.types().isEmpty() || query.types().contains(entry.type())) {
                reader.accept(entry);
            }
        });
    }

    /** Only the records that some sink refused for good. */
    public History setAside() {
        condition.append(" AND id IN (SELECT id FROM watchkeeper_set_aside)");
        return this;
    }

    /**
     * The last record of each object that existed at the query's {@code until}. Returns how many gaps lie before that
     * time.
     */
    public int readState(Reader reader) throws IOException {
        if (requireNonNull(query.until()).isBefore(head.prunedTime())) {
            throw new IllegalArgumentException("the journal reaches back only to " + head.prunedTime());
        }
        List<String> tables = List.of("watchkeeper_baseline", "watchkeeper_journal");
        // Two passes, so that only ids are held in memory.
        Map<String, Long> latest = new HashMap<>();
        var gaps = new AtomicInteger();
        for (String table : tables) {
            scan(table, 0, entry -> {
                if (entry.isGap()) {
                    gaps.incrementAndGet();
                } else if (entry.type().equals("DELETED")) {
                    latest.remove(entry.uid());
                } else if (!entry.isEvent()) {
                    latest.put(entry.uid(), entry.id());
                }
            });
        }
        for (String table : tables) {
            scan(table, 0, entry -> {
                if (latest.remove(entry.uid(), entry.id())) {
                    reader.accept(entry);
                }
            });
        }
        return gaps.get();
    }

    private void scan(String table, long afterId, Reader reader) throws IOException {
        for (long after = afterId; after < head.lastId(); ) {
            long from = after;
            List<Entry> page =
                    store.transaction(sql -> Journal.page(sql, table, from, condition.toString(), parameters));
            for (Entry entry : page) {
                if (matches(entry)) {
                    reader.accept(entry);
                }
            }
            after = page.isEmpty() ? head.lastId() : page.get(page.size() - 1).id();
        }
    }

    private boolean matches(Entry entry) {
        boolean aboutOne = !query.name().isEmpty() && entry.isEvent();
        boolean inNamespace = query.namespace().isEmpty()
                || query.namespace().equals(entry.namespace())
                || (entry.isGap() && entry.namespace().isEmpty());
        boolean itself = isAskedFor(entry.apiVersion(), entry.kind())
                && (query.name().isEmpty() || entry.isGap() || entry.name().equals(query.name()));
        return inNamespace
                && (query.resource().isEmpty()
                        || entry.kind().isEmpty()
                        || itself
                        || (aboutOne
                                && (entry.isGap()
                                        || (isAskedFor(
                                                        entry.subject().apiVersion(),
                                                        entry.subject().kind())
                                                && entry.subject().name().equals(query.name())))));
    }

    private boolean isAskedFor(String apiVersion, String kind) {
        return !kind.isEmpty()
                && (KindNames.matches(query.resource(), apiVersion, kind)
                        || known.contains(new Known(query.resource().toLowerCase(Locale.ROOT), apiVersion, kind)));
    }
}
