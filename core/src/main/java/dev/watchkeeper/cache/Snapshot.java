package dev.watchkeeper.cache;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One state that an object had on the server. It is immutable, so nobody can corrupt a cache through it. The metadata
 * is free to read; the rest is kept compressed, and costs tens of microseconds to {@link #decode()}.
 *
 * <p>Not for users to implement.
 */
public interface Snapshot<T extends HasMetadata> {
    /** The kind that was watched. */
    Kind<T> kind();

    /** Namespace and name. */
    Key key();

    /** Empty for a cluster-scoped object. */
    default String namespace() {
        return key().namespace();
    }

    /** Unique in its namespace at any one time. */
    default String name() {
        return key().name();
    }

    /** The object's identity, which a successor of the same name does not share. */
    String uid();

    /** Identifies this state of the object. */
    String resourceVersion();

    /** 0 for kinds that have none. */
    long generation();

    /** Unmodifiable. */
    Map<String, String> labels();

    /**
     * Unmodifiable. They are not kept parsed, so each call inflates the object and scans it, though it decodes nothing.
     */
    Map<String, String> annotations();

    /** The owner references; unmodifiable. */
    List<Owner> owners();

    /** Unmodifiable. */
    List<String> finalizers();

    /** Present once deletion has been asked for. */
    Optional<Instant> deletionTime();

    /**
     * A new, private object, which the caller may change.
     *
     * @throws DecodeException if the object does not fit its class
     */
    T decode();

    /** A new copy of the JSON, in UTF-8, with {@code apiVersion}, {@code kind} and every field that the class lacks. */
    byte[] json();
}
