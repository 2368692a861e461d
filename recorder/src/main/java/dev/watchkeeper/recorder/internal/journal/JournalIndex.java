package dev.watchkeeper.recorder.internal.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Tables that are derived from the journal and follow it, a batch in each transaction. The same steps index a journal
 * of an earlier release, so a kill at any point loses nothing. Readers derive the same from the records beyond it.
 */
public final class JournalIndex {
    static final int FORMAT = 1;
    public static final long SLOT_MILLIS = 30 * 60_000L;

    private static final String RELATE =
            "INSERT INTO watchkeeper_relations VALUES (?, ?, ?, ?, ?) ON CONFLICT (subject, owner) DO UPDATE SET node = CASE WHEN excluded.node = '' THEN watchkeeper_relations.node ELSE excluded.node END, labels = excluded.labels, last_id = excluded.last_id";

    /** Who owns an object, where it runs, and its labels, as of its last record. */
    public record Relation(Ref object, String owner, String node, Map<String, String> labels) {}

    private JournalIndex() {}

    static void create(Connection sql, boolean postgres) throws SQLException {
        for (String statement : List.of(
                "TABLE IF NOT EXISTS watchkeeper_index_head (format INTEGER NOT NULL, indexed_id BIGINT NOT NULL)",
                "TABLE IF NOT EXISTS watchkeeper_facts (id " + (postgres ? "BIGINT" : "INTEGER")
                        + " PRIMARY KEY, happened BIGINT NOT NULL, subject TEXT NOT NULL, warning INTEGER NOT NULL)",
                "INDEX IF NOT EXISTS watchkeeper_facts_happened ON watchkeeper_facts (happened)",
                "TABLE IF NOT EXISTS watchkeeper_activity (slot BIGINT NOT NULL, subject TEXT NOT NULL, records BIGINT NOT NULL, warnings BIGINT NOT NULL, PRIMARY KEY (slot, subject))"
                        + (postgres ? "" : " WITHOUT ROWID"),
                "TABLE IF NOT EXISTS watchkeeper_relations (subject TEXT NOT NULL, owner TEXT NOT NULL, node TEXT NOT NULL, labels TEXT NOT NULL, last_id BIGINT NOT NULL, PRIMARY KEY (subject, owner))",
                "INDEX IF NOT EXISTS watchkeeper_relations_owner ON watchkeeper_relations (owner)",
                "TABLE IF NOT EXISTS watchkeeper_coverage (term TEXT PRIMARY KEY, api_version TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, selector TEXT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL)",
                "TABLE IF NOT EXISTS watchkeeper_heartbeats (kind TEXT PRIMARY KEY, at BIGINT NOT NULL)",
                "TABLE IF NOT EXISTS watchkeeper_names (name TEXT NOT NULL, api_version TEXT NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (name, api_version, kind))")) {
            Sql.update(sql, "CREATE " + statement);
        }
        if (Sql.update(
                        sql,
                        "INSERT INTO watchkeeper_index_head SELECT ?, 0 WHERE NOT EXISTS (SELECT 1 FROM watchkeeper_index_head)",
                        FORMAT)
                == 1) {
            // An earlier release's retention has left objects that have not changed since in the baseline alone.
            for (List<Entry> page = Journal.page(sql, "watchkeeper_baseline", 0, "", List.of());
                    !page.isEmpty();
                    page = Journal.page(
                            sql,
                            "watchkeeper_baseline",
                            page.get(page.size() - 1).id(),
                            "",
                            List.of())) {
                Sql.batch(
                        sql,
                        RELATE,
                        page.stream()
                                .flatMap(entry -> relations(entry, Facts.of(entry)).stream()
                                        .map(relation -> row(relation, entry.id())))
                                .toList());
            }
        }
        indexedId(sql);
    }

    private static Object[] row(Relation relation, long id) {
        return new Object[] {
            relation.object().toString(),
            relation.owner(),
            relation.node(),
            new String(Json.bytes(relation.labels()), UTF_8),
            id
        };
    }

    /** A journal that only an earlier release has opened lacks some tables. */
    public static boolean exists(SqlStore store, String table) throws IOException {
        return store.transaction(sql -> Sql.query(
                                sql,
                                store.isShared()
                                        ? "SELECT 1 WHERE to_regclass(?) IS NOT NULL"
                                        : "SELECT 1 FROM sqlite_master WHERE name = ?",
                                row -> true,
                                table))
                        .size()
                == 1;
    }

    public static long indexedId(Connection sql) throws SQLException {
        return Sql.query(sql, "SELECT format, indexed_id FROM watchkeeper_index_head", row -> {
                    if (row.getInt(1) > FORMAT) {
                        throw new StateException(
                                "the journal's index has format " + row.getInt(1)
                                        + ", from a newer release; this one reads up to " + FORMAT,
                                null);
                    }
                    return row.getLong(2);
                })
                .get(0);
    }

