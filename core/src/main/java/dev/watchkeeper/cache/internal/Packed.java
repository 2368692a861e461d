package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The one implementation of {@link Snapshot}. Its fields are most of what an object costs beyond its compressed bytes.
 */
public class Packed<T extends HasMetadata> implements Snapshot<T> {
    /** A UID and resourceVersion of which one is not a number, as from an aggregated server. */
    private record Texts(String uid, String resourceVersion) {}

    /** What the snapshots of one informer have in common. */
    interface Source<T extends HasMetadata> {
        Kind<T> kind();

        /** The start of each object's JSON, with its {@code apiVersion} and {@code kind}. */
        byte[] head();

        boolean isPartial();

        T decode(Packed<T> snapshot);
    }

    private final Source<T> codec;
    private final Key key;
    private final long uidHigh;
    private final long uidLow;
    private final long version;
    private final @Nullable Texts texts;
    private final long generation;
    private final Map<String, String> labels;
    private final List<Owner> owners;
    private final List<String> finalizers;
    private final @Nullable Instant deletionTime;
    private final Base base;
    private final byte @Nullable [] delta;
    private final boolean countsBase;
    private final int checksum;
    private final Content content;

    private final @Nullable AppliedFields appliedFields;

    Packed(Packed<T> original) {
        this(
                original.codec,
                original.metadata(),
                original.compressed(),
                original.checksum,
                original.content,
                original.appliedFields);
    }

    Packed(
            Source<T> codec,
            Metadata metadata,
            Compressed json,
            int checksum,
            Content content,
            @Nullable AppliedFields appliedFields) {
        this.appliedFields = appliedFields;
        this.codec = codec;
        key = metadata.key();
        boolean numeric = Identifiers.isUuid(metadata.uid()) && Identifiers.isNumber(metadata.resourceVersion());
        uidHigh = numeric ? Identifiers.highBits(metadata.uid()) : 0;
        uidLow = numeric ? Identifiers.lowBits(metadata.uid()) : 0;
        version = numeric ? Long.parseLong(metadata.resourceVersion()) : 0;
        texts = numeric ? null : new Texts(metadata.uid(), metadata.resourceVersion());
        generation = metadata.generation();
        labels = metadata.labels();
        owners = metadata.owners();
        finalizers = metadata.finalizers();
        deletionTime = metadata.deletionTime();
        base = json.base();
        delta = json.delta();
        countsBase = json.countsBase();
        this.checksum = checksum;
        this.content = content;
    }

    public static <T extends HasMetadata> Packed<T> of(Snapshot<T> snapshot) {
        return (Packed<T>) snapshot;
    }

    @Override
    public Kind<T> kind() {
        return codec.kind();
    }

    @Override
    public Key key() {
        return key;
    }

    @Override
    public String uid() {
        return texts != null ? texts.uid() : new UUID(uidHigh, uidLow).toString();
    }

    @Override
    public String resourceVersion() {
        return texts != null ? texts.resourceVersion() : Long.toString(version);
    }

    @Override
    public long generation() {
        return generation;
    }

    @Override
    public Map<String, String> labels() {
        return labels;
    }

    @Override
    public Map<String, String> annotations() {
        return MetadataReader.annotations(compressed().expand());
    }

    @Override
    public List<Owner> owners() {
        return owners;
    }

    @Override
    public List<String> finalizers() {
        return finalizers;
    }

    @Override
    public Optional<Instant> deletionTime() {
        return Optional.ofNullable(deletionTime);
    }

    @Override
    public T decode() {
        return codec.decode(this);
    }

    @Override
    public byte[] json() {
        byte[] json = expand();
        if (kind().name().equals("Secret")) {
            Optional.ofNullable(SecretValues.ofThisThread()).ifPresent(read -> read.add(Json.tree(json)));
        }
        return json;
    }

    /** For a decode, which notes a Secret's values itself. */
    byte[] expand() {
        byte[] head = codec.head();
        byte[] json = compressed().expandAfter(head);
        json[head.length] = ',';
        return json;
    }

    /** The JSON as it is cached, without {@code apiVersion} and {@code kind}. */
    Compressed compressed() {
        return new Compressed(base, delta, countsBase);
    }

    public Metadata metadata() {
        return new Metadata(key, uid(), resourceVersion(), generation, labels, owners, finalizers, deletionTime);
    }

    /** The {@code managedFields} as {@link RawObject#appliedFields()} has them; null if they were not kept. */
    public @Nullable String appliedFields() {
        return appliedFields == null ? null : appliedFields.expand(owners);
    }

    /** The bytes as they are cached. The base may be a sibling's, or an earlier state's. */
    public Stored stored() {
        return base.stored(delta, checksum, content);
    }

    /**
     * With nothing of any other object or state, and no checksum, against which guesses at a Secret's values could be
     * tested.
     */
    public Stored storedAlone(Deflated.Encoder encoder) {
        byte[] text = compressed().expand();
        return new Stored(encoder.encode(text, text.length, Dictionary.NONE), 0, content);
    }

    public int storedBytes() {
        return compressed().storedBytes();
    }

    public Content content() {
        return content;
    }

    /** Whether fields may be missing or changed, so that it must not be written back. */
    public boolean isPartial() {
        return content != Content.WHOLE || codec.isPartial();
    }

    /** A restored etcd hands out old resourceVersions again, so the bytes have a say as well. */
    public boolean isState(Metadata other, int otherChecksum) {
        return uid().equals(other.uid())
                && resourceVersion().equals(other.resourceVersion())
                && (checksum == 0 || checksum == otherChecksum);
    }

    /** Whether another snapshot holds the same, as the answer to a write and its echo do. */
    boolean isSameState(Packed<T> other) {
        return uidHigh == other.uidHigh
                && uidLow == other.uidLow
                && version == other.version
                && Objects.equals(texts, other.texts)
                && checksum == other.checksum
                && content == other.content;
    }

    @Override
    public String toString() {
        return kind().name() + " " + key + "@" + resourceVersion();
    }
}
