package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Bytes;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** Turns one informer's JSON into snapshots, and snapshots into objects. Thread-safe. */
public final class Codec<T extends HasMetadata> implements Packed.Source<T>, AutoCloseable {
    /**
     * Set in the metadata of an object decoded from a partial snapshot. It survives builders and serialisation, so an
     * update can refuse any copy of such an object.
     */
    public static final String PARTIAL_MARK = "watchkeeper.dev/partial";

    private final Kind<T> kind;
    private final byte[] head;
    private final boolean metadataOnly;
    private final @Nullable UnaryOperator<T> transform;
    private final BiConsumer<Snapshot<T>, String> undecodable;
    private final JsonCodec classes;

    @GuardedBy("this")
    private final Interner interner = new Interner();

    @GuardedBy("this")
    private final Compressor compressor = new Compressor();

    @GuardedBy("this")
    private final AppliedFieldsPool appliedFields = new AppliedFieldsPool();

    public Codec(
            JsonCodec classes,
            Kind<T> kind,
            boolean metadataOnly,
            @Nullable UnaryOperator<T> transform,
            BiConsumer<Snapshot<T>, String> undecodable) {

        this.classes = classes;
        this.kind = kind;
        this.head = ("{\"apiVersion\":\"" + kind.apiVersion() + "\",\"kind\":\"" + kind.name() + "\"").getBytes(UTF_8);
        this.metadataOnly = metadataOnly;
        this.transform = transform;
        this.undecodable = undecodable;
    }

    @Override
    public Kind<T> kind() {
        return kind;
    }

    @Override
    public byte[] head() {
        return head;
    }

    @Override
    public boolean isPartial() {
        return metadataOnly || transform != null;
    }

    /** Packs an object; {@code previous}, an earlier state at the same key, lends what has not changed. */
    public Packed<T> pack(RawObject object, Metadata metadata, @Nullable Packed<T> previous) {
        int checksum = object.checksum();
        if (transform == null) {
            return compress(object, metadata, previous, checksum, Content.WHOLE);
        }
        try {
            ObjectNode whole = ((ObjectNode) object.tree())
                    .put("apiVersion", kind.apiVersion())
                    .put("kind", kind.name());
            RawObject transformed = RawObject.of(
                    classes.encode(transform.apply(decode(classes, kind, metadata.key(), Json.bytes(whole)))), true);
            Metadata after = MetadataReader.of(transformed);
            if (!after.key().equals(metadata.key())
                    || !after.uid().equals(metadata.uid())
                    || !after.resourceVersion().equals(metadata.resourceVersion())) {
                throw new DecodeException("the transform changed the name, UID or resourceVersion of " + kind.name()
                        + " " + metadata.key());
            }
            return compress(transformed, after, previous, checksum, Content.WHOLE);
        } catch (Throwable e) {
            // The transform may be what removes secrets, so nothing but metadata is kept without it.
            Packed<T> unusable = compress(skeleton(metadata), metadata, previous, checksum, Content.UNUSABLE);
            undecodable.accept(
                    unusable,
                    e instanceof DecodeException
                            ? Text.of(e)
                            : "the transform of " + kind.name() + " " + metadata.key() + " threw "
                                    + e.getClass().getName());
            return unusable;
        }
    }

    /** Nothing but an object's parsed metadata, with no dictionary. */
    public static Stored hollow(Packed<?> object, Deflated.Encoder encoder) {
        Bytes json = skeleton(object.metadata()).bytes();
        return new Stored(encoder.encode(json.array(), json.length(), Dictionary.NONE), 0, Content.HOLLOW);
    }

    /**
     * Makes the snapshots of one checkpoint's entries. They take the least room if they come in the order of their
     * keys.
     */
    public BiFunction<Metadata, Stored, Packed<T>> restorer() {
        Map<List<Object>, Base> bases = new HashMap<>();
        return (metadata, stored) -> restore(metadata, stored, bases);
    }

    private synchronized Packed<T> restore(Metadata metadata, Stored stored, Map<List<Object>, Base> bases) {
        return new Packed<>(
                this,
                share(metadata, null),
                compressor.restore(stored, family(metadata), bases),
                stored.checksum(),
                stored.content(),
                null);
    }

