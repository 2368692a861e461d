package dev.watchkeeper.parts.internal.sweep;

import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.runtime.internal.Backoff;
import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.Callable;

/** The one implementation of {@link Sweep}. */
public record SweepSpec(
        Callable<? extends Collection<Entry>> lister,
        Action<Entry> remover,
        Duration period,
        int freeCount,
        double freeShare,
        boolean needsEvidence)
        implements Sweep {
    @Override
    public Sweep every(Duration time) {
        return new SweepSpec(
                lister, remover, Backoff.positive("a sweep's period", time), freeCount, freeShare, needsEvidence);
    }

    @Override
    public Sweep brakeAbove(int count, double share) {
        if (count < 0 || !(share >= 0 && share <= 1)) {
            throw new IllegalArgumentException(
                    "the brake takes a count from 0 and a share from 0 to 1, not " + count + " and " + share);
        }
        return new SweepSpec(lister, remover, period, count, share, needsEvidence);
    }

    @Override
    public Sweep withoutEvidence() {
        return new SweepSpec(lister, remover, period, freeCount, freeShare, false);
    }

    public boolean brakes(int orphans, int entries) {
        return orphans > freeCount && orphans > freeShare * entries;
    }
}
