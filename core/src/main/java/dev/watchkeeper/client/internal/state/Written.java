package dev.watchkeeper.client.internal.state;

import dev.watchkeeper.cache.internal.Metadata;
import java.util.function.Supplier;

/**
 * How a write ended.
 *
 * @param code the HTTP status; 0 if the write was skipped, and 404 for a delete that found nothing
 * @param json the resulting object, which a skipped apply would rather not inflate
 * @param gone whether the object no longer exists
 */
public record Written(int code, Supplier<byte[]> json, Metadata metadata, boolean gone) {
    public Observed observed() {
        return Observed.live(json.get(), metadata);
    }
}
