package dev.watchkeeper.recorder.internal;

import java.io.IOException;
import java.util.List;

/** Somewhere that records go. Used by one thread. */
interface Sink extends AutoCloseable {
    /** The sink will never take some record of this batch, however often it is sent. */
    final class Refusal extends Exception {
        private static final long serialVersionUID = 1L;

        Refusal(String message) {
            super(message);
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
