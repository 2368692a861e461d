package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Somewhere that records go. Used by one thread. */
interface Sink extends AutoCloseable {
    /** The sink has refused some record of this batch. Only its taking others shows that the record is to blame. */
    final class Refusal extends Exception {
        private static final long serialVersionUID = 1L;

        final Ground ground;

        Refusal(String message, Ground ground) {
            super(message);
            this.ground = ground;
        }
    }

    /** What a refusal says. */
    enum Ground {
        /** The sink may as well be broken. */
        UNKNOWN,
        /** A large record is to blame, even if the sink takes nothing else. */
        TOO_LARGE,
        /** The sink works, and will never take the record as it is. */
        OF_RECORD
    }

    /** The sink has kept a part of the batch without saying which, so none of it may be sent again. */
    final class PartlyTaken extends IOException {
        private static final long serialVersionUID = 1L;

        final long rejected;

        PartlyTaken(String message, long rejected) {
            super(message);
            this.rejected = rejected;
        }
    }

    /** The sink has asked for a pause. */
    final class Busy extends IOException {
        private static final long serialVersionUID = 1L;

        final Duration pause;

        Busy(String message, Duration pause) {
            super(message);
            this.pause = pause;
        }
    }

    /**
     * Returns once the sink has the records for good. After any other exception than a refusal, the sink is closed and
     * reopened.
     */
    void send(List<Entry> batch) throws IOException, InterruptedException, Refusal;

    /** Whether a record may go in the batch that another has begun. */
    default boolean goesWith(Entry first, Entry next) {
        return true;
    }

    @Override
    default void close() throws IOException {}
}
