package dev.watchkeeper.webhook;

import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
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
        return ConvertedWrite.of(request, converter, room)
                .map(write -> Json.bytes(AdmissionHook.allowing(
                        write.object(),
                        new Pruning(write)
                                .of(
                                        request.apply("options")
                                                .tree()
                                                .path("fieldManager")
                                                .asString(""),
                                        request.apply("subResource").text()))))
                .orElseGet(() -> PROBE.answer(raw, room));
    }

    private static final class Pruning {
        private final ConvertedWrite write;
        private final ObjectNode result;
        private final ManagedFields managers;
        private List<ObjectNode> seen = List.of();

        Pruning(ConvertedWrite write) {
            this.write = write;
            result = write.object().deepCopy();
            managers = new ManagedFields(result.at("/metadata/managedFields"));
        }

        ObjectNode of(String manager, String subresource) {
            var before = new ManagedFields(write.old().at("/metadata/managedFields"));
            if (before.appliedVersion(manager, subresource).equals(write.version())
                    && managers.appliedVersion(manager, subresource).equals(write.version())) {
                ObjectNode held = Json.object();
                managers.entries()
                        .valueStream()
                        .filter(entry -> Converter.apiVersion(entry).equals(write.version()))
                        .forEach(entry -> ManagedFields.addAll(held, entry.path("fieldsV1")));
                ObjectNode applied = Json.object();
                ManagedFields.addAll(applied, before.appliedBy(manager, subresource));
                prune(result, applied.without("f:metadata"), held);
            }
            return result;
        }

        /** {@code applied} and {@code held} are sets of fields: those of the last apply, and everyone's now. */
        private void prune(JsonNode value, JsonNode applied, JsonNode held) {
            applied.forEachEntry((name, inner) -> {
                if (value instanceof ObjectNode object && name.startsWith("f:") && object.has(name.substring(2))) {
                    String field = name.substring(2);
                    JsonNode member = object.get(field);
                    if (held.has(name) || !isUnseen(() -> object.remove(field), () -> object.set(field, member))) {
                        prune(member, inner, held.path(name));
                    }
                } else if (value instanceof ArrayNode list) {
                    for (int i = list.size() - 1; i >= 0; i--) {
                        int index = i;
                        JsonNode element = list.get(i);
                        if (ManagedFields.identifies(name, element)
                                && (held.has(name)
                                        || !isUnseen(() -> list.remove(index), () -> list.insert(index, element)))) {
                            prune(element, inner, held.path(name));
                        }
                    }
                }
            });
        }

        /** Keeps a removal unless the manager of another version would see it, as the value may be that manager's. */
        private boolean isUnseen(Runnable remove, Runnable undo) {
            if (seen.isEmpty()) {
                seen = asOthersSeeIt();
            }
            remove.run();
            boolean unseen = !seen.isEmpty() && seen.equals(asOthersSeeIt());
            if (!unseen) {
                undo.run();
            }
            return unseen;
        }

        /** Empty if there is no such manager, or the object cannot be converted. */
        private List<ObjectNode> asOthersSeeIt() {
            List<Optional<ObjectNode>> views = managers.entries()
                    .valueStream()
                    .map(Converter::apiVersion)
                    .filter(version -> !version.equals(write.version()))
                    .distinct()
                    .map(version -> write.convert(result, version).map(there -> Difference.content(there.object())))
                    .toList();
            return views.stream().allMatch(Optional::isPresent)
                    ? views.stream().flatMap(Optional::stream).toList()
                    : List.of();
        }
    }
}
