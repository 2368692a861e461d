package dev.watchkeeper.packaging.check.internal;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Recognises a pattern that only gains alternatives, as {@code ^(http|https|socks5)://} does over {@code ^https?://}.
 * Both are multiplied out into patterns without alternatives, which are compared as text. Pure.
 */
final class Patterns {
    private static final int MOST_ALTERNATIVES = 1000;
    private static final int LONGEST = 1000;

    /** Flags, quoting, named classes and long escapes change what a character means, so they are not taken apart. */
    private static final Pattern UNSUPPORTED = Pattern.compile("\\(\\?[^:]|\\\\[QpPx0-9]|\\[:|\\[\\^?]");

    private static final Pattern TOKEN = Pattern.compile(
            "\\\\.|\\[(?:\\\\.|[^]\\\\])*+]|\\(\\?:|(?:[*+?]|\\{\\d+(?:,\\d*)?})\\??|.", Pattern.DOTALL);

    private final Deque<String> tokens = new ArrayDeque<>();

    private Patterns(String pattern) {
        TOKEN.matcher(pattern).results().forEach(token -> tokens.add(token.group()));
    }

    /** False if it cannot tell. */
    static boolean includes(String wider, String narrower) {
        if (Stream.of(wider, narrower)
                .anyMatch(each ->
                        each.length() > LONGEST || UNSUPPORTED.matcher(each).find())) {
            return false;
        }
        try {
            return new Patterns(wider).whole().containsAll(new Patterns(narrower).whole());
        } catch (IllegalArgumentException tooHard) {
            return false;
        }
    }

    private Set<List<Object>> whole() {
        Set<List<Object>> all = alternatives();
        if (!tokens.isEmpty()) {
            throw new IllegalArgumentException("a group is closed that is not open");
        }
        return all;
    }

    private Set<List<Object>> alternatives() {
        Set<List<Object>> all = new HashSet<>(sequence());
        while ("|".equals(tokens.peek())) {
            tokens.remove();
            all.addAll(sequence());
        }
        return all;
    }

    private Set<List<Object>> sequence() {
        Set<List<Object>> all = Set.of(List.of());
        while (!tokens.isEmpty() && !List.of("|", ")").contains(tokens.element())) {
            Set<List<Object>> next = piece();
            if (all.size() * next.size() > MOST_ALTERNATIVES) {
                throw new IllegalArgumentException("too many alternatives");
            }
            all = all.stream()
                    .flatMap(head -> next.stream()
                            .map(tail ->
                                    Stream.concat(head.stream(), tail.stream()).toList()))
                    .collect(Collectors.toSet());
        }
        return all;
    }

    /** What is repeated stays one piece. */
    private Set<List<Object>> piece() {
        String token = tokens.remove();
        Set<List<Object>> atom = token.startsWith("(") ? alternatives() : new HashSet<>(Set.of(List.of(token)));
        if (token.startsWith("(") && tokens.poll() == null) {
            throw new IllegalArgumentException("a group is not closed");
        }
        if (tokens.isEmpty() || !tokens.element().matches("[*+?].*|\\{.+")) {
            return atom;
        }
        String repetition = tokens.remove();
        if (repetition.startsWith("?")) {
            atom.add(List.of());
            return atom;
        }
        return Set.of(List.of(Map.entry(atom, repetition)));
    }
}
