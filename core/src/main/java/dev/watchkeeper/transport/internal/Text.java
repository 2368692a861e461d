package dev.watchkeeper.transport.internal;

import java.util.regex.Pattern;

/** Makes other people's text safe to put in a log line, a header or a terminal. */
public final class Text {
    private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]+");

    private Text() {}

    public static String line(String text, int maxLength) {
        return CONTROL.matcher(text.length() > maxLength ? text.substring(0, maxLength) + "..." : text)
                .replaceAll(" ");
    }

    public static String of(Throwable failure) {
        String message = failure.getMessage();
        return line(message == null ? failure.toString() : message, 1000);
    }
}
