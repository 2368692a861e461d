package dev.watchkeeper.runtime.internal;

import java.util.stream.Stream;

/**
 * Looks for short runs of letters in one pass over a text, in any case and whatever stands between the letters. It
 * spares most texts the patterns, which take many times as long. Thread-safe.
 */
final class LetterRuns {
    /** Each run with one byte for a letter, and the bits that it takes. */
    private final int[] runs;

    private final int[] masks;

    /** One bit for each letter in which a run ends. */
    private final int lastLetters;

    /** Each has two to four letters, from a to z. */
    LetterRuns(String... runs) {
        this.runs = Stream.of(runs)
                .mapToInt(run -> run.chars().reduce(0, (all, next) -> all << 8 | next))
                .toArray();
        masks = Stream.of(runs).mapToInt(run -> -1 >>> (32 - 8 * run.length())).toArray();
        lastLetters = Stream.of(runs)
                .mapToInt(run -> 1 << (run.charAt(run.length() - 1) - 'a'))
                .reduce(0, (a, b) -> a | b);
    }

    boolean anyIn(String text) {
        int latest = 0;
        for (int at = 0; at < text.length(); at++) {
            int letter = text.charAt(at) | 0x20;
            if (letter < 'a' || letter > 'z') {
                continue;
            }
            latest = latest << 8 | letter;
            for (int i = 0; (lastLetters >> (letter - 'a') & 1) != 0 && i < runs.length; i++) {
                if ((latest & masks[i]) == runs[i]) {
                    return true;
                }
            }
        }
        return false;
    }
}