    private synchronized Packed<T> compress(
            RawObject object, Metadata metadata, @Nullable Packed<T> previous, int checksum, Content content) {
        Bytes json = object.bytes();
        Metadata shared = share(metadata, previous);
        return new Packed<>(
                this,
                shared,
                compressor.compress(
                        json.array(), json.length(), family(shared), previous == null ? null : previous.compressed()),
                checksum,
                content,
                isPartial() ? null : appliedFields.share(object.appliedFields(), shared.owners()));
    }

    /** Equal for objects that are probably alike: an owner's children, and copies in several namespaces. */
    private static int family(Metadata object) {
        return (object.owners().isEmpty()
                        ? object.key().name()
                        : object.owners().get(0).uid())
                .hashCode();
    }

    @GuardedBy("this")
    private Metadata share(Metadata fresh, @Nullable Packed<T> old) {
        return new Metadata(
                old != null
                        ? old.key()
                        : new Key(
                                interner.intern(fresh.key().namespace()),
                                fresh.key().name()),
                fresh.uid(),
                fresh.resourceVersion(),
                fresh.generation(),
                old != null && old.labels().equals(fresh.labels()) ? old.labels() : interner.labels(fresh.labels()),
                old != null && old.owners().equals(fresh.owners()) ? old.owners() : interner.owners(fresh.owners()),
                interner.intern(fresh.finalizers()),
                fresh.deletionTime());
    }

    private static RawObject skeleton(Metadata from) {
        ObjectNode object = Json.object();
        ObjectNode metadata = object.putObject("metadata")
                .put("name", from.key().name())
                .put("uid", from.uid())
                .put("resourceVersion", from.resourceVersion());
        if (!from.key().namespace().isEmpty()) {
            metadata.put("namespace", from.key().namespace());
        }
        if (from.deletionTime() != null) {
            metadata.put("deletionTimestamp", from.deletionTime().toString());
        }
        if (!from.labels().isEmpty()) {
            metadata.putPOJO("labels", from.labels());
        }
        if (!from.owners().isEmpty()) {
            metadata.putPOJO("ownerReferences", from.owners());
        }
        if (!from.finalizers().isEmpty()) {
            metadata.putPOJO("finalizers", from.finalizers());
        }
        return RawObject.of(Json.bytes(object), false);
    }

    @Override
    public T decode(Packed<T> snapshot) {
        if (snapshot.content() == Content.UNUSABLE) {
            throw new DecodeException(kind.name() + " " + snapshot.key() + " could not be transformed");
        }
        try {
            T object = decode(classes, kind, snapshot.key(), snapshot.expand());
            if (snapshot.isPartial()) {
                object.getMetadata().setAdditionalProperty(PARTIAL_MARK, true);
            }
            return object;
        } catch (DecodeException e) {
            undecodable.accept(snapshot, Text.of(e));
            throw e;
        }
    }

    public static <T extends HasMetadata> T decode(JsonCodec classes, Kind<T> kind, Key key, byte[] json) {
        try {
            return classes.decode(json, kind.type());
        } catch (JsonCodec.Mismatch e) {
            throw new DecodeException(
                    kind.name() + " " + key + " does not fit " + kind.type().getName() + Text.line(Text.of(e), 500));
        }
    }

    /** Decodes an earlier state that fit the class, with today's metadata, and with today's status if that fits. */
    public static <T extends HasMetadata> T decodeAsBefore(
            JsonCodec classes, Kind<T> kind, Key key, byte[] now, byte[] earlier) {
        var today = (ObjectNode) Json.tree(now);
        ObjectNode before = ((ObjectNode) Json.tree(earlier)).set("metadata", today.path("metadata"));
        try {
            return decode(classes, kind, key, Json.bytes(before.deepCopy().setAll(today.retain("status"))));
        } catch (DecodeException inTheStatus) {
            return decode(classes, kind, key, Json.bytes(before));
        }
    }

    /** Decodes the fields that fit the class, or failing that the metadata alone. */
    public static <T extends HasMetadata> T decodeWhatFits(JsonCodec classes, Kind<T> kind, byte[] json) {
        return classes.decodeWhatFits(json, kind.type()).orElseGet(() -> {
            Metadata metadata = MetadataReader.of(RawObject.of(json, false));
            ObjectNode bare = ((ObjectNode) skeleton(metadata).tree())
                    .put("apiVersion", kind.apiVersion())
                    .put("kind", kind.name());
            T object = decode(classes, kind, metadata.key(), Json.bytes(bare));
            object.getMetadata().setAdditionalProperty(PARTIAL_MARK, true);
            return object;
        });
    }

    @Override
    public synchronized void close() {
        compressor.close();
    }
}
