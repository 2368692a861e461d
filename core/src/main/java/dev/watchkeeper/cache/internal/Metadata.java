package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.transport.internal.RawObject;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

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
    public static Metadata of(RawObject object) {
        String namespace = "";
        String name = "";
        String uid = "";
        String version = "";
        long generation = 0;
        Map<String, String> labels = Map.of();
        List<Owner> owners = List.of();
        List<String> finalizers = List.of();
        Instant deletionTime = null;
        try (JsonParser in = object.metadata()) {
            in.nextToken();
            for (String field = in.nextName(); field != null; field = in.nextName()) {
                if (in.nextToken() == JsonToken.VALUE_NULL) {
                    continue;
                }
                switch (field) {
                    case "namespace" -> namespace = text(in);
                    case "name" -> name = text(in);
                    case "uid" -> uid = text(in);
                    case "resourceVersion" -> version = text(in);
                    case "generation" -> generation = in.getLongValue();
                    case "labels" -> labels = strings(in);
                    case "ownerReferences" -> owners = list(in, Metadata::owner);
                    case "finalizers" -> finalizers = list(in, Metadata::text);
                    case "deletionTimestamp" -> deletionTime = time(in);
                    default -> in.skipChildren();
                }
            }
        }
        var key = new Key(namespace, name);
        // Some aggregated servers give no UID; the key is then all the identity there is.
        return new Metadata(
                key,
                uid.isEmpty() ? key.toString() : uid,
                version,
                generation,
                labels,
                owners,
                finalizers,
                deletionTime);
    }

    private static Owner owner(JsonParser in) {
        Map<String, String> fields = strings(in);
        return new Owner(
                fields.getOrDefault("apiVersion", ""),
                fields.getOrDefault("kind", ""),
                fields.getOrDefault("name", ""),
                fields.getOrDefault("uid", ""),
                "true".equals(fields.get("controller")));
    }

    private static Map<String, String> strings(JsonParser in) {
        require(in, in.isExpectedStartObjectToken());
        Map<String, String> map = new HashMap<>();
        for (String name = in.nextName(); name != null; name = in.nextName()) {
            map.put(name, in.nextToken() == JsonToken.VALUE_NULL ? "" : text(in));
        }
        return map;
    }

    private static <E> List<E> list(JsonParser in, Function<JsonParser, E> element) {
        require(in, in.isExpectedStartArrayToken());
        List<E> list = new ArrayList<>();
        while (in.nextToken() != JsonToken.END_ARRAY) {
            list.add(element.apply(in));
        }
        return List.copyOf(list);
    }

    private static Instant time(JsonParser in) {
        try {
            return Instant.parse(text(in));
        } catch (DateTimeParseException e) {
            throw new tools.jackson.core.exc.StreamReadException(in, "deletionTimestamp is not a time", e);
        }
    }

    private static String text(JsonParser in) {
        require(in, in.currentToken().isScalarValue());
        return in.getString();
    }

    private static void require(JsonParser in, boolean wellFormed) {
        if (!wellFormed) {
            throw new tools.jackson.core.exc.StreamReadException(in, "the metadata has an unexpected shape");
        }
    }
}
