package dev.watchkeeper.packaging.check.internal;

import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A place in an object. The step {@code *} stands for each element of a list, or each value of a map. */
record FieldPath(List<String> steps) {
    static final FieldPath ROOT = new FieldPath(List.of());

    FieldPath child(String step) {
        return new FieldPath(Stream.concat(steps.stream(), Stream.of(step)).toList());
    }

    /** Whether an object has a value here that passes a test. */
    Predicate<JsonNode> holds(Predicate<JsonNode> test) {
        return object -> {
            Stream<JsonNode> values = Stream.of(object);
            for (String step : steps) {
                values = values.flatMap(
                        value -> step.equals("*") ? value.valueStream() : Stream.ofNullable(value.get(step)));
            }
            return values.anyMatch(test);
        };
    }

    @Override
    public String toString() {
        return steps.isEmpty()
                ? "the object"
                : steps.stream()
                        .map(step -> step.equals("*") ? "[*]" : "." + step)
                        .collect(Collectors.joining())
                        .replaceFirst("^\\.", "");
    }
}
