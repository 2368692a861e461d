package dev.watchkeeper.cli.explore.internal;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.testkit.internal.run.Trial;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;

/**
 * How long to wait for a process that has changed nothing for a while. It is learned from the pauses after which the
 * process has acted, and holds for all its lives.
 */
final class Patience {
    /** A sign that the process is at work. One that never ends says nothing, and is then no longer heeded. */
    enum Sign {
        REQUESTS(Duration.ofSeconds(2)),
        PROCESSOR(Duration.ofSeconds(15)),
        METRICS(Duration.ofSeconds(15)),
        RELIST(Duration.ofSeconds(15));

        final Duration longest;

        Sign(Duration longest) {
            this.longest = longest;
        }
    }

    private static final int MOST_IN_VAIN = 3;
    private static final Duration WHEN_FINISHED = Duration.ofMillis(100);
    private static final Duration FOR_A_RETRY = Duration.ofSeconds(3);
    private static final Duration LONGEST_LEARNED = Duration.ofSeconds(6);

    private final Map<Sign, Integer> inVain = new EnumMap<>(Sign.class);
    private Duration usual = Duration.ofMillis(400);
    private Duration lastQuiet = Duration.ZERO;

    /** Whether a sign still counts, after so long without a change. */
    boolean heeds(Sign sign, Duration quiet) {
        boolean over = quiet.compareTo(sign.longest) > 0;
        if (over && lastQuiet.compareTo(sign.longest) <= 0) {
            inVain.merge(sign, 1, Integer::sum);
        }
        return !over && inVain.getOrDefault(sign, 0) < MOST_IN_VAIN;
    }

    /** After all signs have been asked about. */
    void waited(Duration quiet) {
        lastQuiet = quiet;
    }

    void learn(Duration pause) {
        usual = Backoff.shorter(
                LONGEST_LEARNED,
                Backoff.longer(usual, pause.plus(pause.dividedBy(5)).plusMillis(150)));
    }

    /** After the last sign of work. */
    Duration of(Trial.Care care, boolean finished, boolean retryDue) {
        Duration quick = finished ? WHEN_FINISHED : retryDue ? Backoff.longer(usual, FOR_A_RETRY) : usual;
        return Backoff.longer(
                quick,
                switch (care) {
                    case QUICK -> Duration.ZERO;
                    case PATIENT -> Duration.ofSeconds(finished ? 1 : 4);
                    case THOROUGH -> LONGEST_LEARNED;
                    case LINGERING -> Duration.ofSeconds(35);
                });
    }
}
