package dev.watchkeeper.runtime.internal;

/** The right to act, which can be lost at any moment and never comes back. Check it just before each effect. */
public interface Fence {
    /** For a process that shares its work with no other. */
    Fence OPEN = () -> true;

    boolean isOpen();

    /**
     * Admits the calling thread if the fence is open. It must then call {@link #exit()}, and is interrupted if the
     * fence closes first.
     */
    default boolean enter() {
        return isOpen();
    }

    default void exit() {}
}
