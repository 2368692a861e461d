package dev.watchkeeper.memory.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.internal.spec.FieldSelector;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What one list or watch of the server in memory covers. */
final class MemorySelection {

    private final MemoryObjects.Address collection;
    private final Selector labels;
    private final FieldSelector fields;

    MemorySelection(MemoryObjects.Address collection, Map<String, String> query) {
        this.collection = collection;
        labels = Selector.parse(query.getOrDefault("labelSelector", ""));
        fields = new FieldSelector(query.getOrDefault("fieldSelector", ""));
        fields.fields()
                .filter(field -> !KindRules.isSelectable(collection.kind(), field))
                .findFirst()
                .ifPresent(field -> {
                    throw new MemoryRefusal(400, "BadRequest", "", "field label not supported: " + field);
                });
    }

    JsonNode list(MemoryObjects objects) {
        ObjectNode list = header(objects).put("kind", collection.kind().kind() + "List");
        list.putArray("items")
                .addAll(objects.all(collection.kind()).stream()
                        .filter(this::covers)
                        .toList());
        return list;
    }

    /** What a watch without a resourceVersion begins with. */
    byte[] initialEvents(MemoryObjects objects) {
        var events = new ByteArrayOutputStream();
        list(objects)
                .path("items")
                .forEach(object -> events.writeBytes(
                        Json.bytes(Json.object().put("type", "ADDED").set("object", object))));
        return events.toByteArray();
    }

    /** Empty if the change does not concern this watch. */
    byte[] event(MemoryObjects.Change change) {
        boolean before = covers(change.before());
        boolean after = covers(change.after());
        if (!before && !after) {
            return new byte[0];
        }
        ObjectNode object = requireNonNull(after ? change.after() : change.before());
        if (!after) {
            object = object.deepCopy();
            object.withObject("/metadata").put("resourceVersion", Long.toString(change.version()));
        }
        return Json.bytes(Json.object()
                .put("type", !after ? "DELETED" : before ? "MODIFIED" : "ADDED")
                .set("object", object));
    }

    private ObjectNode header(MemoryObjects objects) {
        return Json.object()
                .put("apiVersion", collection.kind().apiVersion())
                .put("kind", collection.kind().kind())
                .set("metadata", Json.object().put("resourceVersion", Long.toString(objects.version())));
    }

    private boolean covers(@Nullable JsonNode object) {
        if (object == null) {
            return false;
        }
        String namespace = collection.key().namespace();
        Map<String, String> has = new HashMap<>();
        object.at("/metadata/labels").forEachEntry((name, value) -> has.put(name, value.asString()));
        return (namespace.isEmpty()
                        || namespace.equals(object.at("/metadata/namespace").asString("")))
                && labels.matches(has)
                && fields.matches(() -> KindRules.asSelected(collection.kind(), object));
    }
}
