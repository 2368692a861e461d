package dev.watchkeeper.transport.internal;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** Reports a lasting problem when it starts and then twice a minute, with a count of what it held back. */
public final class ThrottledLog {
    private static final long INTERVAL = Duration.ofSeconds(30).toNanos();

    private final Logger log;
    private long nextAt = System.nanoTime();
    private int held;

    public ThrottledLog(Logger log) {
        this.log = log;
    }

    public synchronized void warn(String message, @Nullable Throwable cause) {
        long now = System.nanoTime();
        if (now - nextAt < 0) {
            held++;
            return;
        }
        log.warn(held == 0 ? message : message + " (and " + held + " more since the last report)", cause);
        held = 0;
        nextAt = now + INTERVAL;
    }
}
