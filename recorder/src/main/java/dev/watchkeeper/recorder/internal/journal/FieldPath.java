package dev.watchkeeper.recorder.internal.journal;

import static java.util.Objects.requireNonNullElse;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A place in objects, in any form that is printed: {@code spec.containers[*].env}, {@code /data/password}, or
 * {@code metadata.annotations.example.com/key}, where the dots of a key need no brackets.
 */
public record FieldPath(String text, List<String> steps) {
    private static final Pattern STEP =
            Pattern.compile("\\G(?:(?:^\\.?|\\.)([^.\\[\\]\\s]+)|\\[[\"']?([^\\]\"']+)[\"']?])");
    private static final Pattern DOTTED = Pattern.compile("(?<=\\.)\\.(?=[^.\\[])");

    public static FieldPath parse(String text) {
        if (text.length() > 1000) {
            throw new IllegalArgumentException("a field's path has at most 1,000 characters");
        }
        List<String> steps = text.startsWith("/")
                ? Arrays.stream(text.substring(1).split("/", -1))
                        .map(step -> step.replace("~1", "/").replace("~0", "~"))
                        .toList()
                : dotted(text);
        if (steps.isEmpty() || steps.contains("") || steps.get(0).matches(".*[/${].*")) {
            throw new IllegalArgumentException(
                    "'" + text
                            + "' is not a field, such as spec.containers[*].env, /data/password or metadata.annotations[example.com/key]");
        }
        boolean identity = Set.of("*", "kind", "apiVersion").contains(steps.get(0))
                || (steps.get(0).equals("metadata")
                        && (steps.size() == 1
                                || !Set.of("labels", "annotations").contains(steps.get(1))));
        if (identity) {
            throw new IllegalArgumentException("'" + text
                    + "' covers what identifies an object; of the metadata, only labels and annotations can be named");
        }
        return new FieldPath(text, steps);
    }

    /** A key may begin with a dot, as {@code .dockerconfigjson} does. */
    private static List<String> dotted(String text) {
        String marked = DOTTED.matcher(text).replaceAll("\0");
        List<MatchResult> found = STEP.matcher(marked).results().toList();
        return found.isEmpty() || found.get(found.size() - 1).end() != marked.length()
                ? List.of()
                : found.stream()
                        .map(step ->
                                requireNonNullElse(step.group(1), step.group(2)).replace('\0', '.'))
                        .toList();
    }

    /** Replaces each value at this path; a missing node removes it. */
    public void edit(JsonNode root, UnaryOperator<JsonNode> replacement) {
        edit(root, 0, replacement);
    }

    private JsonNode edit(JsonNode node, int depth, UnaryOperator<JsonNode> replacement) {
        if (depth == steps.size()) {
            return replacement.apply(node);
        }
        String step = steps.get(depth);
        if (node instanceof ObjectNode object) {
            for (int end = depth + 1; end <= steps.size(); end++) {
                String key = String.join(".", steps.subList(depth, end));
                for (String name : key.equals("*")
                        ? List.copyOf(object.propertyNames())
                        : object.has(key) ? List.of(key) : List.<String>of()) {
                    object.set(name, edit(object.get(name), end, replacement));
                }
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

    /** As it was understood. */
    @Override
    public String toString() {
        return steps.stream()
                .map(step -> step.matches("[\\w-]+") ? "." + step : "[" + step + "]")
                .collect(Collectors.joining())
                .replaceFirst("^\\.", "");
    }
}
