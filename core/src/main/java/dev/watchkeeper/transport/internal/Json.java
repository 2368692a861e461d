package dev.watchkeeper.transport.internal;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamWriteConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The one Jackson configuration: fabric8's, less the cost of canonical property names. */
public final class Json {
    /** Decoding recurses, so it bears less nesting than the scanner. */
    public static final int MAX_DECODED_DEPTH = 1000;

    private static final class Mapper {
        static final ObjectMapper INSTANCE = new Fabric8()
                .configure(JsonMapper.builder(JsonFactory.builder()
                                .disable(TokenStreamFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
                                .streamReadConstraints(StreamReadConstraints.builder()
                                        .maxNestingDepth(MAX_DECODED_DEPTH)
                                        .build())
                                .streamWriteConstraints(StreamWriteConstraints.builder()
                                        .maxNestingDepth(MAX_DECODED_DEPTH)
                                        .build())
                                .build())
                        .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
                        .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                        .build());
    }

    /** fabric8 shows its mapper's settings only to a subclass. */
    private static final class Fabric8 extends KubernetesSerialization {
        ObjectMapper configure(ObjectMapper mapper) {
            return configureMapper(mapper);
        }
    }

    private Json() {}

    public static ObjectMapper mapper() {
        return Mapper.INSTANCE;
    }

    public static JsonNode tree(byte[] json) {
        return mapper().readTree(json);
    }

    /** By way of bytes, so that numbers get the node types that the server's would. */
    public static JsonNode treeOf(Object value) {
        return tree(bytes(value));
    }

    public static byte[] bytes(Object value) {
        return mapper().writeValueAsBytes(value);
    }

    public static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }
}
