package dev.watchkeeper.parts.internal.plan;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.write.Write;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * An object's {@code managedFields} after a planned take-over. The server still has the old ones, so its dry run of an
 * apply keeps those fields of the former manager that the real apply would remove.
 */
record TakenOver(ManagedFields holders) {
    /**
     * Corrects the answer to an apply. The server sees the result once more, as it gives some fields their defaults.
     */
    ObjectNode correct(ObjectNode answer, Write apply, String manager, ObjectNode stored, StandIn server) {
        JsonNode held = holders.appliedBy(manager, apply.subresource());
        var now = new ManagedFields(answer.at("/metadata/managedFields"));
        ObjectNode kept = now.heldBy(manager);
        ManagedFields.addAll(kept, now.appliedBy(manager, apply.subresource()));
        for (JsonNode entry : holders.entries()) {
            if (!entry.path("manager").asString("").equals(manager)) {
                ManagedFields.addAll(kept, entry.path("fieldsV1"));
            }
        }
        ObjectNode pruned = answer.deepCopy();
        prune(pruned, held, kept);
        if (pruned.equals(answer)) {
            return answer;
        }
        ObjectNode corrected = server.reach(pruned, apply, stored);
        corrected.withObject("/metadata").set("managedFields", now.entries());
        return corrected;
    }

    /** Removes from a value what one set of {@code fieldsV1} covers and another does not. */
    private static void prune(JsonNode value, JsonNode held, JsonNode kept) {
        held.forEachEntry((name, inner) -> {
            if (value instanceof ArrayNode list) {
                list.removeIf(element -> ManagedFields.identifies(name, element) && !kept.has(name));
                list.valueStream()
                        .filter(element -> ManagedFields.identifies(name, element))
                        .forEach(element -> prune(element, inner, kept.path(name)));
            } else if (value instanceof ObjectNode object && name.startsWith("f:")) {
                JsonNode field = object.path(name.substring(2));
                prune(field, inner, kept.path(name));
                if (!kept.has(name) && (inner.isEmpty() || field.isEmpty())) {
                    object.remove(name.substring(2));
                }
            }
        });
    }
}
