package dev.watchkeeper.recorder.internal.sink;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Compiles one configuration's patterns. Repeats multiply, so what a pattern costs is counted before it is compiled.
 */
public final class Patterns {
    private static final int LONGEST = 1000;
    private static final int MOST_STEPS = 5000;
    private static final int MOST_STEPS_IN_ALL = 500_000;

    /** A class such as {@code \pL} brings a table of ranges. */
    private static final int STEPS_OF_A_UNICODE_CLASS = 100;

    /** A quotation, an escape, a class, a counted repeat, or any one character. */
    private static final java.util.regex.Pattern TOKEN = java.util.regex.Pattern.compile(
            "(?s)\\\\Q.*?(?:\\\\E|$)|\\\\[pPx]\\{[^}]*}|\\\\.|\\[\\^?]?(?:\\[:\\^?\\w+:]|\\\\.|[^]])*+]|\\{(\\d{1,4})(?:,(\\d{0,4}))?}|.");

    private long used;

    public Pattern compile(String text) {
        if (text.length() > LONGEST) {
            throw new IllegalArgumentException("a pattern has at most " + LONGEST + " characters");
        }
        long steps = steps(text);
        if (steps > MOST_STEPS) {
            throw new IllegalArgumentException(
                    "'" + text + "' is past the limit of 5,000 characters with its repeats written out");
        }
        used += 10 + steps + STEPS_OF_A_UNICODE_CLASS * (text.split("\\\\[pP]", -1).length - 1L);
        if (used > MOST_STEPS_IN_ALL) {
            throw new IllegalArgumentException(
                    "the patterns together are past the limit of 500,000 characters with their repeats written out");
        }
        try {
            return Pattern.compile(text, Pattern.DOTALL);
        } catch (PatternSyntaxException e) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a pattern in RE2's syntax (" + e.getDescription() + "); any text is .*", e);
        }
    }

    private static long steps(String text) {
        Deque<Long> groups = new ArrayDeque<>();
        long total = 0;
        long last = 0;
        for (var token = TOKEN.matcher(text); total <= MOST_STEPS && token.find(); ) {
            if (token.group(1) != null) {
                String most = token.group(2) == null || token.group(2).isEmpty() ? token.group(1) : token.group(2);
                long repeated = last * Math.max(1, Long.parseLong(most));
                total += repeated - last;
                last = repeated;
            } else if (token.group().equals("(")) {
                groups.push(total++);
            } else if (token.group().equals(")") && !groups.isEmpty()) {
                last = total - groups.pop();
            } else {
                long size = token.group().startsWith("\\Q") ? token.group().length() : 1;
                last = "*+?".contains(token.group()) ? last + size : size;
                total += size;
            }
        }
        return total;
    }
}
