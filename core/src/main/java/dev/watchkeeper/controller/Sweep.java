package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.internal.spec.SweepSpec;
import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.Callable;

/**
 * Finds what exists in an outside system for objects that no longer do, and hands it back for removal. It runs at start
 * and periodically, only where the owner's key is ours and the cache is synced. An owner's absence is confirmed by a
 * live read. Immutable; not for users to implement.
 */
public interface Sweep {
    /**
     * One thing in the outside system.
     *
     * @param id whatever the remover needs to find it
     */
    record Entry(String id, Key owner, String ownerUid) {}

    /**
     * A sweep with the default period and brake.
     *
     * @param lister lists the outside system, on one thread at a time. It is asked again just before a removal.
     * @param remover removes an orphan, on a worker and never beside a reconcile of its owner's key. If it fails, the
     *     next sweep tries again.
     */
    static Sweep of(Callable<? extends Collection<Entry>> lister, Action<Entry> remover) {
        return new SweepSpec(lister, remover, Duration.ofMinutes(10), 5, 0.5);
    }

    /** How often it runs: 10 minutes by default. */
    Sweep every(Duration period);

    /**
     * Removes nothing, and raises a finding, when orphans are both more than {@code count} and more than {@code share}
     * of all entries: that looks like the wrong cluster. 5 and 0.5 by default; a share of 1 releases the brake.
     */
    Sweep brakeAbove(int count, double share);
}
