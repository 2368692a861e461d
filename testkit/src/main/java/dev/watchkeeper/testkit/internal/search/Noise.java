package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.State;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What has been seen to differ between two runs of the same steps, and so is left out of comparisons. */
final class Noise {
    private static final Pattern WORD = Pattern.compile("[\\p{Alnum}]+");
    private static final int SHORTEST_SECRET = 8;

    /** Names with a random part, as the kind, a pattern, and what stands for the whole. */
    private final Map<String, String> names = new LinkedHashMap<>();

    /** As a thing's title and a field's path. */
    private final Set<String> fields = new HashSet<>();

    void learn(State one, State other, Predicate<Difference> isNoise) {
        List<State.Thing> unmatched = new ArrayList<>(other.things());
        unmatched.removeIf(
                thing -> one.things().stream().anyMatch(same -> same.title().equals(thing.title())));
        for (State.Thing thing : one.things()) {
            if (!thing.provided()
                    && other.things().stream().noneMatch(same -> same.title().equals(thing.title()))) {
                unmatched.stream()
                        .filter(twin -> twin.kind().equals(thing.kind())
                                && shape(twin.name()).equals(shape(thing.name())))
                        .min(Comparator.comparingLong(twin -> template(thing.name(), twin.name(), "*", text -> text)
                                .chars()
                                .filter(c -> c == '*')
                                .count()))
                        .ifPresent(twin -> {
                            unmatched.remove(twin);
                            names.put(
                                    thing.kind() + " "
                                            + template(thing.name(), twin.name(), "\\p{Alnum}+", Pattern::quote),
                                    template(thing.name(), twin.name(), "*", text -> text));
                        });
            }
        }
        Map<String, String> first = lines(one);
        lines(other).forEach((key, value) -> {
            if (first.containsKey(key)
                    && !first.get(key).equals(value)
                    && isNoise.test(new Difference(key, first.get(key), value))) {
                fields.add(key);
            }
        });
    }

    private static String shape(String name) {
        return WORD.matcher(name).replaceAll("w");
    }

    /** Two names of one shape, with the words that differ replaced. */
    private static String template(String one, String other, String wildcard, UnaryOperator<String> literal) {
        String[] first = one.split("(?<=\\p{Alnum})(?!\\p{Alnum})|(?<!\\p{Alnum})(?=\\p{Alnum})", -1);
        String[] second = other.split("(?<=\\p{Alnum})(?!\\p{Alnum})|(?<!\\p{Alnum})(?=\\p{Alnum})", -1);
        return IntStream.range(0, first.length)
                .mapToObj(i -> first[i].equals(second[i]) ? literal.apply(first[i]) : wildcard)
                .collect(Collectors.joining());
    }

    /** A title with its random part replaced. */
    String plain(String title) {
        return names.entrySet().stream()
                .filter(name -> title.matches(name.getKey()))
                .findFirst()
                .map(name -> title.replaceFirst(" .*", " ") + name.getValue())
                .orElse(title);
    }

    /** Every field, by its thing's title and its path, with random names replaced wherever they occur. */
    private Map<String, String> lines(State state) {
        Map<String, String> renamed = new HashMap<>();
        state.things().stream()
                .filter(thing -> !plain(thing.title()).equals(thing.title()))
                .forEach(thing -> renamed.put(
                        thing.name(),
                        plain(thing.title()).substring(thing.kind().length() + 1)));
        Map<String, String> lines = new TreeMap<>();
        Map<String, Integer> counts = new HashMap<>();
        for (State.Thing thing : state.things()) {
            int number = counts.merge(plain(thing.title()), 1, Integer::sum);
            String title = number == 1 ? plain(thing.title()) : plain(thing.title()) + " (number " + number + ")";
            lines.put(title + " ", "");
            thing.fields().forEach((path, value) -> {
                String text = value;
                for (Map.Entry<String, String> name : renamed.entrySet()) {
                    text = text.replace(name.getKey(), name.getValue());
                }
                lines.put(title + " " + path + (path.isEmpty() ? "/" : ""), text);
            });
        }
        return lines;
    }

    /**
     * The same with random values replaced. Two that are equal stay recognisable as such, as a password and its copy.
     */
    Map<String, String> comparable(State state) {
        Map<String, String> lines = lines(state);
        Map<String, String> firstHolder = new HashMap<>();
        lines.replaceAll((key, value) -> {
            if (!fields.contains(key)) {
                return value;
            }
            String first = value.length() < SHORTEST_SECRET || value.matches("[\\d.]+")
                    ? key
                    : firstHolder.computeIfAbsent(value, unused -> key);
            return first.equals(key) ? "<random>" : "<the same as " + first + ">";
        });
        return lines;
    }

    /** Whether a field holds something made up, such as a password, which is to stay once it is there. */
    boolean isGenerated(String title, String path) {
        return fields.contains(plain(title) + " " + path)
                && path.matches("/(data|binaryData|spec)/(?!template/metadata).*");
    }
}
