package dev.watchkeeper.cache;

import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.LabelSelector;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A label selector, with Kubernetes' syntax and meaning. Immutable. */
public final class Selector {
    private static final Selector EVERYTHING = new Selector(List.of());

    private final List<Requirement> requirements;

    private Selector(List<Requirement> requirements) {
        this.requirements = requirements;
    }

    public static Selector everything() {
        return EVERYTHING;
    }

    /**
     * Parses {@code a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1,m<2}.
     *
     * @throws IllegalArgumentException naming the part that is wrong
     */
    public static Selector parse(String text) {
        try {
            return of(Requirement.parseAll(text).stream());
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "bad label selector '" + Text.line(text, 200) + "': " + e.getMessage(), e);
        }
    }

    /** Matches objects that have this label with this value. */
    public static Selector of(String key, String value) {
        return new Selector(List.of(new Requirement(key, Requirement.Operator.IN, Set.of(value))));
    }

    /** The selector in an object's spec. */
    public static Selector of(LabelSelector selector) {
        return of(Stream.concat(
                selector.getMatchLabels().entrySet().stream()
                        .map(label ->
                                new Requirement(label.getKey(), Requirement.Operator.IN, Set.of(label.getValue()))),
                selector.getMatchExpressions().stream().map(Requirement::of)));
    }

    private static Selector of(Stream<Requirement> requirements) {
        return new Selector(requirements
                .distinct()
                .sorted(Comparator.comparing(Requirement::toString))
                .toList());
    }

    public boolean matches(Map<String, String> labels) {
        for (Requirement requirement : requirements) {
            if (!requirement.matches(labels)) {
                return false;
            }
        }
        return true;
    }

    /** The labels that every match has, each with the values that it may have: what an index can look up. */
    public Map<String, Set<String>> requiredLabels() {
        Map<String, Set<String>> required = new HashMap<>();
        for (Requirement requirement : requirements) {
            if (requirement.operator() == Requirement.Operator.IN) {
                required.put(requirement.key(), requirement.values());
            }
        }
        return required;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Selector selector && requirements.equals(selector.requirements);
    }

    @Override
    public int hashCode() {
        return requirements.hashCode();
    }

    /** The canonical text, the same for equal selectors; empty for {@link #everything()}. */
    @Override
    public String toString() {
        return requirements.stream().map(Requirement::toString).collect(Collectors.joining(","));
    }
}
