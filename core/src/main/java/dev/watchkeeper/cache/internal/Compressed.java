package dev.watchkeeper.cache.internal;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * An object's JSON as the cache holds it.
 *
 * @param delta null if the base is this very state
 * @param countsBase whether the base's bytes count as this object's, as they do for the one that it was made for
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Compressed(Base base, byte @Nullable [] delta, boolean countsBase) {
    int length() {
        return delta == null ? base.length() : Delta.length(delta);
    }

    int deltaBytes() {
        return delta == null ? 0 : delta.length;
    }

    int storedBytes() {
        return deltaBytes() + (countsBase ? base.storedBytes() : 0);
    }

    byte[] expand() {
        return expandAfter(new byte[0]);
    }

    /** A new array with the prefix, and then the JSON. */
    byte[] expandAfter(byte[] prefix) {
        byte[] target = Arrays.copyOf(prefix, prefix.length + length());
        if (delta == null) {
            base.expand(target, prefix.length);
        } else {
            byte[] reference = new byte[base.length()];
            base.expand(reference, 0);
            Delta.apply(delta, reference, target, prefix.length);
        }
        return target;
    }
}
