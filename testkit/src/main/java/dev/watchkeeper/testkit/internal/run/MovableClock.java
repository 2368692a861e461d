package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicReference;

/** Only its time of day moves, so no Lease or timeout runs out. */
public class MovableClock implements Clock {
    private final AtomicReference<Duration> ahead = new AtomicReference<>(Duration.ZERO);

    public static Duration checked(Duration time) {
        if (time.isNegative() || time.toDays() > 36_500) {
            throw new IllegalArgumentException("the time moves forward, by up to 100 years, and not by " + time);
        }
        return time;
    }

    public void advance(Duration time) {
        ahead.accumulateAndGet(checked(time), Duration::plus);
    }

    @Override
    public Instant now() {
        return SYSTEM.now().plus(ahead.get());
    }

    @Override
    public long nanos() {
        return SYSTEM.nanos();
    }

    @Override
    public void sleep(Duration time) throws InterruptedException {
        SYSTEM.sleep(time);
    }
}
