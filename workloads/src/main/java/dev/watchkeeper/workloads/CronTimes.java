package dev.watchkeeper.workloads;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.runtime.internal.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.Locale;
import java.util.Map;

/**
 * The times of a cron expression in a zone. The library only ever sees a fixed offset, so that changes of the clock
 * follow one rule: a time of day comes once a day, and what is hourly stays hourly. Pure.
 */
final class CronTimes {
    private static final int LONGEST = 1000;
    private static final CronParser PARSER = new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX));
    private static final Map<String, String> NICKNAMES = Map.of(
            "@HOURLY",
            "0 * * * *",
            "@DAILY",
            "0 0 * * *",
            "@MIDNIGHT",
            "0 0 * * *",
            "@WEEKLY",
            "0 0 * * 0",
            "@MONTHLY",
            "0 0 1 * *",
            "@YEARLY",
            "0 0 1 1 *",
            "@ANNUALLY",
            "0 0 1 1 *");

    private final String expression;
    private final ZoneId zone;
    private final ExecutionTime times;

    CronTimes(String typed, ZoneId zone) {
        this.zone = zone;
        String text = typed.strip().replaceAll("\\s+", " ").replace('?', '*').toUpperCase(Locale.ROOT);
        expression = NICKNAMES.getOrDefault(text, text);
        try {
            if (text.length() > LONGEST || expression.split(" ", -1).length != 5) {
                throw new IllegalArgumentException(
                        "it takes five fields, such as 30 2 * * MON-FRI, and up to 1,000 characters");
            }
            // The library's week ends on Sunday, and a CronJob's begins then.
            times = ExecutionTime.forCron(PARSER.parse(
                    expression.replaceAll("SUN(?=[-/])", "0").replaceAll("(?<=[ ,])(\\w+)/(?=\\S*$)", "$1-6/")));
            next(Instant.EPOCH);
        } catch (IllegalArgumentException e) {
            throw new TerminalException(
                    "the schedule '" + Text.line(typed, 100) + "' is refused: " + Text.line(Text.of(e), 200));
        }
    }

    /** The first time that is later. */
    Instant next(Instant after) {
        if (expression.matches("\\S+ \\* .*")) {
            return nextByElapsedTime(after);
        }
        // A time that the clocks have skipped comes later by as much, so the search begins before any such gap.
        LocalDateTime local = LocalDateTime.ofInstant(after.minus(Duration.ofHours(3)), zone);
        Instant first;
        do {
            local = nextLocal(local);
            first = local.atZone(zone).toInstant();
        } while (!first.isAfter(after));
        // That may have carried it past a later time of day.
        while (local.isBefore(LocalDateTime.ofInstant(first, zone))) {
            local = nextLocal(local);
            Instant time = local.atZone(zone).toInstant();
            first = time.isAfter(after) && time.isBefore(first) ? time : first;
        }
        return first;
    }

    private Instant nextByElapsedTime(Instant after) {
        ZoneRules rules = zone.getRules();
        Instant from = after;
        for (Instant within = after; ; ) {
            ZoneOffset offset = rules.getOffset(within);
            Instant time = nextLocal(LocalDateTime.ofInstant(from, offset)).toInstant(offset);
            ZoneOffsetTransition change = rules.nextTransition(within);
            if (change == null || time.isBefore(change.getInstant())) {
                return time;
            }
            within = change.getInstant();
            from = within.minusSeconds(1);
        }
    }

    private LocalDateTime nextLocal(LocalDateTime after) {
        return times.nextExecution(after.truncatedTo(ChronoUnit.MINUTES).atZone(ZoneOffset.UTC))
                .orElseThrow(() -> new IllegalArgumentException("its day never comes"))
                .toLocalDateTime();
    }

    /** The last time that is not later. The work does not grow with how many have been missed. */
    Instant latest(Instant now) {
        Duration back = Duration.ofMinutes(1);
        while (next(now.minus(back)).isAfter(now)) {
            back = back.multipliedBy(2);
        }
        Instant latest = next(now.minus(back));
        for (Instant later = next(latest); !later.isAfter(now); later = next(later)) {
            latest = later;
        }
        return latest;
    }

    @Override
    public String toString() {
        return expression + " " + zone.getId();
    }
}
