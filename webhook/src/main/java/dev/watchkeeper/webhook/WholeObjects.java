package dev.watchkeeper.webhook;

import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads an object that omits fields, in the version that has them all. Thread-safe. */
final class WholeObjects {
    private final Client client;

    /** A read may need a conversion itself, which must not read again. */
    private final Set<JsonNode> reading = ConcurrentHashMap.newKeySet();

    WholeObjects(Client client) {
        this.client = client;
    }

    Optional<ObjectNode> read(JsonNode partial, String apiVersion) {
        JsonNode uid = partial.at("/metadata/uid");
        if (!reading.add(uid)) {
            return Optional.empty();
        }
        try {
            return client.fetch(Kind.of(apiVersion, partial.path("kind").asString("")), Converter.keyOf(partial))
                    .map(object -> (ObjectNode) Json.treeOf(object))
                    .filter(whole -> whole.at("/metadata/uid").equals(uid));
        } catch (ApiException unknown) {
            return Optional.empty();
        } finally {
            reading.remove(uid);
        }
    }
}
