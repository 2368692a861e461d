package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.CacheView;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.ApiException;
import java.time.Duration;
import java.util.function.Predicate;

/**
 * Finds the state on which an apply is to be decided. The writers after it decide, and the server holds the apply to
 * that state. If the state was stale, the apply is decided again on a live read. So no decision rests on a stale cache.
 */
public record PreconditionWriter(CacheView caches, LiveReader reader, Predicate<Write> guarded, Writer next)
        implements Writer {
    private static final int ATTEMPTS = 8;

    @Override
    public Written write(Write write) {
        // The status endpoint ignores a UID, so a patch there needs a version as well.
        boolean statusPatch = write.verb() == Write.Verb.PATCH
                && write.isStatus()
                && !write.uid().isEmpty();
        if (!(write.verb() == Write.Verb.APPLY || statusPatch) || !guarded.test(write)) {
            return next.write(write);
        }
        Observed state = caches.trusted(write.target(), write::labels);
        for (int attempt = 1; ; attempt++) {
            if (state == null || !fits(state, write)) {
                state = reader.readBefore(write);
            }
            if (!fits(state, write)) {
                throw gone(write, state);
            }
            try {
                return next.write(write.basedOn(state));
            } catch (NeedsLiveState e) {
                if (attempt == ATTEMPTS) {
                    throw new ApiException(409, "Conflict", write.target() + " keeps changing", Duration.ZERO);
                }
            } catch (ApiException e) {
                boolean stale = e.code() == 409
                        && e.reason().equals("Conflict")
                        && write.version().isEmpty();
                if (!stale || attempt == ATTEMPTS) {
                    throw e;
                }
            }
            state = null;
        }
    }

    private static boolean fits(Observed state, Write write) {
        return write.uid().isEmpty() ? !write.isStatus() || state.exists() : state.hasUid(write.uid());
    }

    private static ApiException gone(Write write, Observed state) {
        return state.exists()
                ? new ApiException(
                        409,
                        "Conflict",
                        write.target() + " has been replaced by another of the same name",
                        Duration.ZERO)
                : new ApiException(
                        write.isStatus() ? 404 : 409,
                        write.isStatus() ? "NotFound" : "Conflict",
                        write.target() + " has been deleted",
                        Duration.ZERO);
    }
}
