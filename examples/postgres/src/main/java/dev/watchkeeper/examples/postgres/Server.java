package dev.watchkeeper.examples.postgres;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Sweep;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** The SQL. A role's comment names its owner. */
record Server(String url) {
    void put(String name, Key owner, String password, int connections) throws SQLException {
        run(
                "SELECT format('CREATE ROLE %1$I; COMMENT ON ROLE %1$I IS %2$L', ?, ?) WHERE to_regrole(quote_ident(?)) IS NULL",
                name, owner.toString(), name);
        run(
                "SELECT format('ALTER ROLE %I LOGIN PASSWORD %L CONNECTION LIMIT %s', ?, ?, ?)",
                name, password, connections);
        run(
                "SELECT format('CREATE DATABASE %1$I OWNER %1$I', ?) WHERE ? NOT IN (SELECT datname FROM pg_database)",
                name, name);
    }

    void drop(String name) throws SQLException {
        run(
                "SELECT format(unnest(ARRAY['DROP DATABASE IF EXISTS %I WITH (FORCE)', 'DROP ROLE IF EXISTS %I']), ?)",
                name);
    }

    List<String> read(String name) throws SQLException {
        return query(
                "SELECT concat(rolconnlimit, rolcanlogin, datname) FROM pg_roles r LEFT JOIN pg_database ON datdba = r.oid WHERE rolname = ?",
                name);
    }

    List<Sweep.Entry> entries() throws SQLException {
        return query("SELECT rolname || '/' || shobj_description(oid, 'pg_authid') FROM pg_roles").stream()
                .filter(row -> row.matches("db_[-0-9a-f]{36}/[^/]+/[^/]+"))
                .map(row -> row.split("/", 3))
                .map(row -> new Sweep.Entry(row[0], new Key(row[1], row[2]), row[0].substring(3)))
                .toList();
    }

    /** DDL takes no parameters, so the server quotes them into it. */
    private void run(String select, Object... values) throws SQLException {
        for (String ddl : query(select, values)) {
            try (var connection = DriverManager.getConnection(url);
                    var statement = connection.createStatement()) {
                statement.execute(ddl);
            }
        }
    }

    List<String> query(String sql, Object... values) throws SQLException {
        try (var connection = DriverManager.getConnection(url);
                var statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setObject(i + 1, values[i]);
            }
            List<String> rows = new ArrayList<>();
            for (var result = statement.executeQuery(); result.next(); ) {
                rows.add(String.valueOf(result.getString(1)));
            }
            return rows;
        }
    }
}
