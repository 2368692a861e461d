package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Selector;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * Finds the selectors that may match some labels, without looking at the others. A selector is filed under the path of
 * the labels that it requires, in sorted order, and under each beginning of that path. Together they form a trie, which
 * an object's labels then walk. Pure.
 */
public final class SelectorPaths {
    /** A term with so many values that the paths would pass this is left to the final check. */
    private static final int MOST_PATHS = 32;

    private static final String END = ",";

    private SelectorPaths() {}

    /** The values to file a selector under. It is found from its own namespace, and from none. */
    public static List<String> of(String namespace, Selector selector) {
        List<String> paths = namespace.isEmpty() ? List.of("") : List.of("", namespace);
        List<String> values = new ArrayList<>();
        String lastKey = "";
        for (Requirement term : ((Requirements) selector)
                .terms().stream().sorted(Comparator.comparing(Requirement::key)).toList()) {
            List<String> steps = steps(term);
            if (!steps.isEmpty()
                    && paths.size() * steps.size() <= MOST_PATHS
                    && !term.key().equals(lastKey)) {
                List<String> longer = new ArrayList<>();
                paths.forEach(path -> steps.forEach(step -> longer.add(path + step)));
                values.addAll(longer);
                paths = longer;
                lastKey = term.key();
            }
        }
        paths.forEach(path -> values.add(path + END));
        return values;
    }

    private static List<String> steps(Requirement term) {
        return switch (term.operator()) {
            case IN ->
                term.values().stream()
                        .map(value -> "," + term.key() + "=" + value)
                        .toList();
            case EXISTS, GREATER, LESS -> List.of("," + term.key());
            case NOT_IN, ABSENT -> List.of();
        };
    }

    /** The values under which a selector that matches these labels can be filed. */
    public static List<String> matching(String namespace, Map<String, String> labels, Predicate<String> isFiled) {
        List<String> found = new ArrayList<>();
        walk(namespace, new TreeMap<>(labels), isFiled, found);
        return found;
    }

    private static void walk(
            String path, NavigableMap<String, String> labels, Predicate<String> isFiled, List<String> found) {
        if (isFiled.test(path + END)) {
            found.add(path + END);
        }
        labels.forEach((key, value) -> {
            for (String longer : List.of(path + "," + key, path + "," + key + "=" + value)) {
                if (isFiled.test(longer)) {
                    walk(longer, labels.tailMap(key, false), isFiled, found);
                }
            }
        });
    }
}
