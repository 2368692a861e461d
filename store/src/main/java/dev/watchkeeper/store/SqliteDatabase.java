package dev.watchkeeper.store;

import dev.watchkeeper.informer.StateException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/** One directory: {@code state.db}, a second database that is only ever locked, and the name of who locked it. */
final class SqliteDatabase implements Database {
    private final Path file;
    private final @Nullable Connection lock;

    private SqliteDatabase(Path directory, @Nullable Connection lock) {
        this.file = directory.resolve("state.db");
        this.lock = lock;
    }

    static SqliteDatabase forReading(Path directory) {
        var database = new SqliteDatabase(directory, null);
        if (!Files.isRegularFile(database.file)) {
            throw new StateException("there is no state in " + directory, null);
        }
        return database;
    }

    static SqliteDatabase forWriting(Path directory) {
        Path file = directory.resolve("state.db");
        try {
            Files.createDirectories(directory, privately(directory, "rwx------"));
            if (Files.exists(file) && Files.size(file) == 0 && Files.exists(directory.resolve("owner"))) {
                throw new StateException(file + " is damaged (it is empty), and is left as it is", null);
            }
            if (!Files.exists(file)) {
                Files.deleteIfExists(directory.resolve("owner"));
            }
            // SQLite gives its side files the permissions of the database.
            createPrivately(file);
            createPrivately(directory.resolve("lock"));
            return new SqliteDatabase(directory, lock(directory));
        } catch (IOException e) {
            throw new StateException(
                    "cannot keep state in " + directory + ": "
                            + (e instanceof FileAlreadyExistsException ? "it is not a directory" : e.toString()),
                    e);
        }
    }

    /** By SQLite, because a JVM's own file lock is dropped when any other channel to that file closes. */
    private static Connection lock(Path directory) throws IOException {
        var config = new SQLiteConfig();
        config.setBusyTimeout(1000);
        config.setJournalMode(SQLiteConfig.JournalMode.OFF);
        config.setTransactionMode(SQLiteConfig.TransactionMode.EXCLUSIVE);
        try {
            Connection connection = config.createConnection(url(directory.resolve("lock")));
            try {
                connection.setAutoCommit(false);
            } catch (SQLException e) {
                connection.close();
                throw e;
            }
            return connection;
        } catch (SQLException e) {
            if (!is(e, SQLiteErrorCode.SQLITE_BUSY)) {
                throw new IOException(e.getMessage(), e);
            }
            Path owner = directory.resolve("owner");
            throw new StateException(
                    "the state in " + directory + " is in use by "
                            + (Files.exists(owner) ? Files.readString(owner) : "another process"),
                    e);
        }
    }

    private static void createPrivately(Path file) throws IOException {
        try {
            Files.createFile(file, privately(file, "rw-------"));
        } catch (FileAlreadyExistsException expected) {
            // From an earlier run.
        }
    }

    private static FileAttribute<?>[] privately(Path path, String permissions) {
        return path.getFileSystem().supportedFileAttributeViews().contains("posix")
                ? new FileAttribute<?>[] {
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
                }
                : new FileAttribute<?>[0];
    }

    private static String url(Path file) {
        return "jdbc:sqlite:" + file.toAbsolutePath().toUri();
    }

    private static boolean is(SQLException failure, SQLiteErrorCode code) {
        return (failure.getErrorCode() & 0xff) == code.code;
    }

    @Override
    public String name() {
        return file.toString();
    }

    @Override
    public boolean isShared() {
        return false;
    }

    @Override
    public String blobType() {
        return "BLOB";
    }

    @Override
    public Connection connect() throws SQLException {
        var config = new SQLiteConfig();
        config.setBusyTimeout(10_000);
        config.setReadOnly(lock == null);
        config.setGetGeneratedKeys(false);
        Connection connection = config.createConnection(url(file));
        try (Statement statement = connection.createStatement()) {
            // The file shrinks with its contents; readers do not block the writer; a commit survives a power cut.
            for (String pragma : lock == null
                    ? List.<String>of()
                    : List.of(
                            "auto_vacuum=FULL",
                            "journal_mode=WAL",
                            "synchronous=FULL",
                            "journal_size_limit=16777216",
                            "cache_size=-16384")) {
                statement.execute("PRAGMA " + pragma);
            }
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
        return connection;
    }

    @Override
    public void prepared() throws IOException {
        Path owner = file.resolveSibling("owner");
        createPrivately(owner);
        Files.writeString(owner, SqlStore.thisProcess());
    }

    @Override
    public @Nullable String hopeless(SQLException failure) {
        return is(failure, SQLiteErrorCode.SQLITE_CORRUPT) || is(failure, SQLiteErrorCode.SQLITE_NOTADB)
                ? file + " is damaged, and is left as it is; restore it from a backup, or move it away to start afresh"
                : null;
    }

    @Override
    public void close() {
        try {
            if (lock != null) {
                lock.close();
            }
        } catch (SQLException e) {
            throw new IllegalStateException("cannot unlock " + file, e);
        }
    }
}
