package dev.watchkeeper.manager.internal;

import dev.watchkeeper.runtime.internal.Deadline;

/** One feature of a manager. Its methods are in the order of a manager's life. */
public interface ManagerPart {
    /** Runs before the kernel starts and again after, under no lock, so it may run users' code. */
    default void launch() {}

    /** Runs once the controllers and the watches have started. */
    default void start() {}

    /** The manager begins to close. It must not block. */
    default void interrupt() {}

    /** After the controllers have stopped, while the Lease is still held. Says whether all its work has ended. */
    default boolean drain(Deadline deadline) {
        return true;
    }

    /** After the Lease has been released. */
    default void close(Deadline deadline) {}
}
