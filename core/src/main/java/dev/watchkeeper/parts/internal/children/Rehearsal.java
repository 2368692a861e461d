package dev.watchkeeper.parts.internal.children;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.function.UnaryOperator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A child beside the object that would replace it, as a dry run has made that. Both have passed defaulting and
 * admission. They are compared in the fields that we set in either, as the rest holds what is different each time, such
 * as the name of a Pod's token volume. Pure.
 */
final class Rehearsal {
    private final JsonNode old;
    private final JsonNode fresh;
    private final ObjectNode wanted;
    private final ObjectNode ours;

    Rehearsal(Observed old, JsonNode fresh, String manager) {
        this.old = old.tree();
        this.fresh = fresh;
        wanted = new ManagedFields(fresh.at("/metadata/managedFields")).heldBy(manager);
        ours = requireNonNullElse(old.managedFields(), ManagedFields.NONE).heldBy(manager);
        ManagedFields.addAll(ours, wanted);
        ours.remove("f:metadata");
    }

    /** Whether the new object would differ in a field, named as a refusal names it. A rule on the root names none. */
    boolean changes(String field) {
        String pointer = pointerTo(field);
        JsonNode before = extract(old, ours).at(pointer);
        JsonNode after = extract(fresh, ours).at(pointer);
        boolean setByOthers = before.isMissingNode() && after.isMissingNode();
        return setByOthers ? !old.at(pointer).equals(fresh.at(pointer)) : !before.equals(after);
    }

    /** Makes an apply want, in fields that would not change, the values that admission has given them. */
    UnaryOperator<Write> asAdmitted(List<String> fields) {
        JsonNode admitted = extract(old, wanted);
        return write -> write.editing(
                "+admitted",
                body -> fields.stream().map(Rehearsal::pointerTo).forEach(pointer -> {
                    if (pointer.isEmpty()) {
                        body.setAll(((ObjectNode) admitted.deepCopy()).without("metadata"));
                    } else if (!admitted.at(pointer).isMissingNode()) {
                        int last = pointer.lastIndexOf('/');
                        body.withObject(pointer.substring(0, last))
                                .set(pointer.substring(last + 1), admitted.at(pointer));
                    }
                }));
    }

    /** It stops at the first list or map, as positions in what is extracted are not those in the object. */
    private static String pointerTo(String field) {
        String path = field.replaceFirst("\\[.*", "");
        return path.matches("\\w+(\\.\\w+)*") ? "/" + path.replace('.', '/') : "";
    }

    /** The part of a value that a set of {@code fieldsV1} covers. */
    private static JsonNode extract(JsonNode value, JsonNode set) {
        if (set.isEmpty() || !value.isContainer()) {
            return value;
        }
        if (value.isObject()) {
            ObjectNode part = Json.object();
            value.forEachEntry((name, inner) -> {
                if (set.has("f:" + name)) {
                    part.set(name, extract(inner, set.path("f:" + name)));
                }
            });
            return part;
        }
        ArrayNode part = Json.object().arrayNode();
        value.forEach(element -> set.properties().stream()
                .filter(member -> ManagedFields.identifies(member.getKey(), element))
                .findFirst()
                .ifPresent(member -> part.add(extract(element, member.getValue()))));
        return part;
    }
}
