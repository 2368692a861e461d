package dev.watchkeeper.client.internal;

/** One link of the write path. It does its one job, and passes the write on. */
interface Writer {
    /** Asks for the apply to be decided again, on what the server has now. It never leaves the chain. */
    final class NeedsLiveState extends RuntimeException {
        private static final long serialVersionUID = 1L;

        NeedsLiveState() {
            super("the object keeps changing", null, false, false);
        }
    }

    Written write(Write write);
}
