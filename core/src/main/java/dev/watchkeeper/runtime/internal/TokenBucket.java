package dev.watchkeeper.runtime.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.function.LongSupplier;

/** A rate with a burst. */
public final class TokenBucket {
    private final long interval;
    private final long allowance;
    private final LongSupplier clock;
    /** When the bucket would be full again. */
    @GuardedBy("this")
    private long fullAt;

    public TokenBucket(double perSecond, int burst, LongSupplier clock) {
        check(perSecond, burst);
        this.interval = (long) (1e9 / perSecond);
        this.allowance = interval * (burst - 1);
        this.clock = clock;
        this.fullAt = clock.getAsLong();
    }

    public static void check(double perSecond, int burst) {
        if (!(perSecond >= 0.001) || burst < 1 || burst > 1_000_000) {
            throw new IllegalArgumentException(
                    "a rate limit needs a rate of at least 0.001 a second and a burst from 1 to 1,000,000, not "
                            + perSecond + " and " + burst);
        }
    }

    /** Nanoseconds until a token is free. */
    public synchronized long untilFree() {
        return Math.max(0, fullAt - allowance - clock.getAsLong());
    }

    /** Takes the next token, and returns the nanoseconds to wait before using it. */
    public synchronized long reserve() {
        long wait = untilFree();
        long now = clock.getAsLong();
        fullAt = (fullAt - now > 0 ? fullAt : now) + interval;
        return wait;
    }
}
