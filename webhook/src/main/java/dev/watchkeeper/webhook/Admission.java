package dev.watchkeeper.webhook;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import tools.jackson.databind.JsonNode;

/** What is known of an admission request beside its object. */
public final class Admission<T extends HasMetadata> {
    private final JsonNode request;
    private final Kind<T> kind;
    final List<String> warnings = new CopyOnWriteArrayList<>();

    private final JsonCodec classes;

    Admission(JsonNode request, Kind<T> kind, JsonCodec classes) {
        this.classes = classes;
        this.request = request;
        this.kind = kind;
    }

    /** The stored object, on an update or a delete. */
    public Optional<T> previous() {
        return request.hasNonNull("oldObject")
                ? Optional.of(decode(classes, kind, request.get("oldObject")))
                : Optional.empty();
    }

    /** If so, nothing will be stored, and nothing outside may be changed either. */
    public boolean isDryRun() {
        return request.path("dryRun").asBoolean(false);
    }

    /** Who sent the request. */
    public String user() {
        return request.at("/userInfo/username").asString("");
    }

    /** The sender's groups. */
    public List<String> groups() {
        return request.at("/userInfo/groups")
                .valueStream()
                .map(JsonNode::asString)
                .toList();
    }

    /** Shown to the sender whether or not the object is admitted. */
    public void warn(String warning) {
        warnings.add(Text.line(warning, 1000));
    }

    static <T extends HasMetadata> T decode(JsonCodec classes, Kind<T> kind, JsonNode object) {
        return Codec.decode(
                classes,
                kind,
                new Key(
                        object.at("/metadata/namespace").asString(""),
                        object.at("/metadata/name").asString("")),
                Json.bytes(object));
    }
}
