package dev.watchkeeper.recorder.internal;

import static java.util.Objects.requireNonNullElse;

/** Other people's text, cut short for a log line or a message. */
final class Text {
    private Text() {}

    static String shorten(String text, int most) {
        return text.codePointCount(0, text.length()) <= most
                ? text
                : text.substring(0, text.offsetByCodePoints(0, most)) + "...";
    }

    static String line(String text, int most) {
        return shorten(text, most).replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]+", " ");
    }

    static String of(Throwable failure) {
        return line(requireNonNullElse(failure.getMessage(), failure.toString()), 1000);
    }
}
