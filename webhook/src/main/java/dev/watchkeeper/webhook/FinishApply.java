package dev.watchkeeper.webhook;

import static dev.watchkeeper.client.internal.state.ManagedFields.partOf;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A mutating hook that removes what an apply no longer wants, and only its version has. The server takes the object
 * through the version of each manager while it prunes, and such a field comes back from the annotation.
 */
record FinishApply(Converter converter) implements Hook {
    static final String PATH = "/finish-apply";

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request = raw.members("object", "oldObject", "subResource", "options");
        String manager = request.apply("options").tree().path("fieldManager").asString("");
        String subresource = request.apply("subResource").text();
        return ConvertedWrite.of(request, converter, room)
                .map(write -> AdmissionHook.allowing(write.object(), new Pruning(write).after(manager, subresource)))
                .map(Json::bytes)
                .orElseGet(() -> PROBE.answer(raw, room));
    }

    private static final class Pruning {
        private final ConvertedWrite write;
        private final ObjectNode result;
        private final ManagedFields managers;

        /** Sets of fields, by the version through which they are held. */
        private final Map<String, ObjectNode> held = new HashMap<>();

        private final Map<String, Optional<Converter.Converted>> unpruned = new HashMap<>();

        Pruning(ConvertedWrite write) {
            this.write = write;
            result = write.object().deepCopy();
            managers = new ManagedFields(result.at("/metadata/managedFields"));
            for (JsonNode entry : managers.entries()) {
                ManagedFields.addAll(
                        held.computeIfAbsent(Converter.apiVersion(entry), unused -> Json.object()),
                        content(entry.path("fieldsV1")));
            }
        }

        private static JsonNode content(JsonNode set) {
            return set instanceof ObjectNode fields
                    ? Json.object().setAll(fields).without("f:metadata")
                    : set;
        }

        ObjectNode after(String manager, String subresource) {
            var before = new ManagedFields(write.old().at("/metadata/managedFields"));
            JsonNode heldHere = held.remove(write.version());
            if (heldHere != null
                    && !held.isEmpty()
                    && before.appliedVersion(manager, subresource).equals(write.version())
                    && managers.appliedVersion(manager, subresource).equals(write.version())) {
                prune(result, content(before.appliedBy(manager, subresource)), heldHere);
            }
            return result;
        }

        /** {@code applied} and {@code wanted} are sets of fields: those of the last apply, and everyone's now. */
        private void prune(JsonNode value, JsonNode applied, JsonNode wanted) {
            applied.forEachEntry((name, inner) -> {
                JsonNode part = partOf(value, name);
                if (!part.isMissingNode() && (wanted.has(name) || !remove(value, name, part))) {
                    prune(part, inner, wanted.path(name));
                }
            });
        }

        /** Unless that would change what a manager holds through another version. */
        private boolean remove(JsonNode value, String name, JsonNode part) {
            Runnable undo;
            if (value instanceof ArrayNode list) {
                int index = list.valueStream().toList().indexOf(part);
                list.remove(index);
                undo = () -> list.insert(index, part);
            } else {
                ((ObjectNode) value).remove(name.substring(2));
                undo = () -> ((ObjectNode) value).set(name.substring(2), part);
            }
            boolean harmless = held.entrySet().stream().allMatch(other -> isIntact(other.getKey(), other.getValue()));
            if (!harmless) {
                undo.run();
            }
            return harmless;
        }

        private boolean isIntact(String version, JsonNode set) {
            return unpruned.computeIfAbsent(version, unused -> write.convert(write.object(), version))
                    .flatMap(before -> write.convert(result, version)
                            .map(after -> areAlikeIn(set, before.object(), after.object())))
                    .orElse(false);
        }

        private static boolean areAlikeIn(JsonNode set, JsonNode before, JsonNode after) {
            return set.propertyStream().allMatch(member -> {
                JsonNode was = partOf(before, member.getKey());
                JsonNode is = partOf(after, member.getKey());
                boolean isLeaf = member.getValue().isEmpty() || is.isMissingNode();
                return isLeaf ? was.equals(is) : areAlikeIn(member.getValue(), was, is);
            });
        }
    }
}
