package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.write.WriteRecord;
import dev.watchkeeper.controller.Trigger;
import java.time.Instant;
import java.util.List;

/**
 * How one reconcile, cleanup or delete callback went.
 *
 * @param waited nanoseconds in the queue; {@code took} and {@code inApi} are nanoseconds too
 * @param error empty on success
 * @param waitsFor empty unless it has ended by waiting
 * @param warnings what the server warned of
 * @param deletions what was destroyed or let go of, and why
 */
public record ReconcileRecord(
        Key key,
        String id,
        Instant started,
        List<Trigger> triggers,
        Outcome outcome,
        String error,
        String waitsFor,
        long waited,
        long took,
        long inApi,
        long writes,
        long skippedWrites,
        List<String> warnings,
        List<WriteRecord> sent,
        List<String> deletions) {
    public enum Outcome {
        SUCCESS,
        AGAIN_AFTER,
        ERROR,
        TERMINAL_ERROR,
        PANIC,
        TIMEOUT
    }
}
