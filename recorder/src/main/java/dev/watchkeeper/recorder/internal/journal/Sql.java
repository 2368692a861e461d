package dev.watchkeeper.recorder.internal.journal;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Statements with parameters. */
public final class Sql {
    public interface Row<R> {
        R read(ResultSet row) throws SQLException;
    }

    private Sql() {}

    public static int update(Connection sql, String text, Object... parameters) throws SQLException {
        try (PreparedStatement statement = sql.prepareStatement(text)) {
            return bind(statement, parameters).executeUpdate();
        }
    }

    public static void batch(Connection sql, String text, Collection<Object[]> rows) throws SQLException {
        try (PreparedStatement statement = sql.prepareStatement(text)) {
            for (Object[] row : rows) {
                bind(statement, row).addBatch();
            }
            statement.executeBatch();
        }
    }

    public static <R> List<R> query(Connection sql, String text, Row<R> reader, Object... parameters)
            throws SQLException {
        List<R> found = new ArrayList<>();
        each(sql, text, row -> found.add(reader.read(row)), parameters);
        return found;
    }

    /** Returns the number of rows. */
    public static long each(Connection sql, String text, Row<?> reader, Object... parameters) throws SQLException {
        try (PreparedStatement statement = sql.prepareStatement(text);
                ResultSet rows = bind(statement, parameters).executeQuery()) {
            long count = 0;
            for (; rows.next(); count++) {
                reader.read(rows);
            }
            return count;
        }
    }

    static PreparedStatement bind(PreparedStatement statement, Object... parameters) throws SQLException {
        for (int i = 0; i < parameters.length; i++) {
            // PostgreSQL's text cannot hold a NUL, and an Event's author can put one anywhere.
            statement.setObject(
                    i + 1, parameters[i] instanceof String text ? text.replace('\0', '\uFFFD') : parameters[i]);
        }
        return statement;
    }
}
