package dev.watchkeeper.cli.io.internal;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** Durations as people type them. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?)(ms|s|m|h|d)");
    private static final Map<String, Long> MILLIS =
            Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    private Durations() {}

    /** Seconds, or parts such as {@code 1h30m}; either may be negative. */
    public static Duration convert(String typed) {
        String text = typed.strip().toLowerCase(Locale.ROOT).replaceFirst("^(-?[\\d.]+)$", "$1s");
        if (text.length() > 60 || !text.matches("-?(" + PART.pattern() + ")+")) {
            throw new TypeConversionException("'" + typed + "' is not a duration, such as 30, 30s, 5m or 1h30m");
        }
        long millis = PART.matcher(text)
                .results()
                .mapToLong(
                        part -> Math.round(Double.parseDouble(part.group(1)) * MILLIS.getOrDefault(part.group(2), 0L)))
                .sum();
        return Duration.ofMillis(text.startsWith("-") ? -millis : millis);
    }
}
