package dev.watchkeeper.transport.internal;

import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Reads and writes users' classes. The runtime's own work on JSON goes through {@link Json} and the scanner instead.
 */
public final class JsonCodec {
    private static final int MOST_FIELDS_DROPPED = 1000;

    /** JSON does not fit a class. The message says where, and never quotes a value, which may be a secret. */
    public static final class Mismatch extends Exception {
        private static final long serialVersionUID = 1L;

        private Mismatch(String where) {
            super(where, null, false, false);
        }
    }

    private final Supplier<ObjectMapper> mapper;

    /** The mapper is asked for at each use, so that a process that decodes nothing never builds one. */
    public JsonCodec(Supplier<ObjectMapper> mapper) {
        this.mapper = mapper;
    }

    public static JsonCodec standard() {
        return new JsonCodec(Json::mapper);
    }

    public byte[] encode(Object value) {
        return mapper.get().writeValueAsBytes(value);
    }

    /** By way of bytes, so that numbers get the node types that the server's would. */
    public JsonNode tree(Object value) {
        return Json.tree(encode(value));
    }

    public <T> T decode(byte[] json, Class<T> type) throws Mismatch {
        try {
            return mapper.get().readValue(json, type);
        } catch (StreamConstraintsException | StackOverflowError e) {
            throw new Mismatch(": it is nested deeper than " + Json.MAX_DECODED_DEPTH
                    + " levels, or has a name or number too long to decode");
        } catch (JacksonException e) {
            throw new Mismatch(" at "
                    + e.getPath().stream()
                            .map(step -> step.getPropertyName() != null
                                    ? "." + step.getPropertyName()
                                    : "[" + step.getIndex() + "]")
                            .collect(Collectors.joining(""))
                    + (e instanceof MismatchedInputException mismatch && mismatch.getTargetType() != null
                            ? ", which must be " + mismatch.getTargetType().getSimpleName()
                            : " (" + e.getClass().getSimpleName() + ")"));
        }
    }

    /** Decodes as much as fits the class, leaving out each field that does not. Empty if that cannot be told. */
    public <T> Optional<T> decodeWhatFits(byte[] json, Class<T> type) {
        try {
            JsonNode tree = Json.tree(json);
            for (int dropped = 0; dropped < MOST_FIELDS_DROPPED; dropped++) {
                try {
                    return Optional.of(mapper.get().readValue(Json.bytes(tree), type));
                } catch (JacksonException e) {
                    if (!drop(tree, e.getPath())) {
                        break;
                    }
                }
            }
            return Optional.empty();
        } catch (JacksonException | StackOverflowError tooDeep) {
            return Optional.empty();
        }
    }

    /** Removes the last node along a path that the tree has. */
    private static boolean drop(JsonNode tree, List<JacksonException.Reference> path) {
        BooleanSupplier removal = () -> false;
        JsonNode node = tree;
        for (JacksonException.Reference step : path) {
            String name = step.getPropertyName();
            if (name != null && node instanceof ObjectNode object && object.has(name)) {
                removal = () -> object.remove(name) != null;
                node = object.get(name);
            } else if (name == null && node instanceof ArrayNode array && array.has(step.getIndex())) {
                removal = () -> array.remove(step.getIndex()) != null;
                node = array.get(step.getIndex());
            } else {
                break;
            }
        }
        return removal.getAsBoolean();
    }
}
