package dev.watchkeeper.testkit.internal.memory;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What one list or watch of the server in memory covers. */
final class MemorySelection {
    private static final Pattern FIELD = Pattern.compile("([\\w.]+)(==|!=|=)((?:\\\\.|[^,])*)");

    private final MemoryObjects.Address collection;
    private final Selector labels;
    private final String fields;

    MemorySelection(MemoryObjects.Address collection, Map<String, String> query) {
        this.collection = collection;
        labels = Selector.parse(query.getOrDefault("labelSelector", ""));
        fields = query.getOrDefault("fieldSelector", "");
    }

    JsonNode list(MemoryObjects objects) {
        ObjectNode list = header(objects).put("kind", collection.kind().kind() + "List");
        list.putArray("items")
                .addAll(objects.all(collection.kind()).stream()
                        .filter(this::covers)
                        .toList());
        return list;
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
                && FIELD.matcher(fields)
                        .results()
                        .allMatch(term -> object.at("/" + term.group(1).replace('.', '/'))
                                        .asString("")
                                        .equals(term.group(3).replaceAll("\\\\(.)", "$1"))
                                != term.group(2).equals("!="));
    }
}
