package dev.watchkeeper.cli.history.internal;

import static java.util.Objects.requireNonNullElse;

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
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Moments as people type them. */
public final class Times {
    /** As the timeline prints it: {@code UTC}, {@code UTC-3} or {@code UTC+5:30}. */
    private static final Pattern NAMED_ZONE = Pattern.compile(" ?(?:UTC|GMT)(?:([+-])(\\d\\d?)(:\\d\\d)?)?$");

    private Times() {}

    private static ZoneOffset offset(Matcher zone) {
        return zone.group(1) == null
                ? ZoneOffset.UTC
                : ZoneOffset.of("%s%02d%s"
                        .formatted(
                                zone.group(1), Integer.parseInt(zone.group(2)), requireNonNullElse(zone.group(3), "")));
    }

    /**
     * A time of day is its last occurrence, and a duration is that long ago. Without a zone, that of {@code local} is
     * meant.
     */
    public static Instant parse(String typed, ZonedDateTime local) {
        Matcher zoned = NAMED_ZONE.matcher(typed.strip().toUpperCase(Locale.ROOT));
        String text = zoned.replaceFirst("").replaceFirst(" ", "T");
        try {
            ZonedDateTime now = zoned.reset().find() ? local.withZoneSameInstant(offset(zoned)) : local;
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
            return time instanceof LocalDateTime plain
                    ? plain.atZone(now.getZone()).toInstant()
                    : Instant.from(time);
        } catch (DateTimeException | IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "'" + typed + "' is neither a duration such as 1h nor a time such as 02:00 or 2025-01-31T22:00:00Z",
                    e);
        }
    }
}
