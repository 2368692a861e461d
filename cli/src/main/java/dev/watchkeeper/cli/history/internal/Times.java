package dev.watchkeeper.cli.history.internal;

import dev.watchkeeper.runtime.internal.Durations;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;

/** Moments as people type them. */
public final class Times {
    private Times() {}

    /**
     * A time of day is its last occurrence, and a duration is that long ago. Without a zone, that of {@code now} is
     * meant.
     */
    public static Instant parse(String typed, ZonedDateTime now) {
        String text = typed.strip().toUpperCase(Locale.ROOT).replaceFirst(" ", "T");
        try {
            if (text.matches("\\d{1,2}:\\d\\d(:\\d\\d)?Z?")) {
                ZonedDateTime here = text.endsWith("Z") ? now.withZoneSameInstant(ZoneOffset.UTC) : now;
                LocalTime time = LocalTime.parse(text.replace("Z", "").replaceFirst("^(\\d:)", "0$1"));
                return (here.with(time).isAfter(here) ? here.minusDays(1) : here)
                        .with(time)
                        .toInstant();
            }
            if (!text.matches("\\d{4}-.*")) {
                return text.equals("NOW")
                        ? now.toInstant()
                        : now.toInstant().minus(Durations.parse(typed).abs());
            }
            TemporalAccessor time = DateTimeFormatter.ISO_DATE_TIME.parseBest(
                    text.contains("T") ? text : text + "T00:00", ZonedDateTime::from, LocalDateTime::from);
            return time instanceof LocalDateTime local
                    ? local.atZone(now.getZone()).toInstant()
                    : Instant.from(time);
        } catch (DateTimeException | IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "'" + typed + "' is neither a duration such as 1h nor a time such as 02:00 or 2025-01-31T22:00:00Z",
                    e);
        }
    }
}
