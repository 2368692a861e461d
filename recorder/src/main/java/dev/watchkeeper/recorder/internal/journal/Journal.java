package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.transport.Kind;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The records, in the same database as the checkpoints; docs/storage.md has the format. Ids have no holes and rise in
 * commit order, because every append goes through the one head row.
 */
public final class Journal {
    static final int FORMAT = 1;
    public static final String COLUMNS =
            "id, observed, type, api_version, kind, namespace, name, uid, subject_api_version, subject_kind, subject_namespace, subject_name, body";

    /** Of records that are states of objects. */
    public static final String OF_OBJECTS =
            "type <> 'GAP' AND NOT (kind = 'Event' AND (api_version = 'v1' OR api_version LIKE 'events.k8s.io/%'))";

    private static final int ROW_OVERHEAD = 250;
    private static final int PRUNED_AT_ONCE = 20_000;
    private static final int MOST_READ_BYTES = 2 << 20;
    private static final int LONGEST_INDEXED_NAME = 512;

    /** Everything up to {@code prunedId} is gone; the last of it was observed at {@code prunedTime}. */
    public record Head(
            long lastId,
            long totalBytes,
            long prunedId,
            Instant prunedTime,
            String identity,
            String leaseNamespace,
            byte[] redactionKey) {}

    private Journal() {}

    public static Head create(Connection sql, boolean postgres, String leaseNamespace) throws SQLException {
        // Replicas that start together take turns.
        if (postgres) {
            Sql.query(
                    sql,
                    "SELECT pg_advisory_xact_lock(hashtext(current_schema() || '/watchkeeper_journal'))",
                    row -> true);
        }
        Sql.update(
                sql,
                "CREATE TABLE IF NOT EXISTS watchkeeper_journal_head (format INTEGER NOT NULL, last_id BIGINT NOT NULL, total_bytes BIGINT NOT NULL, pruned_id BIGINT NOT NULL, pruned_time BIGINT NOT NULL, identity TEXT NOT NULL, lease_namespace TEXT NOT NULL, redaction_key BYTEA NOT NULL)");
        if (Sql.query(sql, "SELECT format FROM watchkeeper_journal_head", row -> true)
                .isEmpty()) {
            String columns =
                    "observed BIGINT NOT NULL, type TEXT NOT NULL, api_version TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, uid TEXT NOT NULL, subject_api_version TEXT NOT NULL, subject_kind TEXT NOT NULL, subject_namespace TEXT NOT NULL, subject_name TEXT NOT NULL, body BYTEA NOT NULL";
            String id = postgres ? "id BIGINT PRIMARY KEY, " : "id INTEGER PRIMARY KEY, ";
            Sql.update(
                    sql, "CREATE TABLE watchkeeper_journal (" + id + "total_bytes BIGINT NOT NULL, " + columns + ")");
            Sql.update(sql, "CREATE INDEX watchkeeper_journal_subject ON watchkeeper_journal (subject_name, id)");
            Sql.update(sql, "CREATE INDEX watchkeeper_journal_observed ON watchkeeper_journal (observed)");
            Sql.update(sql, "CREATE TABLE watchkeeper_baseline (" + id + columns + ")");
            Sql.update(sql, "CREATE INDEX watchkeeper_baseline_uid ON watchkeeper_baseline (uid)");
            Sql.update(
                    sql,
                    "CREATE TABLE watchkeeper_set_aside (sink TEXT NOT NULL, id BIGINT NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (id, sink))");
            Sql.update(
                    sql,
                    "CREATE TABLE watchkeeper_kinds (typed TEXT PRIMARY KEY, api_version TEXT NOT NULL, kind TEXT NOT NULL)");
            byte[] key = new byte[32];
            new SecureRandom().nextBytes(key);
            Sql.update(
                    sql,
                    "INSERT INTO watchkeeper_journal_head VALUES (?, 0, 0, 0, 0, ?, ?, ?)",
                    FORMAT,
                    UUID.randomUUID().toString().substring(0, 8),
                    leaseNamespace,
                    key);
        }
        JournalIndex.create(sql, postgres);
        return head(sql);
    }

    public static Head head(Connection sql) throws SQLException {
        return Sql.query(sql, "SELECT * FROM watchkeeper_journal_head", row -> {
                    if (row.getInt("format") > FORMAT) {
                        throw new StateException(
                                "the journal has format " + row.getInt("format")
                                        + ", from a newer release; this one reads up to " + FORMAT,
                                null);
                    }
                    return new Head(
                            row.getLong("last_id"),
                            row.getLong("total_bytes"),
                            row.getLong("pruned_id"),
                            Instant.ofEpochMilli(row.getLong("pruned_time")),
                            row.getString("identity"),
                            row.getString("lease_namespace"),
                            row.getBytes("redaction_key"));
                })
                .get(0);
    }

    /** Remembers what a resource was called, so that history can resolve it without a cluster. */
    public static int note(Connection sql, String typed, Kind<?> kind) throws SQLException {
        return Sql.update(
                sql,
                "INSERT INTO watchkeeper_kinds VALUES (?, ?, ?) ON CONFLICT (typed) DO UPDATE SET api_version = excluded.api_version, kind = excluded.kind",
                typed.toLowerCase(Locale.ROOT),
                kind.apiVersion(),
                kind.name());
    }

