package dev.watchkeeper.recorder.internal.journal;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Optional;

/**
 * An unbroken time in which one kind was followed. An empty namespace stands for all.
 *
 * @param until the last moment at which its watch was proven to work
 */
public record Span(String apiVersion, String kind, String namespace, String selector, Instant since, Instant until) {
    /** What the scope of a namespace is to a cluster-scoped object is not known here, so any counts. */
    public boolean takesIn(String other) {
        return namespace.isEmpty() || other.isEmpty() || namespace.equals(other);
    }

    /** Also notes that its recorder was running at {@code now}, and knew of no trouble. */
    public void save(Connection sql, Instant now) throws SQLException {
        Sql.update(
                sql,
                "INSERT INTO watchkeeper_coverage VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (term) DO UPDATE SET until = excluded.until",
                apiVersion + " " + kind + " " + since,
                apiVersion,
                kind,
                namespace,
                selector,
                since.toEpochMilli(),
                until.toEpochMilli());
        Sql.update(
                sql,
                "INSERT INTO watchkeeper_heartbeats VALUES (?, ?) ON CONFLICT (kind) DO UPDATE SET at = excluded.at",
                kind,
                now.toEpochMilli());
    }

    /** Up to when a kind has been followed; empty if it never was. */
    public static Optional<Instant> lastEnd(Connection sql, String kind) throws SQLException {
        return Sql.query(
                        sql,
                        "SELECT until FROM watchkeeper_coverage WHERE kind = ? ORDER BY until DESC LIMIT 1",
                        row -> Instant.ofEpochMilli(row.getLong(1)),
                        kind)
                .stream()
                .findFirst();
    }
}
