package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.transport.internal.Backoff;
import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.Callable;

/**
 * Finds what exists in an outside system for objects that no longer do, and hands it back for removal. It runs at start
 * and periodically, only where the owner's key is ours and the cache is synced. An owner's absence is confirmed by a
 * live read, and the removal runs on a worker, never beside a reconcile of the same key. Immutable.
 */
public final class Sweep {
    /**
     * One thing in the outside system.
     *
     * @param id whatever the remover needs to find it
     */
    public record Entry(String id, Key owner, String ownerUid) {}

    private final Callable<? extends Collection<Entry>> lister;
    private final Action<Entry> remover;
    private final Duration period;
    private final int freeCount;
    private final double freeShare;

    private Sweep(
            Callable<? extends Collection<Entry>> lister,
            Action<Entry> remover,
            Duration period,
            int freeCount,
            double freeShare) {
        this.lister = lister;
        this.remover = remover;
        this.period = period;
        this.freeCount = freeCount;
        this.freeShare = freeShare;
    }

    /** A removal that fails is tried again by the next sweep. */
    public static Sweep of(Callable<? extends Collection<Entry>> lister, Action<Entry> remover) {
        return new Sweep(lister, remover, Duration.ofMinutes(10), 5, 0.5);
    }

    /** 10 minutes by default. */
    public Sweep every(Duration time) {
        return new Sweep(lister, remover, Backoff.positive("a sweep's period", time), freeCount, freeShare);
    }

    /**
     * Removes nothing, and raises a finding, when orphans are both more than {@code count} and more than {@code share}
     * of all entries: that looks like the wrong cluster. 5 and 0.5 by default; a share of 1 releases the brake.
     */
    public Sweep brakeAbove(int count, double share) {
        if (count < 0 || !(share >= 0 && share <= 1)) {
            throw new IllegalArgumentException(
                    "the brake takes a count from 0 and a share from 0 to 1, not " + count + " and " + share);
        }
        return new Sweep(lister, remover, period, count, share);
    }

    public Callable<? extends Collection<Entry>> lister() {
        return lister;
    }

    public Action<Entry> remover() {
        return remover;
    }

    public Duration period() {
        return period;
    }

    /** Whether the brake holds at these numbers. */
    public boolean brakes(int orphans, int entries) {
        return orphans > freeCount && orphans > freeShare * entries;
    }
}
