package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Bytes;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.node.ObjectNode;

/** Turns one informer's JSON into snapshots, and snapshots into objects. Thread-safe. */
public final class Codec<T extends HasMetadata> implements AutoCloseable {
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
    private final Interner interner = new Interner();
    private final Compressor compressor = new Compressor();

    public Codec(
            Kind<T> kind,
            boolean metadataOnly,
            @Nullable UnaryOperator<T> transform,
            BiConsumer<Snapshot<T>, String> undecodable) {
        this.kind = kind;
        this.head = ("{\"apiVersion\":\"" + kind.apiVersion() + "\",\"kind\":\"" + kind.name() + "\"").getBytes(UTF_8);
        this.metadataOnly = metadataOnly;
        this.transform = transform;
        this.undecodable = undecodable;
    }

    Kind<T> kind() {
        return kind;
    }

    byte[] head() {
        return head;
    }

    boolean isPartial() {
        return metadataOnly || transform != null;
    }

    /** Packs an object; {@code previous}, an earlier state at the same key, lends what has not changed. */
    public Packed<T> pack(RawObject object, Metadata metadata, @Nullable Packed<T> previous) {
        int checksum = object.checksum();
        if (transform == null) {
            return compress(object.bytes(), metadata, previous, checksum, Packed.Content.WHOLE);
        }
        try {
            ObjectNode whole = ((ObjectNode) object.tree())
                    .put("apiVersion", kind.apiVersion())
                    .put("kind", kind.name());
            RawObject transformed =
                    RawObject.of(Json.bytes(transform.apply(decode(kind, metadata.key(), Json.bytes(whole)))), true);
            Metadata after = Metadata.of(transformed);
            if (!after.key().equals(metadata.key())
                    || !after.uid().equals(metadata.uid())
                    || !after.resourceVersion().equals(metadata.resourceVersion())) {
                throw new DecodeException("the transform changed the name, UID or resourceVersion of " + kind.name()
                        + " " + metadata.key());
            }
            return compress(transformed.bytes(), after, previous, checksum, Packed.Content.WHOLE);
        } catch (RuntimeException | AssertionError | StackOverflowError e) {
            // The transform may be what removes secrets, so nothing but metadata is kept without it.
            Packed<T> unusable =
                    compress(skeleton(metadata).bytes(), metadata, previous, checksum, Packed.Content.UNUSABLE);
            undecodable.accept(
                    unusable,
                    e instanceof DecodeException
                            ? Text.of(e)
                            : "the transform of " + kind.name() + " " + metadata.key() + " threw "
                                    + e.getClass().getName());
            return unusable;
        }
    }

    /** A snapshot with nothing but the parsed metadata, and no dictionary. */
    public synchronized Packed.Body hollow(Packed<T> object) {
        Bytes json = skeleton(new Metadata(
                        object.key(),
                        object.uid(),
                        object.resourceVersion(),
                        object.generation(),
                        object.labels(),
                        object.owners(),
                        object.finalizers(),
                        object.deletionTime().orElse(null)))
                .bytes();
        return new Packed.Body(
                compressor.compress(json.array(), json.length(), Dictionary.NONE),
                json.length(),
                Dictionary.NONE,
                0,
                Packed.Content.HOLLOW);
    }

    /** The snapshot for stored bytes. */
    public synchronized Packed<T> restore(Metadata metadata, Packed.Body body) {
        if (compressor.dictionary().equals(Dictionary.NONE)
                && !body.dictionary().equals(Dictionary.NONE)) {
            compressor.adopt(body.dictionary());
        }
        return new Packed<>(this, share(metadata, null), body);
    }

    private synchronized Packed<T> compress(
            Bytes json, Metadata metadata, @Nullable Packed<T> previous, int checksum, Packed.Content content) {
        Dictionary dictionary = compressor.dictionary();
        var packed = new Packed<>(
                this,
                share(metadata, previous),
                new Packed.Body(
                        compressor.compress(json.array(), json.length(), dictionary),
                        json.length(),
                        dictionary,
                        checksum,
                        content));
        compressor.observe(packed);
        return packed;
    }

    private Metadata share(Metadata fresh, @Nullable Packed<T> old) {
        return new Metadata(
                old != null
                        ? old.key()
                        : new Key(
                                interner.intern(fresh.key().namespace()),
                                fresh.key().name()),
                old != null && old.uid().equals(fresh.uid()) ? old.uid() : fresh.uid(),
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

    T decode(Packed<T> snapshot) {
        if (snapshot.content() == Packed.Content.UNUSABLE) {
            throw new DecodeException(kind.name() + " " + snapshot.key() + " could not be transformed");
        }
        try {
            T object = decode(kind, snapshot.key(), snapshot.json());
            if (snapshot.isPartial()) {
                object.getMetadata().setAdditionalProperty(PARTIAL_MARK, true);
            }
            return object;
        } catch (DecodeException e) {
            undecodable.accept(snapshot, Text.of(e));
            throw e;
        }
    }

    public static <T extends HasMetadata> T decode(Kind<T> kind, Key key, byte[] json) {
        String problem;
        try {
            return Json.mapper().readValue(json, kind.type());
        } catch (StreamConstraintsException | StackOverflowError e) {
            problem = ": it is nested deeper than " + Json.MAX_DECODED_DEPTH
                    + " levels, or has a name or number too long to decode";
        } catch (JacksonException e) {
            // Jackson's own message quotes the value, which may be a secret.
            problem = " at "
                    + e.getPath().stream()
                            .map(step -> step.getPropertyName() != null
                                    ? "." + step.getPropertyName()
                                    : "[" + step.getIndex() + "]")
                            .collect(Collectors.joining(""))
                    + (e instanceof MismatchedInputException mismatch && mismatch.getTargetType() != null
                            ? ", which must be " + mismatch.getTargetType().getSimpleName()
                            : " (" + e.getClass().getSimpleName() + ")");
        }
        throw new DecodeException(
                kind.name() + " " + key + " does not fit " + kind.type().getName() + Text.line(problem, 500));
    }

    @Override
    public synchronized void close() {
        compressor.close();
    }
}
