package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Base64;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The bodies of writes, from the JSON of users' objects. */
public final class Bodies {
    private Bodies() {}

    public static ObjectNode forCreate(byte[] json) {
        var body = (ObjectNode) Json.tree(json);
        body.withObject("/metadata").remove(List.of("managedFields", "namespace", Codec.PARTIAL_MARK));
        return body;
    }

    public static ObjectNode forApply(Target<?> target, byte[] json) {
        ObjectNode body = forCreate(json).without("status");
        // The server moves stringData to data but not its ownership, so a key that is left out later would stay.
        if (target.kind().name().equals("Secret")
                && target.kind().group().isEmpty()
                && body.remove("stringData") instanceof ObjectNode text) {
            text.forEachEntry((key, value) ->
                    body.withObject("/data").put(key, Base64.getEncoder().encodeToString(utf8(value.asString("")))));
        }
        return body;
    }

    /** Half a surrogate pair becomes the replacement character, as it does on the server. */
    private static byte[] utf8(String text) {
        return text.replaceAll("\\p{Cs}", "\uFFFD").getBytes(UTF_8);
    }

    /** A null member counts as left out. */
    public static ObjectNode forStatus(Target<?> target, byte[] status) {
        ObjectNode body = Json.object()
                .put("apiVersion", target.kind().apiVersion())
                .put("kind", target.kind().name());
        body.putObject("metadata").put("name", target.key().name());
        dropNulls(body.set("status", Json.tree(status)));
        return body;
    }

    /** An object's status in the same form; empty if it has none. */
    public static JsonNode status(JsonNode object) {
        dropNulls(object);
        return object.has("status") ? object.get("status") : Json.object();
    }

    private static void dropNulls(JsonNode node) {
        if (node instanceof ObjectNode object) {
            object.removeNulls();
        }
        node.values().forEach(Bodies::dropNulls);
    }
}
