package dev.watchkeeper.runtime.internal;

import org.jspecify.annotations.Nullable;

/** The right to act on one key. It can be lost at any moment, so it is asked just before each effect. */
public interface Permit {
    /** Null while the right holds. */
    @Nullable
    Refusal refusal();

    default void require() {
        Refusal refusal = refusal();
        if (refusal != null) {
            throw new Refusal.Thrown(refusal.reason(), "write refused: " + refusal.message());
        }
    }
}
