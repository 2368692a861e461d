package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Keeps a status apply from undoing other controllers' conditions. A reconciler copies the list that it has read, and
 * changes its own condition. The rest of that copy says nothing, and may be stale.
 */
public record ConditionsWriter(String fieldManager, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        Observed state = write.observed();
        Supplier<JsonNode> asRead = write.statusAsRead();
        if (state == null || asRead == null) {
            return next.write(write);
        }
        return next.write(write.editing("", body -> {
            if (body.at("/status/conditions") instanceof ArrayNode wanted) {
                JsonNode read = asRead.get();
                if (!read.isMissingNode()) {
                    merge(wanted, byType(read.path("conditions")), state);
                }
            }
            if (write.keepsRestOfStatus()) {
                keepRest(body.withObject("/status"), state);
            }
        }));
    }

    private void keepRest(ObjectNode wanted, Observed state) {
        ManagedFields fields = state.managedFields();
        if (fields == null) {
            throw new NeedsLiveState();
        }
        held(
                        state.tree().path("status"),
                        fields.appliedBy(fieldManager, "status").path("f:status"))
                .forEachEntry(wanted::putIfAbsent);
    }

    /** The part of a value that we hold. A list counts as a whole. */
    private static JsonNode held(JsonNode live, JsonNode fields) {
        ObjectNode part = Json.object();
        live.forEachEntry((name, value) -> {
            JsonNode field = fields.path("f:" + name);
            if (!field.isMissingNode()) {
                part.set(name, value.isObject() && !field.isEmpty() ? held(value, field) : value);
            }
        });
        return part;
    }

    private void merge(ArrayNode wanted, Map<String, JsonNode> read, Observed state) {
        Map<String, JsonNode> live = byType(state.content().at("/status/conditions"));
        Map<String, JsonNode> merged = byType(wanted);
        if (merged.size() != wanted.size()) {
            return; // Not conditions by the convention.
        }
        ManagedFields fields = state.managedFields();
        Set<String> untouched = new LinkedHashSet<>(merged.keySet());
        untouched.removeIf(type -> !Objects.equals(merged.get(type), read.get(type)));
        live.keySet().stream()
                .filter(type -> !read.containsKey(type) && !merged.containsKey(type))
                .forEach(untouched::add);
        for (String type : untouched) {
            if (!live.containsKey(type) || (fields != null && isAnothers(fields, type))) {
                merged.remove(type);
            } else {
                merged.put(type, live.get(type).deepCopy());
            }
        }
        wanted.removeAll().addAll(merged.values());
    }

    /** Where the list is merged by type, leaving a condition out keeps it, and lets its own controller remove it. */
    private boolean isAnothers(ManagedFields fields, String type) {
        String pointer = "/f:status/f:conditions/k:"
                + Json.text(Json.object().put("type", type)).replace("~", "~0").replace("/", "~1");
        return fields.isApplied(pointer)
                && fields.appliedBy(fieldManager, "status").at(pointer).isMissingNode();
    }

    private static Map<String, JsonNode> byType(JsonNode conditions) {
        Map<String, JsonNode> byType = new LinkedHashMap<>();
        conditions
                .valueStream()
                .filter(condition -> condition.path("type").isString())
                .forEach(condition -> byType.put(condition.path("type").asString(), condition));
        return byType;
    }
}
