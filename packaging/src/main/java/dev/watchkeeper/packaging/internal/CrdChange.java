package dev.watchkeeper.packaging.internal;

import dev.watchkeeper.runtime.internal.Text;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * An unsafe difference between two states of a CRD.
 *
 * @param version empty if it concerns them all
 * @param field the path of a field that would be dropped, with {@code *} for each element; otherwise empty
 */
public record CrdChange(String crd, String version, String what, List<String> field) {
    /** Whether an object holds the field that would be dropped. */
    public boolean drops(JsonNode object) {
        Stream<JsonNode> values = Stream.of(object);
        for (String step : field) {
            values = values.flatMap(
                    value -> step.equals("*") ? value.valueStream() : Stream.ofNullable(value.get(step)));
        }
        return values.findAny().isPresent();
    }

    @Override
    public String toString() {
        return Text.line(crd + (version.isEmpty() ? "" : " " + version) + ": " + what, 1000);
    }
}
