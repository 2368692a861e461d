package dev.watchkeeper.cache.internal;

import org.jspecify.annotations.Nullable;

/**
 * One state's JSON, compressed against a dictionary alone. Siblings and later states may be deltas from it, and it
 * lives as long as the last of them. A base never refers to another, so reading takes two steps at most.
 */
final class Base {
    private final byte[] compressed;
    private final int length;
    private final Dictionary dictionary;
    private final boolean deflated;

    /** Whether a second object has used it. Only its {@link Compressor} touches this. */
    boolean shared;

    private Base(byte[] compressed, int length, Dictionary dictionary, boolean deflated) {
        this.compressed = compressed;
        this.length = length;
        this.dictionary = dictionary;
        this.deflated = deflated;
    }

    static Base ofDelta(byte[] delta, Dictionary dictionary) {
        return new Base(delta, Delta.length(delta), dictionary, false);
    }

    static Base of(Deflated json) {
        return new Base(json.bytes(), json.length(), json.dictionary(), true);
    }

    static Base of(Stored stored) {
        return new Base(stored.base(), stored.length(), stored.dictionary(), stored.deflated());
    }

    Stored stored(byte @Nullable [] delta, int checksum, Content content) {
        return new Stored(compressed, deflated, length, dictionary, delta, checksum, content);
    }

    Dictionary dictionary() {
        return dictionary;
    }

    /** Of the JSON. */
    int length() {
        return length;
    }

    int storedBytes() {
        return compressed.length;
    }

    void expand(byte[] target, int offset) {
        if (deflated) {
            new Deflated(compressed, length, dictionary).expand(target, offset);
        } else {
            Delta.apply(compressed, dictionary.bytes(), target, offset);
        }
    }
}
