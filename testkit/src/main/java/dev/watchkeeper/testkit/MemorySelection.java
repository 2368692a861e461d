package dev.watchkeeper.testkit;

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

    String eventsAfter(long version, MemoryObjects objects) {
        var lines = new StringBuilder();
        for (MemoryObjects.Change change : objects.history) {
            if (change.version() > version
                    && change.kind().equals(collection.kind())
                    && (covers(change.before()) || covers(change.after()))) {
                ObjectNode object = requireNonNull(covers(change.after()) ? change.after() : change.before())
                        .deepCopy();
                object.withObject("/metadata").put("resourceVersion", Long.toString(change.version()));
                lines.append(event(
                        !covers(change.after()) ? "DELETED" : covers(change.before()) ? "MODIFIED" : "ADDED", object));
            }
        }
        return lines + event("BOOKMARK", header(objects));
    }

    private ObjectNode header(MemoryObjects objects) {
        return Json.object()
                .put("apiVersion", collection.kind().apiVersion())
                .put("kind", collection.kind().kind())
                .set("metadata", Json.object().put("resourceVersion", Long.toString(objects.version())));
    }

    private static String event(String type, JsonNode object) {
        return Json.object().put("type", type).set("object", object) + "\n";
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
