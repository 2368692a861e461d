package dev.watchkeeper.informer;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Departed;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Instant;

/**
 * What a handler is told. Changes to one key arrive in order. Identity is the UID: a name that comes back with another
 * UID is a {@link Deleted}, then an {@link Added}.
 *
 * <p>A change is <em>inferred</em> if it was found by comparing a new list with what was known, and <em>coalesced</em>
 * if it stands for several because the handler had fallen behind.
 */
public sealed interface Change<T extends HasMetadata> {
    /** A change about one object, as opposed to one about the stream. */
    sealed interface OfObject<T extends HasMetadata> extends Change<T> {
        Snapshot<T> object();
    }

    /** An object is new to this handler. It is {@code initial} if it was there before the handler was. */
    record Added<T extends HasMetadata>(Snapshot<T> object, boolean initial, boolean inferred, boolean coalesced)
            implements OfObject<T> {}

    /** An object really changed; {@code previous} is the state that this handler saw last. */
    record Updated<T extends HasMetadata>(Snapshot<T> previous, Snapshot<T> object, boolean inferred, boolean coalesced)
            implements OfObject<T> {}

    /** An object left the cache; {@code object} is its last known state. Look at the cause before cleaning up. */
    record Deleted<T extends HasMetadata>(Snapshot<T> object, Cause cause, boolean inferred, boolean coalesced)
            implements OfObject<T> {
        /**
         * Why the object left. The server reports leaving a selector just as it does deletion, so under a selector the
         * first call asks it, on the calling thread. The answer is as of that call.
         */
        @Override
        public Cause cause() {
            return cause == Cause.UNKNOWN && object instanceof Departed<T> departed
                    ? departed.stillExists()
                            .map(exists -> exists ? Cause.LEFT_SCOPE : Cause.DELETED)
                            .orElse(Cause.UNKNOWN)
                    : cause;
        }

        @Override
        public String toString() {
            return "Deleted[object=" + object + ", cause=" + cause() + ", inferred=" + inferred + ", coalesced="
                    + coalesced + "]";
        }
    }

    /** Nothing changed: the cache is replayed, to give a handler that failed silently another go. */
    record Resynced<T extends HasMetadata>(Snapshot<T> object) implements OfObject<T> {}

    /** The handler has now had the whole first state, and it was proven current. Sent once. */
    record Synced<T extends HasMetadata>(int objects) implements Change<T> {}

    /**
     * Changes between two times may have been missed. Those that left a trace follow.
     *
     * @param namespace empty if the gap is not confined to one
     */
    record Gap<T extends HasMetadata>(String namespace, String reason, Instant from, Instant to) implements Change<T> {}

    /** Why an object left the cache. */
    enum Cause {
        /** It no longer exists. */
        DELETED,
        /** It was not deleted: it stopped matching a selector, or its namespace is no longer watched. */
        LEFT_SCOPE,
        /** One of the two; the server could not be asked which. */
        UNKNOWN
    }
}
