package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Bytes;
import dev.watchkeeper.transport.internal.json.JsonScanner;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the metadata of one object after another, by the scanner: Jackson's parser takes longer to compile than a whole
 * list takes to read. Not thread-safe.
 */
public final class MetadataReader {
    private static final List<String> SCALARS =
            List.of("name", "namespace", "uid", "resourceVersion", "generation", "deletionTimestamp");

    private interface Parser<V> {
        V parse(JsonScanner in) throws IOException;
    }

    /** A list is sorted by name, so one workload's objects come together, and what they share is parsed once. */
    private static final class Repeated<V> {
        private final Parser<V> parser;
        private byte[] json = {};
        private V value;

        Repeated(Parser<V> parser, V none) {
            this.parser = parser;
            this.value = none;
        }

        V read(JsonScanner in) throws IOException {
            Bytes next = in.readRaw();
            if (!Arrays.equals(json, 0, json.length, next.array(), 0, next.length())) {
                byte[] copy = next.copy();
                value = parser.parse(new JsonScanner(copy));
                json = copy;
            }
            return value;
        }
    }

    private final String[] scalars = new String[SCALARS.size()];
    private final Repeated<Map<String, String>> lastLabels = new Repeated<>(MetadataReader::strings, Map.of());
    private final Repeated<List<Owner>> lastOwners =
            new Repeated<>(in -> elements(in, MetadataReader::owner), List.of());

    public static Metadata of(RawObject object) {
        return new MetadataReader().read(object);
    }

    /** Stops at the annotations, however much of the object follows. */
    public static Map<String, String> annotations(byte[] json) {
        try {
            var in = new JsonScanner(json);
            return seek(in, "metadata") && seek(in, "annotations") ? Map.copyOf(strings(in)) : Map.of();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean seek(JsonScanner in, String member) throws IOException {
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            if (in.nameIs(member)) {
                return true;
            }
            in.skipValue();
        }
        return false;
    }

    public Metadata read(RawObject object) {
        try {
            return read(object.metadata());
        } catch (IOException | NumberFormatException | DateTimeParseException e) {
            throw new ApiException(0, "", "an object's metadata is malformed: " + Text.of(e), Duration.ZERO);
        }
    }

    private Metadata read(JsonScanner in) throws IOException {
        Map<String, String> labels = Map.of();
        List<Owner> owners = List.of();
        List<String> finalizers = List.of();
        Arrays.fill(scalars, "");
        for (boolean more = !in.atEnd() && in.firstMember(); more; more = in.nextMember()) {
            int scalar = in.nameAmong(SCALARS);
            if (scalar >= 0) {
                scalars[scalar] = in.readString();
            } else if (in.nameIs("labels")) {
                labels = lastLabels.read(in);
            } else if (in.nameIs("ownerReferences")) {
                owners = lastOwners.read(in);
            } else if (in.nameIs("finalizers")) {
                finalizers = elements(in, JsonScanner::readString);
            } else {
                in.skipValue();
            }
        }
        var key = new Key(text("namespace"), text("name"));
        String uid = text("uid");
        String generation = text("generation");
        String deletion = text("deletionTimestamp");
        // Some aggregated servers give no UID; the key is then all the identity there is.
        return new Metadata(
                key,
                uid.isEmpty() ? key.toString() : uid,
                text("resourceVersion"),
                generation.isEmpty() ? 0 : Long.parseLong(generation),
                labels,
                owners,
                finalizers,
                deletion.isEmpty() ? null : Instant.parse(deletion));
    }

    private String text(String name) {
        return scalars[SCALARS.indexOf(name)];
    }

    private static <V> List<V> elements(JsonScanner in, Parser<V> parser) throws IOException {
        List<V> elements = new ArrayList<>();
        for (boolean more = in.firstElement(); more; more = in.nextElement()) {
            elements.add(parser.parse(in));
        }
        return List.copyOf(elements);
    }

    private static Owner owner(JsonScanner in) throws IOException {
        Map<String, String> fields = strings(in);
        return new Owner(
                fields.getOrDefault("apiVersion", ""),
                fields.getOrDefault("kind", ""),
                fields.getOrDefault("name", ""),
                fields.getOrDefault("uid", ""),
                "true".equals(fields.get("controller")));
    }

    private static Map<String, String> strings(JsonScanner in) throws IOException {
        Map<String, String> map = new HashMap<>();
        for (boolean more = in.firstMember(); more; more = in.nextMember()) {
            map.put(in.name(), in.readString());
        }
        return map;
    }
}
