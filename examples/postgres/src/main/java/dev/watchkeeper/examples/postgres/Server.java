package dev.watchkeeper.examples.postgres;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.TerminalException;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** The SQL. A role's comment names the object that last wrote it, as {@code NAMESPACE/NAME/UID}. */
record Server(String url) {
    void put(Sweep.Entry entry, String password, int connections) throws SQLException {
        String name = entry.id();
        String comment = entry.owner() + "/" + entry.ownerUid();
        run(
                "SELECT format('CREATE ROLE %1$I; COMMENT ON ROLE %1$I IS %2$L', ?, ?) WHERE to_regrole(quote_ident(?)) IS NULL",
                name, comment, name);
        // Whoever can edit an object can give it another's stable UID.
        if (entries(name).stream().noneMatch(found -> found.owner().equals(entry.owner()))) {
            throw new TerminalException("the database " + name + " belongs to another object");
        }
        run("SELECT format('COMMENT ON ROLE %I IS %L', ?, ?)", name, comment);
        run(
                "SELECT format('ALTER ROLE %I LOGIN PASSWORD %L CONNECTION LIMIT %s', ?, ?, ?)",
                name, password, connections);
        run(
                "SELECT format('CREATE DATABASE %1$I OWNER %1$I', ?) WHERE ? NOT IN (SELECT datname FROM pg_database)",
                name, name);
    }

    /** A database that a restored object has claimed in another cluster stays. */
    void drop(Sweep.Entry entry) throws SQLException {
        if (entries(entry.id()).contains(entry)) {
            run(
                    "SELECT format(unnest(ARRAY['DROP DATABASE IF EXISTS %I WITH (FORCE)', 'DROP ROLE IF EXISTS %I']), ?)",
                    entry.id());
        }
    }

    List<String> read(String name) throws SQLException {
        return query(
                "SELECT concat(rolconnlimit, rolcanlogin, datname) FROM pg_roles r LEFT JOIN pg_database ON datdba = r.oid WHERE rolname = ?",
                name);
    }

    List<Sweep.Entry> entries() throws SQLException {
        return entries("db_%");
    }

    /** A comment without a UID is that of the object whose UID is in the name. */
    private List<Sweep.Entry> entries(String like) throws SQLException {
        return query(
                        "SELECT rolname || '/' || shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname LIKE ?",
                        like)
                .stream()
                .filter(row -> row.matches("db_[-0-9a-f]{36}(/[^/]+){2,3}"))
                .map(row -> row.split("/", -1))
                .map(row ->
                        new Sweep.Entry(row[0], new Key(row[1], row[2]), row.length > 3 ? row[3] : row[0].substring(3)))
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
