package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * What was at a key when a cache or the server was last asked. It keeps the forms that have been worked out of it, so
 * it is far larger than a cache's entry: hold few at a time.
 */
public final class Observed {
    private final @Nullable Metadata metadata;
    private final Supplier<byte[]> json;
    private final Supplier<@Nullable String> appliedFields;
    private final boolean live;
    private volatile byte @Nullable [] expanded;
    private volatile @Nullable RawObject scanned;
    private volatile @Nullable Map<String, String> annotations;
    private volatile @Nullable JsonNode content;
    private volatile @Nullable ManagedFields managedFields;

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

    /** What the server has answered. */
    public static Observed live(byte[] json) {
        RawObject scanned = RawObject.of(json, false);
        Observed answer = live(json, MetadataReader.of(scanned));
        answer.scanned = scanned;
        return answer;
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
        byte[] known = expanded;
        if (known == null) {
            expanded = known = json.get();
        }
        return known;
    }

    /** As a cache without {@code managedFields} takes it. */
    public RawObject scanned() {
        RawObject known = scanned;
        if (known == null) {
            scanned = known = RawObject.of(json(), false);
        }
        return known;
    }

    /** The JSON, perhaps without its kind and its {@code managedFields}, which are half of an answer. */
    private byte[] shortest() {
        RawObject known = scanned;
        return known == null ? json() : known.bytes().copy();
    }

    /** A tree for comparisons, which may lack the kind and the {@code managedFields}. It must not be changed. */
    public JsonNode content() {
        JsonNode known = content;
        if (known == null) {
            content = known = Json.tree(shortest());
        }
        return known;
    }

    /** Stays the same for as long as the object's status does; or, if not {@code ofStatus}, the rest of it. */
    public String digest(boolean ofStatus) {
        return Digests.ofState(shortest(), ofStatus);
    }

    public Map<String, String> annotations() {
        Map<String, String> known = annotations;
        if (known == null) {
            annotations = known = MetadataReader.annotations(json());
        }
        return known;
    }

    /** The caller's own. */
    public JsonNode tree() {
        return Json.tree(json());
    }

    /**
     * Who holds which fields; null if a cache has not kept that. A cache names updaters, but not their fields. The
     * entries must not be changed.
     */
    @Nullable
    public ManagedFields managedFields() {
        ManagedFields known = managedFields;
        if (known == null) {
            managedFields = known = readManagedFields();
        }
        return known;
    }

    private @Nullable ManagedFields readManagedFields() {
        String applied = appliedFields.get();
        if (applied != null && !applied.isEmpty()) {
            return new ManagedFields(Json.tree(applied.getBytes(UTF_8)));
        }
        JsonNode entries = tree().at("/metadata/managedFields");
        return applied == null && entries.isMissingNode() ? null : new ManagedFields(entries);
    }
}
