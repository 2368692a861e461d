package dev.watchkeeper.runtime.internal;

import org.jspecify.annotations.Nullable;

/** The right to act. It can be lost at any moment, so it is asked just before each effect. */
public interface Permit {
    /** For a process that shares its work with no other. */
    Permit ALWAYS = () -> null;

    /** Null while the right holds. */
    @Nullable
    Refusal refusal();

    default boolean holds() {
        return refusal() == null;
    }

    default void require() {
        Refusal refusal = refusal();
        if (refusal != null) {
            throw new Refusal.Thrown(refusal.reason(), "write refused: " + refusal.message());
        }
    }

    /**
     * Admits the calling thread if new work may begin. It must then call {@link #exit()}, and is interrupted if the
     * right is lost first.
     */
    default boolean enter() {
        return holds();
    }

    default void exit() {}
}
