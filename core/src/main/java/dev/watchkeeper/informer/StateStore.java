package dev.watchkeeper.informer;

import java.io.IOException;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Where informers remember what they have seen: named sets of opaque entries, each changed atomically. The
 * {@code watchkeeper-store} module has SQLite and PostgreSQL, and the code that fills any store, so an implementation
 * of your own needs that module too.
 *
 * <p>An {@link IOException} means "try again"; a {@link StateException} is final. Implementations are thread-safe.
 */
public interface StateStore {
    /**
     * Opens a checkpoint for one writer, creating it if need be.
     *
     * @param name {@code subscriber/NAME} for a durable subscriber; other prefixes are the runtime's own
     * @param takeOver true if the caller has won an election, so that an earlier writer is to be fenced out; otherwise
     *     a writer that is still alive is a reason to refuse
     */
    Checkpoint open(String name, boolean takeOver) throws IOException;

    /** False if no checkpoint of this name was ever opened, which spares opening it only to find it empty. */
    default boolean mayHave(String name) throws IOException {
        return true;
    }

    /** Whether processes on several machines see the same state. */
    default boolean isShared() {
        return false;
    }

    /** Whether the user has agreed to have Secrets' values stored. */
    default boolean keepsSecrets() {
        return false;
    }

    /** One writer's entries. Its methods are called by one thread at a time. */
    interface Checkpoint extends AutoCloseable {
        void load(BiConsumer<String, byte[]> entries) throws IOException;

        /**
         * Stores all the entries durably, or none; a null value removes its key. After an {@link IOException} the same
         * call is repeated.
         *
         * @param changes how many more {@link Change}s the subscriber has handled since the last commit. A handler that
         *     queues its output can have exactly that much written in the same transaction.
         */
        void commit(Map<String, byte @Nullable []> entries, int changes) throws IOException;

        /**
         * Whether the handler's output takes effect only through {@link #commit}. If not, each object is stored before
         * the handler first sees it, so that its delete is reported even if the add was never acknowledged.
         */
        default boolean carriesOutput() {
            return false;
        }

        @Override
        void close();
    }
}
