package dev.watchkeeper.recorder.internal.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What one entry of {@code managedFields} holds at and below some field.
 *
 * @param isAtomicList whether the field lies in a list that the entry holds as a whole
 */
record FieldSet(JsonNode entry, JsonNode members, boolean isAtomicList) {
    static List<FieldSet> of(JsonNode managedFields) {
        return managedFields
                .valueStream()
                .map(entry -> new FieldSet(entry, entry.path("fieldsV1"), false))
                .toList();
    }

    /** The names of a list's keys, as its schema has them; none if the sets do not tell. */
    static List<String> keysIn(List<FieldSet> sets) {
        return sets.stream()
                .flatMap(set -> set.members.propertyNames().stream())
                .filter(name -> name.startsWith("k:"))
                .findFirst()
                .map(name ->
                        List.copyOf(Json.tree(name.substring(2).getBytes(UTF_8)).propertyNames()))
                .orElse(List.of());
    }

    /** A map without members may be held whole, or may have lost the entry's keys. So it holds no member. */
    Optional<FieldSet> member(String name) {
        return isAtomicList ? Optional.of(this) : below("f:" + name);
    }

    Optional<FieldSet> element(JsonNode element) {
        if (members.isEmpty()) {
            return Optional.of(new FieldSet(entry, members, true));
        }
        List<String> keys = keysIn(List.of(this));
        return element instanceof ObjectNode object && !keys.isEmpty()
                ? below("k:"
                        + new String(
                                Json.sortedBytes(Json.object().setAll(object).retain(keys)), UTF_8))
                : below("v:" + (element.isMissingNode() ? "" : Json.text(element)));
    }

    private Optional<FieldSet> below(String step) {
        return members.optional(step).map(inner -> new FieldSet(entry, inner, false));
    }
}
