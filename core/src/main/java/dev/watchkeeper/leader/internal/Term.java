package dev.watchkeeper.leader.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * An unbroken run of renewals. Its deadline counts from before a renewal was sent, and other processes count from after
 * they saw it, so a holder stops before anyone else may start.
 */
public final class Term implements Permit {
    private final Clock clock;
    private final long renewWithin;

    @GuardedBy("this")
    private long validUntil;

    @GuardedBy("this")
    private boolean over;

    public Term(Clock clock, Duration renewWithin, long sentAt) {
        this.clock = clock;
        this.renewWithin = renewWithin.toNanos();
        validUntil = sentAt + this.renewWithin;
    }

    /** Says whether the renewal came in time. */
    public synchronized boolean renewed(long sentAt) {
        if (holds()) {
            validUntil = sentAt + renewWithin;
        }
        return !over;
    }

    public synchronized void end() {
        over = true;
    }

    @Override
    public synchronized @Nullable Refusal refusal() {
        over |= validUntil - clock.nanos() <= 0;
        return over ? Refusal.LEASE_LOST : null;
    }
}
