package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.LabelSelector;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The one implementation of {@link Selector}. Its terms are distinct and sorted. */
public record Requirements(List<Requirement> terms) implements Selector {
    public static final Requirements NONE = new Requirements(List.of());

    public static Requirements parse(String text) {
        try {
            return of(Requirement.parseAll(text).stream());
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "bad label selector '" + Text.line(text, 200) + "': " + e.getMessage(), e);
        }
    }

    public static Requirements of(String key, String value) {
        return new Requirements(List.of(equality(key, value)));
    }

    public static Requirements of(LabelSelector selector) {
        return of(Stream.concat(
                selector.getMatchLabels().entrySet().stream().map(label -> equality(label.getKey(), label.getValue())),
                selector.getMatchExpressions().stream().map(Requirement::of)));
    }

    private static Requirements of(Stream<Requirement> terms) {
        return new Requirements(terms.distinct()
                .sorted(Comparator.comparing(Requirement::toString))
                .toList());
    }

    private static Requirement equality(String key, String value) {
        return new Requirement(key, Requirement.Operator.IN, Set.of(value));
    }

    @Override
    public boolean matches(Map<String, String> labels) {
        for (Requirement term : terms) {
            if (!term.matches(labels)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public String toString() {
        return terms.stream().map(Requirement::toString).collect(Collectors.joining(","));
    }
}
