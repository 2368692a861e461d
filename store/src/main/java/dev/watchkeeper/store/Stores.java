package dev.watchkeeper.store;

import dev.watchkeeper.informer.StateException;
import java.nio.file.Path;
import javax.sql.DataSource;

/** Opens stores. Each is closed by whoever opened it, after the managers and informers that use it. */
public final class Stores {
    private Stores() {}

    /**
     * A store in a directory, which is made if need be and is private to the user.
     *
     * @throws StateException if another process has it open, or it is damaged or from a newer release
     */
    public static SqlStore sqlite(Path directory) {
        return new SqlStore(SqliteDatabase.forWriting(directory), true);
    }

    /**
     * A store in the data source's current schema. It keeps one connection, and finds out about the database on first
     * use.
     */
    public static SqlStore postgres(DataSource source) {
        return new SqlStore(new PostgresDatabase(source), true);
    }

    /** A store at a location as people type it: a directory, or a {@code jdbc:postgresql://} URL. */
    public static SqlStore open(String location) {
        return isUrl(location) ? postgres(PostgresDatabase.source(location)) : sqlite(Path.of(location));
    }

    /** An existing store, for {@link SqlStore#transaction reading} beside the process that writes it. */
    public static SqlStore openForReading(String location) {
        return new SqlStore(
                isUrl(location)
                        ? new PostgresDatabase(PostgresDatabase.source(location))
                        : SqliteDatabase.forReading(Path.of(location)),
                false);
    }

    private static boolean isUrl(String location) {
        return location.regionMatches(true, 0, "jdbc:", 0, 5) || location.contains("://");
    }
}
