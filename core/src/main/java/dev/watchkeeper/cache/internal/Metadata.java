package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.JsonScanner;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of an object's metadata that is kept parsed. */
public record Metadata(
        Key key,
        String uid,
        String resourceVersion,
        long generation,
        Map<String, String> labels,
        List<Owner> owners,
        List<String> finalizers,
        @Nullable Instant deletionTime) {
    /** By the scanner and not by Jackson, whose parser took longer to compile than a whole list takes to read. */
    public static Metadata of(RawObject object) {
        var fields = new Fields();
        try {
            JsonScanner in = object.metadata();
            for (boolean more = !in.atEnd() && in.firstMember(); more; more = in.nextMember()) {
                fields.read(in);
            }
            var key = new Key(fields.text("namespace"), fields.text("name"));
            String generation = fields.text("generation");
            String deletion = fields.text("deletionTimestamp");
            // Some aggregated servers give no UID; the key is then all the identity there is.
            return new Metadata(
                    key,
                    fields.text("uid").isEmpty() ? key.toString() : fields.text("uid"),
                    fields.text("resourceVersion"),
                    generation.isEmpty() ? 0 : Long.parseLong(generation),
                    fields.labels,
                    List.copyOf(fields.owners),
                    List.copyOf(fields.finalizers),
                    deletion.isEmpty() ? null : Instant.parse(deletion));
        } catch (IOException | NumberFormatException | DateTimeParseException e) {
            throw new ApiException(0, "", "an object's metadata is malformed: " + Text.of(e), Duration.ZERO);
        }
    }

    private static final class Fields {
        final Map<String, String> scalars = new HashMap<>();
        final List<Owner> owners = new ArrayList<>();
        final List<String> finalizers = new ArrayList<>();
        Map<String, String> labels = Map.of();

        String text(String name) {
            return scalars.getOrDefault(name, "");
        }

        void read(JsonScanner in) throws IOException {
            String name = in.name();
            switch (name) {
                case "namespace", "name", "uid", "resourceVersion", "generation", "deletionTimestamp" ->
                    scalars.put(name, in.readString());
                case "labels" -> labels = strings(in);
                case "ownerReferences" -> {
                    for (boolean more = in.firstElement(); more; more = in.nextElement()) {
                        owners.add(owner(strings(in)));
                    }
                }
                case "finalizers" -> {
                    for (boolean more = in.firstElement(); more; more = in.nextElement()) {
                        finalizers.add(in.readString());
                    }
                }
                default -> in.skipValue();
            }
        }
    }

    private static Owner owner(Map<String, String> fields) {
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
