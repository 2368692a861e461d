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

        /** Whether it is for the size, of which even a sink that takes nothing else may be right. */
        final boolean tooLarge;

        Refusal(String message, boolean tooLarge) {
            super(message);
            this.tooLarge = tooLarge;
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

    @Override
    default void close() throws IOException {}
}
