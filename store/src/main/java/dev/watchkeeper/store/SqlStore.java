package dev.watchkeeper.store;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A {@link StateStore} in a SQL database, which can also carry the application's own tables. Made by {@link Stores}.
 * Thread-safe: transactions take turns on one connection.
 */
public final class SqlStore implements StateStore, AutoCloseable {
    static final int FORMAT = 1;

    /** Statements in a transaction; they neither commit nor close the connection. */
    @FunctionalInterface
    public interface Work<R> {
        R run(Connection connection) throws SQLException;
    }

    /** A checkpoint whose commits can carry more. */
    public interface SqlCheckpoint extends Checkpoint {
        /**
         * Commits the entries and {@code alongside} together, exactly once however often the call is repeated after an
         * {@link IOException}, and not at all if another writer has taken over.
         */
        void commit(Map<String, byte @Nullable []> entries, Work<?> alongside) throws IOException;
    }

    private final Database database;
    private final boolean writable;
    private final ReentrantLock turn = new ReentrantLock(true);
    private final Set<String> openNames = ConcurrentHashMap.newKeySet();
    private @Nullable Connection connection;
    private boolean prepared;
    private boolean closed;
    private volatile boolean keepsSecrets;

    SqlStore(Database database, boolean writable) {
        this.database = database;
        this.writable = writable;
        try {
            if (!database.isShared()) {
                transaction(unused -> true);
            }
        } catch (IOException | RuntimeException e) {
            close();
            throw e instanceof StateException refusal ? refusal : new StateException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Agrees to have Secrets' values stored, unencrypted. Call it before the store is used. */
    public SqlStore keepingSecrets() {
        keepsSecrets = true;
        return this;
    }

    @Override
    public boolean keepsSecrets() {
        return keepsSecrets;
    }

    @Override
    public boolean isShared() {
        return database.isShared();
    }

    @Override
    public SqlCheckpoint open(String name, boolean takeOver) throws IOException {
        if (!openNames.add(name)) {
            // Usually by a predecessor that is about to let go.
            throw new IOException("the stored state '" + name + "' is already open in this process");
        }
        try {
            return OpenCheckpoint.open(this, database, name, takeOver, () -> openNames.remove(name));
        } catch (IOException | RuntimeException e) {
            openNames.remove(name);
            throw e;
        }
    }

    @Override
    public boolean mayHave(String name) throws IOException {
        return transaction(sql -> {
            try (PreparedStatement query = prepare(sql, "SELECT 1 FROM watchkeeper_checkpoints WHERE name = ?", name);
                    ResultSet row = query.executeQuery()) {
                return row.next();
            }
        });
    }

    /**
     * Empties the checkpoints whose names start with a prefix, or all for an empty one. Their subscribers start afresh,
     * with adds and no deletes.
     *
     * @throws StateException if one is in use
     */
    public void reset(String prefix) throws IOException {
        List<String> names = transaction(sql -> {
            List<String> found = new ArrayList<>();
            try (PreparedStatement query = prepare(sql, "SELECT name FROM watchkeeper_checkpoints");
                    ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    found.add(rows.getString(1));
                }
            }
            return found;
        });
        for (String name :
                names.stream().filter(each -> each.startsWith(prefix)).toList()) {
            try (SqlCheckpoint checkpoint = open(name, false)) {
                checkpoint.commit(
                        Map.of(), sql -> update(sql, "DELETE FROM watchkeeper_entries WHERE checkpoint = ?", name));
            }
        }
    }

    /** Runs statements in one transaction. After an {@link IOException} it may or may not have committed. */
    public <R> R transaction(Work<R> work) throws IOException {
        turn.lock();
        try {
            if (closed) {
                throw new IOException("the store is closed");
            }
            if (connection == null) {
                connection = database.connect();
            }
            if (!prepared) {
                run(connection, this::prepareSchema);
                if (writable) {
                    database.prepared();
                }
                prepared = true;
            }
            return run(connection, work);
        } catch (SQLException e) {
            String hopeless = database.hopeless(e);
            if (hopeless != null) {
                throw new StateException(hopeless, e);
            }
            // A batch's own message quotes the statement with its values.
            throw new IOException(database.name() + ": "
                    + requireNonNullElse(e.getNextException(), e).getMessage());
        } finally {
            turn.unlock();
        }
    }

    private <R> R run(Connection sql, Work<R> work) throws SQLException {
        boolean committed = false;
        try {
            sql.setAutoCommit(false);
            database.begin(sql);
            R result = work.run(sql);
            sql.commit();
            committed = true;
            sql.setAutoCommit(true);
            return result;
        } finally {
            if (!committed) {
                abandon(sql);
            }
        }
    }

    private void abandon(Connection sql) {
        try {
            try {
                sql.rollback();
            } finally {
                sql.setAutoCommit(true);
            }
        } catch (SQLException e) {
            // SQLite has rolled back by itself after a full disk; anything else is a lost connection.
            if (database.isShared()) {
                disconnect();
            }
        }
    }

    private boolean prepareSchema(Connection sql) throws SQLException {
        if (writable) {
            database.lockSchema(sql);
            update(sql, "CREATE TABLE IF NOT EXISTS watchkeeper_format (version INTEGER NOT NULL)");
        }
        try (PreparedStatement query = prepare(sql, "SELECT version FROM watchkeeper_format");
                ResultSet row = query.executeQuery()) {
            if (row.next()) {
                if (row.getInt(1) > FORMAT) {
                    throw new StateException(
                            "the state in " + database.name() + " has format " + row.getInt(1)
                                    + ", from a newer release; this one reads up to " + FORMAT,
                            null);
                }
                return false;
            }
        }
        update(
                sql,
                "CREATE TABLE watchkeeper_checkpoints (name TEXT PRIMARY KEY, epoch BIGINT NOT NULL, commits BIGINT NOT NULL, writer TEXT NOT NULL)");
        update(
                sql,
                "CREATE TABLE watchkeeper_entries (checkpoint TEXT NOT NULL, name TEXT NOT NULL, content "
                        + database.blobType() + " NOT NULL, PRIMARY KEY (checkpoint, name))");
        update(sql, "INSERT INTO watchkeeper_format VALUES (?)", FORMAT);
        return true;
    }

    static PreparedStatement prepare(Connection connection, String sql, Object... parameters) throws SQLException {
        PreparedStatement statement = connection.prepareStatement(sql);
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
        return statement;
    }

    static int update(Connection connection, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = prepare(connection, sql, parameters)) {
            return statement.executeUpdate();
        }
    }

    static String thisProcess() {
        return "process " + ManagementFactory.getRuntimeMXBean().getName();
    }

    private void disconnect() {
        try {
            if (connection != null) {
                connection.close();
            }
        } catch (SQLException alreadyLost) {
            // It is being replaced either way.
        } finally {
            connection = null;
        }
    }

    @Override
    public void close() {
        turn.lock();
        try {
            closed = true;
            disconnect();
            database.close();
        } finally {
            turn.unlock();
        }
    }
}
