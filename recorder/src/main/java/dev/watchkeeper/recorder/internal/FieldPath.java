package dev.watchkeeper.recorder.internal;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A place in objects, as {@code spec.containers[*].env} or {@code metadata.annotations[example.com/key]}. */
public record FieldPath(List<String> steps) {
    private static final Pattern STEP =
            Pattern.compile("\\G(?:(?:^\\.?|\\.)([^.\\[\\]\\s]+)|\\[[\"']?([^\\]\"']+)[\"']?])");

    public static FieldPath parse(String text) {
        List<MatchResult> found = STEP.matcher(text).results().toList();
        if (found.isEmpty() || found.get(found.size() - 1).end() != text.length()) {
            throw new IllegalArgumentException("'" + text
                    + "' is not a field, such as spec.containers[*].env or metadata.annotations[example.com/key]");
        }
        List<String> steps = found.stream()
                .map(step -> requireNonNullElse(step.group(1), step.group(2)))
                .toList();
        boolean identity = Set.of("*", "kind", "apiVersion").contains(steps.get(0))
                || (steps.get(0).equals("metadata")
                        && (steps.size() == 1
                                || !Set.of("labels", "annotations").contains(steps.get(1))));
        if (identity) {
            throw new IllegalArgumentException("'" + text
                    + "' covers what identifies an object; of the metadata, only labels and annotations can be named");
        }
        return new FieldPath(steps);
    }

    /** Replaces each value at this path; a missing node removes it. */
    void edit(JsonNode root, UnaryOperator<JsonNode> replacement) {
        edit(root, 0, replacement);
    }

    private JsonNode edit(JsonNode node, int depth, UnaryOperator<JsonNode> replacement) {
        if (depth == steps.size()) {
            return replacement.apply(node);
        }
        String step = steps.get(depth);
        if (node instanceof ObjectNode object) {
            for (String name : step.equals("*")
                    ? List.copyOf(object.propertyNames())
                    : object.has(step) ? List.of(step) : List.<String>of()) {
                object.set(name, edit(object.get(name), depth + 1, replacement));
            }
            object.removeIf(JsonNode::isMissingNode);
        } else if (node instanceof ArrayNode array) {
            IntStream.range(0, array.size())
                    .filter(i -> step.equals("*") || step.equals(Integer.toString(i)))
                    .forEach(i -> array.set(i, edit(array.get(i), depth + 1, replacement)));
            array.removeIf(JsonNode::isMissingNode);
        }
        return node;
    }
}
