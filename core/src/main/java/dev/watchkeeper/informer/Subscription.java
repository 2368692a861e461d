package dev.watchkeeper.informer;

import java.time.Duration;

/** One handler's place at an informer. Not for users to implement. */
public interface Subscription extends AutoCloseable {
    /**
     * Waits until the handler has had {@link Change.Synced}, and says whether it has.
     *
     * @throws StateException if the stored state was refused
     */
    boolean awaitSync(Duration timeout) throws InterruptedException;

    /** Stops delivery. A call of the handler that is under way may finish. */
    @Override
    void close();
}
