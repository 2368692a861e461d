package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The one implementation of {@link Snapshot}. Its fields are most of what an object costs beyond its compressed bytes.
 */
public class Packed<T extends HasMetadata> implements Snapshot<T> {
    /** How much of the object the bytes hold. */
    public enum Content {
        /** What the informer asked for. */
        WHOLE,
        /** Metadata alone, as the transform failed. */
        UNUSABLE,
        /** Metadata alone, restored from a store that keeps no secrets. */
        HOLLOW
    }

    /** The compressed JSON. {@code checksum} is of what the server sent, or 0 if that is not known. */
    public record Body(byte[] compressed, int length, Dictionary dictionary, int checksum, Content content) {}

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
    private final String uid;
    private final String resourceVersion;
    private final long generation;
    private final Map<String, String> labels;
    private final List<Owner> owners;
    private final List<String> finalizers;
    private final @Nullable Instant deletionTime;
    private final byte[] compressed;
    private final int length;
    private final Dictionary dictionary;
    private final int checksum;
    private final Content content;

    private final @Nullable String appliedFields;

    Packed(Packed<T> original) {
        this(original.codec, original.metadata(), original.stored(), original.appliedFields);
    }

    Packed(Source<T> codec, Metadata metadata, Body body, @Nullable String appliedFields) {
        this.appliedFields = appliedFields;
        this.codec = codec;
        key = metadata.key();
        uid = metadata.uid();
        resourceVersion = metadata.resourceVersion();
        generation = metadata.generation();
        labels = metadata.labels();
        owners = metadata.owners();
        finalizers = metadata.finalizers();
        deletionTime = metadata.deletionTime();
        compressed = body.compressed();
        length = body.length();
        dictionary = body.dictionary();
        checksum = body.checksum();
        content = body.content();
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
        return uid;
    }

    @Override
    public String resourceVersion() {
        return resourceVersion;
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
        return MetadataReader.annotations(body());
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
        byte[] head = codec.head();
        byte[] json = Arrays.copyOf(head, head.length + length);
        dictionary.inflate(compressed, json, head.length);
        json[head.length] = ',';
        return json;
    }

    /** The JSON as it is cached, without {@code apiVersion} and {@code kind}. */
    byte[] body() {
        byte[] json = new byte[length];
        dictionary.inflate(compressed, json, 0);
        return json;
    }

    public Metadata metadata() {
        return new Metadata(key, uid, resourceVersion, generation, labels, owners, finalizers, deletionTime);
    }

    /** The {@code managedFields} as {@link RawObject#appliedFields()} has them; null if they were not kept. */
    public @Nullable String appliedFields() {
        return appliedFields == null ? null : AppliedFieldsPool.expand(appliedFields, owners);
    }

    public Body stored() {
        return new Body(compressed, length, dictionary, checksum, content);
    }

    public int storedBytes() {
        return compressed.length;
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
        return uid.equals(other.uid())
                && resourceVersion.equals(other.resourceVersion())
                && (checksum == 0 || checksum == otherChecksum);
    }

    /** Whether another snapshot holds the same, as the answer to a write and its echo do. */
    boolean isSameState(Packed<T> other) {
        return uid.equals(other.uid)
                && resourceVersion.equals(other.resourceVersion)
                && checksum == other.checksum
                && content == other.content;
    }

    @Override
    public String toString() {
        return kind().name() + " " + key + "@" + resourceVersion;
    }
}
