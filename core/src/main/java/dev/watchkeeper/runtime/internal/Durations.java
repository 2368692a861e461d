package dev.watchkeeper.runtime.internal;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Durations as people type them. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?)(ms|s|m|h|d)");
    private static final Map<String, Long> MILLIS =
            Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    private Durations() {}

    /** As in Go, with {@code d} for days. A bare number is seconds, and Java's {@code PT30S} works too. */
    public static Duration parse(String typed) {
        if (typed.strip().matches("(?i)PT(\\d{1,9}[HMS]){1,3}")) {
            return parse(typed.strip().substring(2));
        }
        String text = typed.strip().toLowerCase(Locale.ROOT).replaceFirst("^(-?[\\d.]+)$", "$1s");
        if (text.length() > 60 || !text.matches("-?(" + PART.pattern() + ")+")) {
            throw new IllegalArgumentException("'" + typed + "' is not a duration, such as 30, 30s, 5m or 1h30m");
        }
        long millis = PART.matcher(text)
                .results()
                .mapToLong(
                        part -> Math.round(Double.parseDouble(part.group(1)) * MILLIS.getOrDefault(part.group(2), 0L)))
                .sum();
        return Duration.ofMillis(text.startsWith("-") ? -millis : millis);
    }

    /** Rounded, for people. */
    public static String text(Duration time) {
        double millis = time.toNanos() / 1e6;
        return millis < 10
                ? String.format(Locale.ROOT, "%.1f ms", millis)
                : millis < 1000
                        ? Math.round(millis) + " ms"
                        : millis < 10_000
                                ? String.format(Locale.ROOT, "%.1f s", millis / 1000)
                                : time.toSeconds() < 120
                                        ? time.toSeconds() + " s"
                                        : time.toMinutes() < 120
                                                ? time.toMinutes() + " min"
                                                : time.toHours() < 48 ? time.toHours() + " h" : time.toDays() + " d";
    }
}
