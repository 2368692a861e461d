package dev.watchkeeper.client.internal.state;

import dev.watchkeeper.cache.internal.Metadata;

/**
 * How a write ended.
 *
 * @param code the HTTP status; 0 if the write was skipped, and 404 for a delete that found nothing
 * @param observed the resulting object; after a skipped apply, the state on which that was decided
 * @param gone whether the object no longer exists
 */
public record Written(int code, Observed observed, boolean gone) {
    public Metadata metadata() {
        return observed.metadata();
    }

    public byte[] json() {
        return observed.json();
    }
}
