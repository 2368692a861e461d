package dev.watchkeeper.transport.internal.json;

import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads and writes users' classes as their fabric8 does. The runtime's own work goes through {@code Json} instead. */
public final class JsonCodec {
    private static final int MOST_FIELDS_DROPPED = 1000;

    /** JSON does not fit a class. The message says where, and never quotes a value, which may be a secret. */
    public static final class Mismatch extends Exception {
        private static final long serialVersionUID = 1L;

        private Mismatch(String where) {
            super(where, null, false, false);
        }
    }

    private static final JsonCodec STANDARD = new JsonCodec(null, new AtomicReference<>(), seen -> {});

    private final @Nullable KubernetesSerialization borrowed;
    private final Consumer<Object> observer;

    /** Built at first use, so that a process that decodes nothing never has one. */
    private final AtomicReference<@Nullable ClassMapper> mapper;

    private JsonCodec(
            @Nullable KubernetesSerialization borrowed,
            AtomicReference<@Nullable ClassMapper> mapper,
            Consumer<Object> observer) {
        this.borrowed = borrowed;
        this.mapper = mapper;
        this.observer = observer;
    }

    /** With fabric8's default settings. */
    public static JsonCodec standard() {
        return STANDARD;
    }

    public static JsonCodec of(Optional<KubernetesSerialization> borrowed) {
        return borrowed.map(settings -> settings instanceof ObservedSerialization ours ? ours.inner : settings)
                .map(settings -> new JsonCodec(settings, new AtomicReference<>(), STANDARD.observer))
                .orElse(STANDARD);
    }

    /** A codec with the same settings, which also shows each object that it encodes or has decoded to an observer. */
    public JsonCodec observedBy(Consumer<Object> next) {
        return new JsonCodec(borrowed, mapper, observer.andThen(next));
    }

    /** Shows the observer something that the codec neither encodes nor decodes. */
    public void observe(Object seen) {
        observer.accept(seen);
    }

    /** For a fabric8 client: the same settings, and the same observer. */
    public KubernetesSerialization serialization() {
        return ObservedSerialization.of(requireNonNullElseGet(borrowed, KubernetesSerialization::new), observer);
    }

    private ClassMapper mapper() {
        ClassMapper built = mapper.get();
        return built != null ? built : build();
    }

    private synchronized ClassMapper build() {
        ClassMapper built = mapper.get();
        if (built == null) {
            if (Fabric8.usesJackson2()) {
                built = borrowed == null ? new Jackson2Mapper() : new Jackson2Mapper(Fabric8.mapperOf(borrowed));
            } else {
                built = borrowed == null ? new Jackson3Mapper() : new Jackson3Mapper(Fabric8.mapperOf(borrowed));
            }
            mapper.set(built);
        }
        return built;
    }

    /** The mapper may be Jackson 2's, which would take our trees for beans. */
    public byte[] encode(Object value) {
        boolean ours = value instanceof JsonNode
                || (value instanceof List<?> list && list.stream().anyMatch(JsonNode.class::isInstance));
        return ours ? TreeWriter.bytes(value, false, this::encodeInstance) : encodeInstance(value);
    }

    byte[] encodeInstance(Object value) {
        observer.accept(value);
        return mapper().write(value);
    }

    /** By way of bytes, so that numbers get the node types that the server's would. */
    public JsonNode tree(Object value) {
        return TreeReader.read(encode(value));
    }

    public <T> T decode(byte[] json, Class<T> type) throws Mismatch {
        try {
            T decoded = mapper().read(json, type);
            observer.accept(decoded);
            return decoded;
        } catch (ClassMapper.Misfit e) {
            String where = e.path == null
                    ? ""
                    : e.path.stream()
                            .map(step -> step instanceof String ? "." + step : "[" + step + "]")
                            .collect(Collectors.joining("", " at ", ""));
            throw new Mismatch(where + e.getMessage());
        }
    }

    /** Decodes as much as fits the class, leaving out each field that does not. Empty if that cannot be told. */
    public <T> Optional<T> decodeWhatFits(byte[] json, Class<T> type) {
        try {
            JsonNode tree = TreeReader.read(json);
            for (int dropped = 0; dropped < MOST_FIELDS_DROPPED; dropped++) {
                try {
                    return Optional.of(mapper().read(encode(tree), type));
                } catch (ClassMapper.Misfit e) {
                    if (e.path == null || !drop(tree, e.path)) {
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
    private static boolean drop(JsonNode tree, List<Object> path) {
        BooleanSupplier removal = () -> false;
        JsonNode node = tree;
        for (Object step : path) {
            if (step instanceof String name && node instanceof ObjectNode object && object.has(name)) {
                removal = () -> object.remove(name) != null;
                node = object.get(name);
            } else if (step instanceof Integer index && node instanceof ArrayNode array && array.has(index)) {
                removal = () -> array.remove(index) != null;
                node = array.get(index);
            } else {
                break;
            }
        }
        return removal.getAsBoolean();
    }
}
