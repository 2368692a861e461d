package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Conversions.OTHER_VERSIONS;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Omission;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The annotation in which an object carries what its version cannot hold: a {@link Difference} for each other version.
 */
final class LostFields {

    /** Beside the versions: what could not be put back, which only a person can. */
    private static final String UNPLACED = "unplaced";

    private static final String RESTORED = "restored";

    private static final int LONGEST_PLAIN = 16 << 10;
    private static final int LONGEST_INFLATED = 4 << 20;
    private static final int MOST_HEAP = 32 << 20;

    /** The server's limit for all of an object's annotations. */
    private static final int ROOM = 256 << 10;

    /** Whether there was an annotation that cannot be read. */
    final boolean damaged;

    private final ObjectNode byVersion;

    /** Anyone may have written the text. {@code reserve} hears how much heap it is about to take. */
    LostFields(@Nullable String text, LongConsumer reserve) {
        JsonNode found = text == null || Omission.isMark(text) ? Json.object() : parse(text, reserve);
        damaged = !found.isObject();
        byVersion = found instanceof ObjectNode versions ? versions : Json.object();
    }

    static LostFields unreadable() {
        return new LostFields("", bytes -> {});
    }

    private static JsonNode parse(String text, LongConsumer reserve) {
        try {
            var raw = new RawJson(inflated(text));
            if (raw.cost() > MOST_HEAP) {
                return MissingNode.getInstance();
            }
            reserve.accept(raw.cost() + raw.length());
            return raw.tree();
        } catch (IOException | JacksonException | IllegalArgumentException e) {
            return MissingNode.getInstance();
        }
    }

    private static byte[] inflated(String text) throws IOException {
        if (text.startsWith("{")) {
            return text.getBytes(UTF_8);
        }
        try (var in =
                new GZIPInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
            return in.readNBytes(LONGEST_INFLATED);
        }
    }

    static @Nullable String textOf(JsonNode object) {
        return object.at("/metadata/annotations").path(OTHER_VERSIONS).stringValue(null);
    }

    /** A copy of an object with another text, or with none. */
    static ObjectNode withText(ObjectNode object, @Nullable String text) {
        ObjectNode copy = Json.object()
                .setAll(object)
                .set("metadata", object.path("metadata").deepCopy());
        if (text != null) {
            copy.withObject("/metadata/annotations").put(OTHER_VERSIONS, text);
        } else if (copy.at("/metadata/annotations") instanceof ObjectNode annotations) {
            annotations.remove(OTHER_VERSIONS);
        }
        return copy;
    }

    /** Empty unless the object has an {@link Omission}. */
    static String wholeIn(JsonNode object) {
        return Omission.of(object).map(Omission::wholeIn).orElse("");
    }

    boolean has(String version) {
        return byVersion.has(version);
    }

    private JsonNode unplaced() {
        return byVersion.path(UNPLACED);
    }

    Optional<Difference> take(String version) {
        return byVersion.remove(version) instanceof ObjectNode kept
                        && kept.get("was") instanceof ObjectNode was
                        && kept.get("became") instanceof ObjectNode became
                ? Optional.of(new Difference(was, became, !kept.has("format")))
                : Optional.empty();
    }

    void keep(String version, Difference difference) {
        byVersion.remove(version);
        if (!difference.isEmpty()) {
            byVersion
                    .putObject(version)
                    .put("format", 2)
                    .set("was", difference.was())
                    .set("became", difference.became());
        }
    }

    void setAside(String version, Difference difference) {
        ArrayNode all = unplaced() instanceof ArrayNode earlier ? earlier : byVersion.putArray(UNPLACED);
        all.addObject().set(version, difference.was());
    }

    /** What was set aside in the cluster that a backup is from. */
    void markUnplacedAsRestored() {
        unplaced().valueStream().filter(JsonNode::isObject).forEach(entry -> ((ObjectNode) entry).put(RESTORED, true));
    }

    /** What conversions in this cluster have set aside. */
    Set<JsonNode> unplacedHere() {
        return unplaced().valueStream().filter(entry -> !entry.has(RESTORED)).collect(Collectors.toSet());
    }

    void dropUnplaced() {
        byVersion.remove(UNPLACED);
    }

    /** Drops of each version all but some top-level members, such as {@code status}. */
    void retain(Predicate<String> members) {
        byVersion
                .valueStream()
                .flatMap(kept -> Stream.of(kept.path("was"), kept.path("became")))
                .filter(JsonNode::isObject)
                .forEach(side -> ((ObjectNode) side)
                        .retain(side.propertyNames().stream().filter(members).toList()));
        byVersion.removeIf(kept -> !kept.isArray() && kept.path("was").equals(kept.path("became")));
    }

    /** Null if there is nothing to keep. */
    @Nullable
    String text() {
        return byVersion.isEmpty() ? null : textOf(Json.sortedBytes(byVersion));
    }

    private static String textOf(byte[] json) {
        return json.length <= LONGEST_PLAIN ? new String(json, UTF_8) : deflated(json);
    }

    /** False if it does not fit beside the object's other annotations. */
    boolean addTo(ObjectNode object) {
        if (byVersion.isEmpty()) {
            return true;
        }
        byte[] json = Json.sortedBytes(byVersion);
        return json.length <= LONGEST_INFLATED
                && new RawJson(json).cost() <= MOST_HEAP
                && addText(object, textOf(json));
    }

    /** In place of what cannot be kept. */
    void addMarkTo(ObjectNode object, Omission omission) {
        addText(object, omission.mark(Difference.digest(byVersion)));
    }

    private static boolean addText(ObjectNode object, String text) {
        long taken = object.at("/metadata/annotations")
                .propertyStream()
                .mapToLong(other -> bytes(other.getKey() + other.getValue().asString("")))
                .sum();
        boolean fits = taken + bytes(OTHER_VERSIONS + text) <= ROOM;
        if (fits) {
            object.withObject("/metadata/annotations").put(OTHER_VERSIONS, text);
        }
        return fits;
    }

    private static int bytes(String text) {
        return text.getBytes(UTF_8).length;
    }

    private static String deflated(byte[] json) {
        var bytes = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(bytes)) {
            out.write(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }
}
