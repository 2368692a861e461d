package dev.watchkeeper.store;

import dev.watchkeeper.informer.StateException;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One writer's hold on a checkpoint. Opening raises the checkpoint's epoch, and every commit checks it, which fences
 * out earlier writers. Commits are numbered, so one that is repeated after a lost answer is not applied twice.
 */
final class OpenCheckpoint implements SqlStore.SqlCheckpoint {
    private record Row(long epoch, long commits, String writer) {}

    private final SqlStore store;
    private final Database database;
    private final String name;
    private final Runnable onClose;
    private final AtomicBoolean closed = new AtomicBoolean();
    private @Nullable Connection claimedOn;
    private long epoch;
    private long commits;

    private OpenCheckpoint(SqlStore store, Database database, String name, Runnable onClose) {
        this.store = store;
        this.database = database;
        this.name = name;
        this.onClose = onClose;
    }

    static OpenCheckpoint open(SqlStore store, Database database, String name, boolean takeOver, Runnable onClose)
            throws IOException {
        var checkpoint = new OpenCheckpoint(store, database, name, onClose);
        checkpoint.epoch = store.transaction(sql -> {
            if (!checkpoint.claim(sql) && !takeOver) {
                throw new StateException(
                        "the stored state '" + name + "' is in use by "
                                + checkpoint.row(sql).writer(),
                        null);
            }
            SqlStore.update(
                    sql,
                    "INSERT INTO watchkeeper_checkpoints VALUES (?, 1, 0, ?) ON CONFLICT (name) DO UPDATE SET epoch = watchkeeper_checkpoints.epoch + 1, commits = 0, writer = excluded.writer",
                    name,
                    SqlStore.thisProcess());
            return checkpoint.row(sql).epoch();
        });
        return checkpoint;
    }

    private boolean claim(Connection sql) throws SQLException {
        if (!sql.equals(claimedOn) && database.claim(sql, name)) {
            claimedOn = sql;
        }
        return sql.equals(claimedOn);
    }

    private Row row(Connection sql) throws SQLException {
        try (PreparedStatement query = SqlStore.prepare(
                        sql, "SELECT epoch, commits, writer FROM watchkeeper_checkpoints WHERE name = ?", name);
                ResultSet row = query.executeQuery()) {
            return row.next()
                    ? new Row(row.getLong(1), row.getLong(2), row.getString(3))
                    : new Row(0, 0, "another process");
        }
    }

    @Override
    public void load(BiConsumer<String, byte[]> entries) throws IOException {
        store.transaction(sql -> {
            try (PreparedStatement query =
                    SqlStore.prepare(sql, "SELECT name, content FROM watchkeeper_entries WHERE checkpoint = ?", name)) {
                query.setFetchSize(2000);
                try (ResultSet rows = query.executeQuery()) {
                    while (rows.next()) {
                        entries.accept(rows.getString(1), rows.getBytes(2));
                    }
                }
            }
            return true;
        });
    }

    @Override
    public void commit(Map<String, byte @Nullable []> entries, int changes) throws IOException {
        commit(entries, sql -> true);
    }

    @Override
    public void commit(Map<String, byte @Nullable []> entries, SqlStore.Work<?> alongside) throws IOException {
        store.transaction(sql -> {
            if (SqlStore.update(
                            sql,
                            "UPDATE watchkeeper_checkpoints SET commits = commits + 1 WHERE name = ? AND epoch = ? AND commits = ?",
                            name,
                            epoch,
                            commits)
                    == 0) {
                Row row = row(sql);
                if (row.epoch() == epoch && row.commits() == commits + 1) {
                    return false;
                }
                throw new StateException(
                        "the stored state '" + name + "' has been "
                                + (row.epoch() > epoch
                                        ? "taken over by " + row.writer()
                                        : "rolled back under this process; restart it"),
                        null);
            }
            claim(sql);
            write(sql, entries);
            alongside.run(sql);
            return true;
        });
        commits++;
    }

    private void write(Connection sql, Map<String, byte @Nullable []> entries) throws SQLException {
        try (PreparedStatement put = sql.prepareStatement(
                        "INSERT INTO watchkeeper_entries VALUES (?, ?, ?) ON CONFLICT (checkpoint, name) DO UPDATE SET content = excluded.content");
                PreparedStatement remove =
                        sql.prepareStatement("DELETE FROM watchkeeper_entries WHERE checkpoint = ? AND name = ?")) {
            for (Map.Entry<String, byte @Nullable []> entry : entries.entrySet()) {
                PreparedStatement statement = entry.getValue() == null ? remove : put;
                statement.setString(1, name);
                statement.setString(2, entry.getKey());
                if (entry.getValue() != null) {
                    statement.setBytes(3, entry.getValue());
                }
                statement.addBatch();
            }
            put.executeBatch();
            remove.executeBatch();
        }
    }

    @Override
    public void close() {
        if (!closed.compareAndSet(false, true)) {
            return;
        }
        try {
            store.transaction(sql -> {
                if (sql.equals(claimedOn)) {
                    database.release(sql, name);
                }
                return true;
            });
        } catch (IOException | StateException lost) {
            // The claim went with the connection.
        } finally {
            onClose.run();
        }
    }
}
