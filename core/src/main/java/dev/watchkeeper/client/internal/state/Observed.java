package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** What was at a key when a cache or the server was last asked. */
public final class Observed {
    private final @Nullable Metadata metadata;
    private final Supplier<byte[]> json;
    private final Supplier<@Nullable String> appliedFields;
    private final boolean live;

    private Observed(
            @Nullable Metadata metadata,
            Supplier<byte[]> json,
            Supplier<@Nullable String> appliedFields,
            boolean live) {
        this.metadata = metadata;
        this.json = json;
        this.appliedFields = appliedFields;
        this.live = live;
    }

    public static Observed absent(boolean live) {
        return new Observed(null, () -> new byte[] {'{', '}'}, () -> "", live);
    }

    public static Observed cached(Packed<?> whole) {
        return new Observed(whole.metadata(), whole::json, whole::appliedFields, false);
    }

    public static Observed live(byte[] json, Metadata metadata) {
        return new Observed(metadata, () -> json, () -> "", true);
    }

    public boolean exists() {
        return metadata != null;
    }

    /** Whether the server said so just now. */
    public boolean isLive() {
        return live;
    }

    public boolean hasUid(String uid) {
        return metadata != null && metadata.uid().equals(uid);
    }

    /** Only of an object that exists. */
    public Metadata metadata() {
        return requireNonNull(metadata);
    }

    public byte[] json() {
        return json.get();
    }

    public Map<String, String> annotations() {
        return MetadataReader.annotations(json());
    }

    public JsonNode tree() {
        return Json.tree(json());
    }

    /** Who holds which fields; null if a cache has not kept that. A cache names updaters, but not their fields. */
    @Nullable
    public ManagedFields managedFields() {
        String applied = appliedFields.get();
        if (applied != null && !applied.isEmpty()) {
            return new ManagedFields(Json.tree(applied.getBytes(UTF_8)));
        }
        JsonNode entries = tree().at("/metadata/managedFields");
        return applied == null && entries.isMissingNode() ? null : new ManagedFields(entries);
    }
}
