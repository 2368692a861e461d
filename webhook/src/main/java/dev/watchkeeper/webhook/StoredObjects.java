package dev.watchkeeper.webhook;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads an object that is being converted as the server has it. Thread-safe. */
final class StoredObjects {
    private final BiFunction<Kind<?>, Key, Optional<?>> fetch;

    private final Set<JsonNode> reading = ConcurrentHashMap.newKeySet();
    private final Map<String, Boolean> states = Collections.synchronizedMap(new BoundedMap<>(10_000));

    StoredObjects(BiFunction<Kind<?>, Key, Optional<?>> fetch) {
        this.fetch = fetch;
    }

    /** Empty if it is not there. */
    Optional<ObjectNode> read(JsonNode object, String apiVersion) {
        return fetch.apply(Kind.of(apiVersion, object.path("kind").asString("")), Converter.keyOf(object))
                .map(found -> (ObjectNode) Json.treeOf(found))
                .filter(found -> found.at("/metadata/uid").equals(object.at("/metadata/uid")));
    }

    /** Notes a state that is on the server. */
    void remember(ObjectNode state) {
        states.put(digest(state), true);
    }

    /** A watch converts a state again when the object is next changed or deleted. */
    boolean hasHad(ObjectNode state) {
        return states.get(digest(state)) != null;
    }

    private static String digest(ObjectNode state) {
        ObjectNode bare = LostFields.withText(state, LostFields.textOf(state));
        bare.withObject("/metadata").remove(List.of("resourceVersion", "managedFields"));
        return Difference.digest(bare);
    }

    /** For a read that may need the very conversion which asks for it, and that must not read again. */
    Optional<ObjectNode> readOnce(JsonNode object, String apiVersion) {
        JsonNode uid = object.at("/metadata/uid");
        if (!reading.add(uid)) {
            return Optional.empty();
        }
        try {
            return read(object, apiVersion);
        } catch (ApiException unknown) {
            return Optional.empty();
        } finally {
            reading.remove(uid);
        }
    }
}
