package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * The runtime's own work on JSON trees. It uses Jackson 3's parser and nodes, and no mapper: a mapper needs a newer
 * jackson-annotations than a project on Jackson 2 may have. A node's {@code toString()} builds one, so use
 * {@link #text}.
 */
public final class Json {

    private Json() {}

    /** The missing node, if there is nothing but white space. */
    public static JsonNode tree(byte[] json) {
        return TreeReader.read(json);
    }

    public static JsonNode tree(InputStream json) {
        return TreeReader.read(json);
    }

    /** By way of bytes, so that numbers get the node types that the server's would. */
    public static JsonNode treeOf(Object value) {
        return tree(bytes(value));
    }

    /** Trees, maps, collections and scalars are written here, and anything else as fabric8 does by default. */
    public static byte[] bytes(Object value) {
        return TreeWriter.bytes(value, false, Json::encodeInstance);
    }

    /** With each object's members in the order of their names. */
    public static byte[] sortedBytes(JsonNode tree) {
        return TreeWriter.bytes(tree, true, Json::encodeInstance);
    }

    public static String text(JsonNode tree) {
        return new String(bytes(tree), UTF_8);
    }

    public static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }

    /** Making the codec takes a new process a quarter of a second, so it waits until it is needed. */
    private static byte[] encodeInstance(Object value) {
        return JsonCodec.standard().encodeInstance(value);
    }
}
