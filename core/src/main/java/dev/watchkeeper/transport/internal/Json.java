package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamWriteConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.exc.StreamReadException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The runtime's own work on JSON trees. It uses Jackson 3's parser and nodes, and no mapper: a mapper needs a newer
 * jackson-annotations than a project on Jackson 2 may have. A node's {@code toString()} builds one, so use
 * {@link #text}.
 */
public final class Json {
    /** Decoding recurses, so it bears less nesting than the scanner. */
    public static final int MAX_DECODED_DEPTH = 1000;

    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    /** Canonical property names cost more than they save, since managed fields and labels make names without end. */
    static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(TokenStreamFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MAX_DECODED_DEPTH)
                    .build())
            .streamWriteConstraints(StreamWriteConstraints.builder()
                    .maxNestingDepth(MAX_DECODED_DEPTH)
                    .build())
            .build();

    private Json() {}

    /** The missing node, if there is nothing but white space. */
    public static JsonNode tree(byte[] json) {
        return whole(FACTORY.createParser(ObjectReadContext.empty(), json));
    }

    public static JsonNode tree(InputStream json) {
        return whole(FACTORY.createParser(ObjectReadContext.empty(), json));
    }

    private static JsonNode whole(JsonParser in) {
        try (in) {
            JsonNode tree = in.nextToken() == null ? MissingNode.getInstance() : read(in);
            if (in.nextToken() != null) {
                throw new StreamReadException(in, "there is more after the JSON value");
            }
            return tree;
        }
    }

    private static JsonNode read(JsonParser in) {
        return switch (in.currentToken()) {
            case START_OBJECT -> {
                ObjectNode object = NODES.objectNode();
                for (String name = in.nextName(); name != null; name = in.nextName()) {
                    in.nextToken();
                    object.set(name, read(in));
                }
                yield object;
            }
            case START_ARRAY -> {
                ArrayNode array = NODES.arrayNode();
                while (in.nextToken() != JsonToken.END_ARRAY) {
                    array.add(read(in));
                }
                yield array;
            }
            case VALUE_STRING -> NODES.stringNode(in.getString());
            case VALUE_NUMBER_INT ->
                switch (in.getNumberType()) {
                    case INT -> NODES.numberNode(in.getIntValue());
                    case LONG -> NODES.numberNode(in.getLongValue());
                    default -> NODES.numberNode(in.getBigIntegerValue());
                };
            case VALUE_NUMBER_FLOAT -> NODES.numberNode(in.getDoubleValue());
            case VALUE_TRUE, VALUE_FALSE -> NODES.booleanNode(in.getBooleanValue());
            default -> NODES.nullNode();
        };
    }

    /** By way of bytes, so that numbers get the node types that the server's would. */
    public static JsonNode treeOf(Object value) {
        return tree(bytes(value));
    }

    /** Trees, maps, collections and scalars are written here, and anything else as fabric8 does by default. */
    public static byte[] bytes(Object value) {
        return bytes(value, false, JsonCodec.standard());
    }

    /** With each object's members in the order of their names. */
    public static byte[] sortedBytes(JsonNode tree) {
        return bytes(tree, true, JsonCodec.standard());
    }

    public static String text(JsonNode tree) {
        return new String(bytes(tree), UTF_8);
    }

    static byte[] bytes(Object value, boolean sorted, JsonCodec classes) {
        var bytes = new ByteArrayOutputStream(256);
        try (JsonGenerator out = FACTORY.createGenerator(ObjectWriteContext.empty(), bytes)) {
            new TreeWriter(out, sorted, classes).write(value);
        }
        return bytes.toByteArray();
    }

    public static ObjectNode object() {
        return NODES.objectNode();
    }
}
