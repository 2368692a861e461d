package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Written;

/** One link of the write path. It does its one job, and passes the write on. */
public interface Writer {
    /** Asks for the apply to be decided again, on what the server has now. It never leaves the chain. */
    final class NeedsLiveState extends RuntimeException {
        private static final long serialVersionUID = 1L;

        NeedsLiveState() {
            super("the object keeps changing", null, false, false);
        }
    }

    Written write(Write write);
}