    public static int append(Connection sql, List<Entry> entries) throws SQLException {
        if (entries.isEmpty()) {
            return 0;
        }
        long bytes = entries.stream().mapToLong(Journal::size).sum();
        Sql.update(
                sql,
                "UPDATE watchkeeper_journal_head SET last_id = last_id + ?, total_bytes = total_bytes + ?",
                entries.size(),
                bytes);
        Head head = head(sql);
        long id = head.lastId() - entries.size();
        long total = head.totalBytes() - bytes;
        try (PreparedStatement insert = sql.prepareStatement("INSERT INTO watchkeeper_journal (total_bytes, " + COLUMNS
                + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")) {
            for (Entry entry : entries) {
                Entry.Subject subject = entry.subject();
                total += size(entry);
                Sql.bind(
                                insert,
                                total,
                                ++id,
                                entry.time().toEpochMilli(),
                                entry.type(),
                                entry.apiVersion(),
                                entry.kind(),
                                entry.namespace(),
                                entry.name(),
                                entry.uid(),
                                subject.apiVersion(),
                                subject.kind(),
                                subject.namespace(),
                                subject.name()
                                        .substring(
                                                0,
                                                Math.min(
                                                        LONGEST_INDEXED_NAME,
                                                        subject.name().length())),
                                entry.body())
                        .addBatch();
            }
            return insert.executeBatch().length;
        }
    }

    private static long size(Entry entry) {
        return entry.body().length + (long) ROW_OVERHEAD;
    }

    /** The next records in order, up to 1,000 or 2 MiB. {@code condition} is ours, never a user's text. */
    public static List<Entry> page(
            Connection sql, String table, long afterId, String condition, List<Object> parameters) throws SQLException {
        try (PreparedStatement query = sql.prepareStatement(
                "SELECT " + COLUMNS + " FROM " + table + " WHERE id > ?" + condition + " ORDER BY id LIMIT 1000")) {
            query.setFetchSize(50);
            try (ResultSet row = Sql.bind(
                            query,
                            Stream.concat(Stream.of(afterId), parameters.stream())
                                    .toArray())
                    .executeQuery()) {
                List<Entry> entries = new ArrayList<>();
                for (long bytes = 0;
                        bytes < MOST_READ_BYTES && row.next();
                        bytes += entries.get(entries.size() - 1).body().length) {
                    entries.add(new Entry(
                            row.getLong(1),
                            Instant.ofEpochMilli(row.getLong(2)),
                            row.getString(3),
                            row.getString(4),
                            row.getString(5),
                            row.getString(6),
                            row.getString(7),
                            row.getString(8),
                            new Entry.Subject(
                                    row.getString(9), row.getString(10), row.getString(11), row.getString(12)),
                            row.getBytes(13)));
                }
                return entries;
            }
        }
    }

    /**
     * Removes some of the oldest records that are past either limit, and says whether there were any. The last state of
     * each object that still existed moves to the baseline, so that "as it then was" covers objects that never change.
     */
    public static boolean prune(Connection sql, Instant oldest, long maxBytes) throws SQLException {
        Head head = head(sql);
        long limit = Math.min(head.lastId(), head.prunedId() + PRUNED_AT_ONCE);
        long upTo = Sql.query(
                        sql,
                        "SELECT id - 1 FROM watchkeeper_journal WHERE id <= ? AND observed + 0 >= ? AND total_bytes > ? ORDER BY id LIMIT 1",
                        row -> row.getLong(1),
                        limit,
                        oldest.toEpochMilli(),
                        head.totalBytes() - maxBytes)
                .stream()
                .findFirst()
                .orElse(limit);
        if (upTo <= head.prunedId()) {
            return false;
        }
        String objects = " FROM watchkeeper_journal WHERE id <= ? AND " + OF_OBJECTS;
        Sql.update(
                sql,
                "UPDATE watchkeeper_journal_head SET pruned_id = ?, pruned_time = (SELECT observed FROM watchkeeper_journal WHERE id = ?)",
                upTo,
                upTo);
        Sql.update(sql, "DELETE FROM watchkeeper_baseline WHERE uid IN (SELECT uid" + objects + ")", upTo);
        Sql.update(
                sql,
                "INSERT INTO watchkeeper_baseline SELECT " + COLUMNS
                        + " FROM watchkeeper_journal WHERE type <> 'DELETED' AND id IN (SELECT max(id)" + objects
                        + " GROUP BY uid)",
                upTo);
        // Nothing from before a reset is followed any more, unless it has been recorded again.
        Sql.update(
                sql,
                "DELETE FROM watchkeeper_baseline WHERE id < (SELECT max(id) FROM watchkeeper_journal WHERE id <= ? AND type = 'GAP' AND kind = '')",
                upTo);
        JournalIndex.prune(sql, upTo);
        Sql.update(sql, "DELETE FROM watchkeeper_set_aside WHERE id <= ?", upTo);
        return Sql.update(sql, "DELETE FROM watchkeeper_journal WHERE id <= ?", upTo) > 0;
    }
}
