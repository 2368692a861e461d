package dev.watchkeeper.runtime.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** Reports a lasting problem when it starts and then twice a minute, with a count of what it held back. */
public final class ThrottledLog {
    private static final long INTERVAL = Duration.ofSeconds(30).toNanos();

    /** Enough to name each of a few bad objects, and too few for a thousand to flood the log. */
    private static final int OBJECTS_NAMED = 20;

    private final Logger log;
    private final Clock clock;
    private final int subjectsPerInterval;

    @GuardedBy("this")
    private final Set<Object> reported = new HashSet<>();

    @GuardedBy("this")
    private long intervalStart;

    @GuardedBy("this")
    private int held;

    public ThrottledLog(Logger log, Clock clock) {
        this(log, clock, 1);
    }

    private ThrottledLog(Logger log, Clock clock, int subjectsPerInterval) {
        this.log = log;
        this.clock = clock;
        this.subjectsPerInterval = subjectsPerInterval;
    }

    /** For a problem that several objects may have, each of which should be named. */
    public static ThrottledLog perSubject(Logger log, Clock clock) {
        return new ThrottledLog(log, clock, OBJECTS_NAMED);
    }

    public void warn(String message, @Nullable Throwable cause) {
        warn("", message, cause);
    }

    public void warn(Object subject, String message, @Nullable Throwable cause) {
        int before = admit(subject);
        if (before >= 0) {
            SecretValues secrets = SecretValues.current();
            log.warn(
                    secrets.hideIn(message) + (before == 0 ? "" : " (and " + before + " more since the last report)"),
                    cause == null ? null : secrets.hideIn(cause));
        }
    }

    public void info(Object subject, String message) {
        if (admit(subject) >= 0) {
            log.info(message);
        }
    }

    /** How many reports were held back before this one; -1 if it is held back too. */
    private synchronized int admit(Object subject) {
        long now = clock.nanos();
        if (reported.isEmpty() || now - intervalStart >= INTERVAL) {
            reported.clear();
            intervalStart = now;
        }
        if (reported.size() >= subjectsPerInterval || !reported.add(subject)) {
            held++;
            return -1;
        }
        int before = held;
        held = 0;
        return before;
    }
}
