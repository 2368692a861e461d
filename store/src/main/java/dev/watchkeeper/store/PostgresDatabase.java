package dev.watchkeeper.store;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;

/** The current schema of a PostgreSQL data source. */
final class PostgresDatabase implements Database {
    private static final String LOCK_KEY = "(hashtext(current_schema() || '/watchkeeper'), hashtext(?))";
    /** A wrong password, database or schema, or no right to it. */
    private static final Set<String> MISCONFIGURED = Set.of("28P01", "28000", "3D000", "3F000", "42501");

    private final DataSource source;
    private boolean worked;

    PostgresDatabase(DataSource source) {
        this.source = source;
    }

    /** The driver logs and quotes a URL that it cannot parse, password and all, so it gets none. */
    static DataSource source(String url) {
        if (!url.matches("jdbc:postgresql://(([\\w.-]+|\\[[0-9a-fA-F:]+])(:[1-9]\\d{0,4})?,?)+/[^/?]*(\\?.*)?")
                || Pattern.compile("%(?!\\p{XDigit}{2})").matcher(url).find()) {
            throw new IllegalArgumentException(
                    "the state must be a directory, or a URL like jdbc:postgresql://HOST:PORT/DATABASE?user=NAME");
        }
        var source = new PGSimpleDataSource();
        try {
            source.setUrl(url);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("the PostgreSQL URL has a bad port or parameter");
        }
        if (source.getPassword() == null && System.getenv("PGPASSWORD") != null) {
            source.setPassword(System.getenv("PGPASSWORD"));
        }
        if (source.getLoginTimeout() == 0) {
            source.setLoginTimeout(20);
        }
        source.setReWriteBatchedInserts(true);
        return source;
    }

    @Override
    public String name() {
        return "PostgreSQL";
    }

    @Override
    public boolean isShared() {
        return true;
    }

    @Override
    public String blobType() {
        return "BYTEA";
    }

    @Override
    public Connection connect() throws SQLException {
        Connection connection = source.getConnection();
        connection.setNetworkTimeout(Runnable::run, 30_000);
        return connection;
    }

    /** A leader that freezes in a transaction must not keep its successor waiting on row locks. */
    @Override
    public void begin(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'");
        }
    }

    @Override
    public void lockSchema(Connection connection) throws SQLException {
        call(connection, "pg_advisory_xact_lock", "");
    }

    @Override
    public boolean claim(Connection connection, String checkpoint) throws SQLException {
        return "t".equals(call(connection, "pg_try_advisory_lock", checkpoint));
    }

    @Override
    public void release(Connection connection, String checkpoint) throws SQLException {
        call(connection, "pg_advisory_unlock", checkpoint);
    }

    private static String call(Connection connection, String function, String key) throws SQLException {
        try (PreparedStatement statement = SqlStore.prepare(connection, "SELECT " + function + LOCK_KEY, key);
                ResultSet result = statement.executeQuery()) {
            return result.next() ? String.valueOf(result.getString(1)) : "";
        }
    }

    @Override
    public @Nullable String hopeless(SQLException failure) {
        // Once it has worked, the same errors are more likely a rotation or a restore that is under way.
        return !worked && failure.getSQLState() != null && MISCONFIGURED.contains(failure.getSQLState())
                ? "PostgreSQL refuses: " + failure.getMessage()
                : null;
    }

    @Override
    public void prepared() {
        worked = true;
    }
}
