package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Collection;
import java.util.Comparator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * One change to one field of a spec.
 *
 * @param field such as {@code spec.ports[*].name}
 * @param value the missing node if it removes the field
 * @param rank 0 for a field's likeliest edit
 * @param unit the outermost Kubernetes type that the field is part of, or else the field
 * @param variant edits of one unit exclude each other if this differs
 */
public record Edit(String field, JsonNode value, Sort sort, int rank, String unit, int variant, Place place) {
    public enum Sort {
        /** Of a field that has none of its own: a value, a list of values, or a map. */
        VALUE,
        /** It adds or removes something with fields. */
        SHAPE,
        /** To a value that other kinds are likely to refuse. */
        HOSTILE,
        /** Inside a Kubernetes type, to a value that is valid there. */
        EMBEDDED,
        /** The same where Kubernetes allows no later change. */
        IMMUTABLE,
        /** Of a field that Kubernetes refuses or drops in most workloads. */
        UNUSABLE
    }

    public boolean isEmbedded() {
        return sort.compareTo(Sort.EMBEDDED) >= 0;
    }

    Edit withValue(JsonNode other) {
        return new Edit(field, other, sort, rank + 1, unit, variant, place);
    }

    public String title() {
        return value.isMissingNode()
                ? "remove " + field
                : "set " + field + " to " + Text.shorten(Json.text(value), 120);
    }

    /** A copy of an object with some edits, and with the places of some others. */
    public static ObjectNode apply(ObjectNode object, Collection<Edit> edits, Collection<Edit> places) {
        ObjectNode copy = object.deepCopy();
        edits.stream()
                .sorted(Comparator.comparing(edit -> !edit.isEmbedded()))
                .forEach(edit ->
                        edit.place.changing(old -> edit.value.deepCopy()).accept(copy));

        places.forEach(edit -> edit.place.changing(old -> old).accept(copy));
        closeGaps(copy);
        return copy;
    }

    /** Each edit has its own position in a list, and some of those before it may not have been made. */
    private static void closeGaps(JsonNode node) {
        if (node instanceof ArrayNode list) {
            list.removeIf(JsonNode::isMissingNode);
        }
        node.forEach(Edit::closeGaps);
    }
}
