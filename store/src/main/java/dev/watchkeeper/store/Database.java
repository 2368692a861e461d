package dev.watchkeeper.store;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** What differs between SQLite and PostgreSQL. */
interface Database extends AutoCloseable {
    /** Without credentials. */
    String name();

    boolean isShared();

    Connection connect() throws SQLException;

    String blobType();

    /** First thing in each transaction. */
    default void begin(Connection connection) throws SQLException {}

    /** Keeps others from changing the schema until the transaction ends. */
    default void lockSchema(Connection connection) throws SQLException {}

    /** The schema is in place. */
    default void prepared() throws IOException {}

    /** Marks a checkpoint as in use for as long as the connection lives; false if another process has. */
    default boolean claim(Connection connection, String checkpoint) throws SQLException {
        return true;
    }

    default void release(Connection connection, String checkpoint) throws SQLException {}

    /** Why retrying cannot help, or null if it may. */
    @Nullable
    String hopeless(SQLException failure);

    @Override
    default void close() {}
}
