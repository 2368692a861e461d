package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.parts.internal.sweep.SweepSpec;
import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.Callable;

/**
 * Finds what exists in an outside system for objects that no longer do, and hands it back for removal. It runs at start
 * and periodically. An entry is removed only if its owner is known to have lived in this cluster, is gone, and has no
 * successor under its name. Any other entry without an owner stays, as the finding {@code leftover-entry}. Immutable;
 * not for users to implement.
 */
public interface Sweep {
    /**
     * One thing in the outside system.
     *
     * @param id whatever the remover needs to find it
     * @param ownerUid the {@code metadata.uid} of the object whose reconcile last wrote it
     */
    record Entry(String id, Key owner, String ownerUid) {}

    /**
     * A sweep with the default period and brake.
     *
     * @param lister lists the outside system, on one thread at a time. It is asked again just before a removal.
     * @param remover removes an orphan, never beside a reconcile of its owner's key. If it fails, the next sweep tries
     *     again.
     */
    static Sweep of(Callable<? extends Collection<Entry>> lister, Action<Entry> remover) {
        return new SweepSpec(lister, remover, Duration.ofMinutes(10), 5, 0.5, true);
    }

    /** How often it runs: 10 minutes by default. */
    Sweep every(Duration period);

    /**
     * Removes nothing, and raises a finding, when orphans are both more than {@code count} and more than {@code share}
     * of this cluster's entries: that looks like an accident. Those entries then stay until a person removes them. The
     * outside systems that objects name are counted together. 5 and 0.5 by default; a share of 1 releases the brake.
     */
    Sweep brakeAbove(int count, double share);

    /**
     * Removes every entry whose owner is not in this cluster, as far as the brake allows. That includes the entries of
     * another cluster, and those of objects that a restore has yet to bring. It is for entries that are cheap to make
     * again.
     */
    Sweep withoutEvidence();
}
