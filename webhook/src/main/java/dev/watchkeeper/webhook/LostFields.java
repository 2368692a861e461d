package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Keeps what a version cannot hold in an annotation, and puts it back on the way home. For each version the annotation
 * has two parts of the object: {@code was}, as that version had it, and {@code became}, as a round trip would have left
 * it. What someone has since changed through another version differs from {@code became}, and wins.
 */
final class LostFields {
    /** On users' objects, so its form is fixed. It holds JSON, or if that is long, base64 of it gzipped. */
    static final String ANNOTATION = "watchkeeper.dev/other-versions";

    private static final int LONGEST_PLAIN = 16 << 10;
    private static final int LONGEST_INFLATED = 4 << 20;
    private static final List<String> NOT_CONTENT = List.of("apiVersion", "kind", "metadata");

    private final ObjectNode byVersion;

    /** Takes the annotation off the object, so that a conversion never sees it. Anyone may have edited it. */
    LostFields(ObjectNode object, Capacity.Room room) {
        JsonNode text = object.at("/metadata/annotations") instanceof ObjectNode annotations
                ? annotations.remove(ANNOTATION)
                : null;
        JsonNode found;
        try {
            var raw = new RawJson(text == null ? new byte[0] : inflated(text.asString("")));
            room.reserve(raw.cost());
            found = raw.tree();
        } catch (IOException | JacksonException | IllegalArgumentException damaged) {
            found = MissingNode.getInstance();
        }
        byVersion = found instanceof ObjectNode versions ? versions : Json.object();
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

    /** An object that has just been converted, with what its version had lost on an earlier way out. */
    ObjectNode restore(String version, ObjectNode converted) {
        JsonNode kept = byVersion.remove(version);
        if (kept == null
                || !(kept.get("was") instanceof ObjectNode was)
                || !(kept.get("became") instanceof ObjectNode became)) {
            return converted;
        }
        ObjectNode whole = Json.object().setAll(converted).retain(NOT_CONTENT);
        return whole.setAll(content((ObjectNode) Trees.graft(was, became, content(converted))));
    }

    /** Notes how an object differs from what has come back of it. */
    void note(String version, ObjectNode original, ObjectNode returned) {
        ObjectNode was = content(original);
        ObjectNode became = content(returned);
        dropWhatIsEqual(was, became);
        byVersion.remove(version);
        if (!was.equals(became)) {
            byVersion.putObject(version).set("was", was).set("became", became);
        }
    }

    private static ObjectNode content(ObjectNode object) {
        return object.deepCopy().without(NOT_CONTENT);
    }

    private static void dropWhatIsEqual(ObjectNode was, ObjectNode became) {
        for (String name : List.copyOf(became.propertyNames())) {
            if (was.get(name) instanceof ObjectNode inWas && became.get(name) instanceof ObjectNode inBecame) {
                dropWhatIsEqual(inWas, inBecame);
            }
            if (became.get(name).equals(was.get(name)) || (became.get(name).isNull() && !was.has(name))) {
                was.remove(name);
                became.remove(name);
            }
        }
    }

    void addTo(ObjectNode object) {
        if (!byVersion.isEmpty()) {
            byte[] json = Json.sortedBytes(byVersion);
            object.withObject("/metadata/annotations")
                    .put(ANNOTATION, json.length <= LONGEST_PLAIN ? new String(json, UTF_8) : deflated(json));
        }
    }

    private static String deflated(byte[] json) {
        var bytes = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(bytes)) {
            out.write(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // Annotations may take 256 KiB together. The conversion fails, and so loses nothing.
        if (json.length > LONGEST_INFLATED || bytes.size() > 180 << 10) {
            throw new IllegalStateException(
                    "the fields that the other version lacks are too large to keep in an annotation; add them to its class");
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }
}
