package dev.watchkeeper.cache.internal;

import org.jspecify.annotations.Nullable;

/**
 * What a store keeps beside the metadata.
 *
 * @param base deflated with the dictionary, or a {@link Delta} from it
 * @param length of the base's JSON
 * @param delta from the base; null if the base is this very state
 * @param checksum of what the server sent, or 0 if that is not known
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Stored(
        byte[] base,
        boolean deflated,
        int length,
        Dictionary dictionary,
        byte @Nullable [] delta,
        int checksum,
        Content content) {
    public Stored(Deflated json, int checksum, Content content) {
        this(json.bytes(), true, json.length(), json.dictionary(), null, checksum, content);
    }
}
