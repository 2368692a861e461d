package dev.watchkeeper.webhook;

import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import tools.jackson.databind.JsonNode;

/** Makes a tree into an object that a client can write. */
final class Untyped {
    private Untyped() {}

    static GenericKubernetesResource of(JsonNode object) {
        return Codec.decodeWhatFits(
                JsonCodec.standard(),
                Kind.of(
                        object.path("apiVersion").asString(),
                        object.path("kind").asString()),
                Json.bytes(object));
    }
}
