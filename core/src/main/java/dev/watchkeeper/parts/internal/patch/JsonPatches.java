package dev.watchkeeper.parts.internal.patch;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.zjsonpatch.JsonPatch;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** JSON merge patches, and JSON Patches with the library that either version of fabric8 brings. */
public final class JsonPatches {
    private JsonPatches() {}

    /** The JSON Patch from one document to another. */
    public static JsonNode diff(JsonNode from, JsonNode to) {
        return zjsonpatch(io.fabric8.zjsonpatch.JsonDiff.class, "asJson", from, to);
    }

    /** Throws {@link IllegalArgumentException} if the JSON Patch does not fit the document. */
    public static JsonNode apply(JsonNode operations, JsonNode document) {
        return zjsonpatch(JsonPatch.class, "apply", operations, document);
    }

    /** A JSON merge patch, applied in place. */
    public static JsonNode merged(JsonNode target, JsonNode patch) {
        if (!patch.isObject()) {
            return patch;
        }
        ObjectNode result = target instanceof ObjectNode object ? object : Json.object();
        patch.forEachEntry((name, value) -> result.set(name, merged(result.path(name), value)));
        return result.removeNulls();
    }

    /** The library takes the trees of fabric8's own Jackson. */
    private static JsonNode zjsonpatch(Class<?> type, String name, JsonNode first, JsonNode second) {
        Method method = Arrays.stream(type.getMethods())
                .filter(each -> each.getName().equals(name) && each.getParameterCount() == 2)
                .findFirst()
                .orElseThrow();
        Class<?> tree = method.getReturnType();
        JsonCodec codec = JsonCodec.standard();
        try {
            return codec.tree(
                    method.invoke(null, codec.decode(Json.bytes(first), tree), codec.decode(Json.bytes(second), tree)));
        } catch (InvocationTargetException e) {
            throw new IllegalArgumentException(requireNonNull(e.getCause()).getMessage(), e);
        } catch (IllegalAccessException | JsonCodec.Mismatch e) {
            throw new IllegalStateException(e);
        }
    }
}