    /** Indexes the next records, and says whether there were any. They are parsed outside the transaction. */
    public static boolean advance(SqlStore store) throws IOException {
        long from = store.transaction(JournalIndex::indexedId);
        List<Entry> page = store.transaction(sql -> Journal.page(sql, "watchkeeper_journal", from, "", List.of()));
        if (page.isEmpty()) {
            return false;
        }
        long last = page.get(page.size() - 1).id();
        List<Object[]> facts = new ArrayList<>();
        Map<List<Object>, long[]> activity = new HashMap<>();
        Map<List<Object>, Object[]> relations = new HashMap<>();
        for (Entry entry : page) {
            Facts known = Facts.of(entry);
            String subject = entry.isGap() ? "" : Ref.of(entry).toString();
            long happened = Math.max(0, known.happened().toEpochMilli());
            facts.add(new Object[] {entry.id(), happened, subject, known.warning() ? 1 : 0});
            long[] counts = activity.computeIfAbsent(List.of(happened / SLOT_MILLIS, subject), unused -> new long[2]);
            counts[0]++;
            counts[1] += known.warning() ? 1 : 0;
            for (Relation relation : relations(entry, known)) {
                relations.put(List.of(relation.object(), relation.owner()), row(relation, last));
            }
        }
        return store.transaction(sql -> {
            // A former leader may be at the same work.
            if (Sql.update(sql, "UPDATE watchkeeper_index_head SET indexed_id = ? WHERE indexed_id = ?", last, from)
                    == 1) {
                Sql.batch(sql, "INSERT INTO watchkeeper_facts VALUES (?, ?, ?, ?)", facts);
                Sql.batch(
                        sql,
                        "INSERT INTO watchkeeper_activity VALUES (?, ?, ?, ?) ON CONFLICT (slot, subject) DO UPDATE SET records = watchkeeper_activity.records + excluded.records, warnings = watchkeeper_activity.warnings + excluded.warnings",
                        activity.entrySet().stream()
                                .map(each -> new Object[] {
                                    each.getKey().get(0), each.getKey().get(1), each.getValue()[0], each.getValue()[1]
                                })
                                .toList());
                Sql.batch(sql, RELATE, relations.values());
            }
            return true;
        });
    }

    /**
     * A Pod also tells of its ReplicaSet's Deployment, by the hash in that name, so ReplicaSets need not be recorded.
     */
    public static List<Relation> relations(Entry entry, Facts facts) {
        Map<String, String> labels = facts.labels();
        if (entry.isGap() || labels == null) {
            return List.of();
        }
        var own = new Relation(Ref.of(entry), facts.owner(), facts.node(), labels);
        String suffix = "-" + labels.get("pod-template-hash");
        return facts.owner().startsWith("ReplicaSet/") && facts.owner().endsWith(suffix)
                ? List.of(
                        own,
                        new Relation(
                                own.object().ownerNamed(own.owner()),
                                "Deployment"
                                        + own.owner()
                                                .substring(
                                                        "ReplicaSet".length(),
                                                        own.owner().length() - suffix.length()),
                                "",
                                labels))
                : List.of(own);
    }

    /** Follows retention, which has removed the records up to an id. */
    static void prune(Connection sql, long upTo) throws SQLException {
        Sql.batch(
                sql,
                "UPDATE watchkeeper_activity SET records = records - ?, warnings = warnings - ? WHERE slot = ? AND subject = ?",
                Sql.query(
                        sql,
                        "SELECT count(*), sum(warning), happened / " + SLOT_MILLIS
                                + ", subject FROM watchkeeper_facts WHERE id <= ? GROUP BY 3, 4",
                        row -> new Object[] {row.getLong(1), row.getLong(2), row.getLong(3), row.getString(4)},
                        upTo));
        Sql.update(
                sql,
                "DELETE FROM watchkeeper_activity WHERE records <= 0 AND slot <= (SELECT max(happened) FROM watchkeeper_facts WHERE id <= ?) / "
                        + SLOT_MILLIS,
                upTo);
        Sql.update(sql, "DELETE FROM watchkeeper_facts WHERE id <= ?", upTo);
    }

    /** Forgets objects that no record tells of any more. It reads whole tables, so it runs seldom. */
    public static int sweep(Connection sql) throws SQLException {
        Journal.Head head = Journal.head(sql);
        return Sql.update(
                sql,
                "DELETE FROM watchkeeper_relations WHERE last_id <= ? AND subject IN (SELECT subject FROM watchkeeper_relations WHERE last_id <= ?"
                        + " EXCEPT SELECT kind || '/' || namespace || '/' || name FROM watchkeeper_baseline EXCEPT SELECT subject FROM watchkeeper_activity"
                        // A ReplicaSet that only its Pods tell of. Their names add a dash and five characters.
                        + " EXCEPT SELECT 'ReplicaSet/' || namespace || '/' || substr(name, 1, length(name) - 6) FROM watchkeeper_baseline WHERE kind = 'Pod' AND length(name) > 6)",
                head.prunedId(),
                head.prunedId());
    }
}
