package dev.watchkeeper.client.internal.state;

import dev.watchkeeper.runtime.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * A field that differs between two states of an object.
 *
 * @param steps names and indexes
 * @param hash of the new value, which is not kept
 */
public record FieldChange(List<Object> steps, int hash) {
    private static final Pattern PLAIN = Pattern.compile("[\\w-]+");

    /** The first {@code most} of them. A list whose length has changed counts as one field. */
    public static List<FieldChange> between(JsonNode before, JsonNode after, int most) {
        List<FieldChange> found = new ArrayList<>();
        collect(Trees.comparable(before), Trees.comparable(after), new ArrayList<>(), found, most);
        return found;
    }

    private static void collect(JsonNode before, JsonNode after, List<Object> at, List<FieldChange> found, int most) {
        if (found.size() >= most || before.equals(after)) {
            return;
        }
        Stream<?> steps;
        if ((before.isObject() || before.isMissingNode())
                && (after.isObject() || after.isMissingNode())
                && before.size() + after.size() > 0) {
            steps = Stream.concat(after.propertyNames().stream(), before.propertyNames().stream())
                    .distinct();
        } else if (before.isArray() && after.isArray() && before.size() == after.size()) {
            steps = IntStream.range(0, after.size()).boxed();
        } else {
            found.add(new FieldChange(List.copyOf(at), after.hashCode()));
            return;
        }
        steps.forEach(step -> {
            at.add(step);
            collect(child(before, step), child(after, step), at, found, most);
            at.remove(at.size() - 1);
        });
    }

    private static JsonNode child(JsonNode node, Object step) {
        return step instanceof Integer index ? node.path(index) : node.path((String) step);
    }

    /** Such as {@code spec.containers[0].image} or {@code metadata.labels["app.kubernetes.io/name"]}. */
    public String path() {
        String path = steps.stream()
                .map(step -> step instanceof Integer
                        ? "[" + step + "]"
                        : PLAIN.matcher((String) step).matches() ? "." + step : "[\"" + step + "\"]")
                .collect(Collectors.joining());
        return Text.line(path.startsWith(".") ? path.substring(1) : path, 300);
    }

    public JsonNode valueIn(JsonNode object) {
        JsonNode value = object;
        for (Object step : steps) {
            value = child(value, step);
        }
        return value;
    }

    /** Whether a set of managed fields holds this one. A list's elements are not told apart. */
    public boolean isIn(JsonNode fields) {
        return isIn(fields, 0);
    }

    private boolean isIn(JsonNode fields, int from) {
        if (fields.isMissingNode() || from == steps.size() || fields.isEmpty()) {
            return !fields.isMissingNode() && from > 0;
        }
        return steps.get(from) instanceof String name
                ? isIn(fields.path("f:" + name), from + 1)
                : fields.properties().stream()
                        .anyMatch(element -> !element.getKey().equals(".") && isIn(element.getValue(), from + 1));
    }
}
