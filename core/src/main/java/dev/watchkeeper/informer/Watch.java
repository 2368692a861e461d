package dev.watchkeeper.informer;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.function.UnaryOperator;

/**
 * What an informer holds. Immutable: each method returns a changed copy. Within a manager, equal watches share one
 * informer. Not for users to implement.
 */
public interface Watch<T extends HasMetadata> {
    /** Every object of a model class. */
    static <T extends HasMetadata> Watch<T> of(Class<T> type) {
        return of(Kind.of(type));
    }

    /** Every object of a kind, which need not have a class. */
    static <T extends HasMetadata> Watch<T> of(Kind<T> kind) {
        return WatchSpec.of(kind);
    }

    /** What is watched. */
    Kind<T> kind();

    /** Without this, the manager's namespaces apply, or else all. A cluster-scoped kind ignores it. */
    Watch<T> in(Namespaces namespaces);

    /** The same for a fixed set. */
    default Watch<T> in(String... namespaces) {
        return in(Namespaces.of(namespaces));
    }

    /** Only objects whose labels match, as the server judges. It replaces an earlier selector. */
    Watch<T> withLabels(Selector selector);

    /** The same from {@link Selector#parse text}. */
    default Watch<T> withLabels(String selector) {
        return withLabels(Selector.parse(selector));
    }

    /** A field selector, such as {@code spec.nodeName=a,status.phase!=Failed}. */
    Watch<T> withFields(String selector);

    /**
     * Asks the server for metadata alone. Objects decode with everything else unset, and cannot be used in an update.
     */
    Watch<T> metadataOnly();

    /**
     * Changes each object before it is cached. It runs under no lock, once for each state that the watch or a list
     * brings, on the watch's thread; and once more for a state that this manager wrote or fetched, on a pooled thread
     * or on one that reads the cache. An object for which it throws anything is cached as its metadata alone, and is
     * named as undecodable. The result cannot be used in an update. Watches are equal only if they have the same
     * function instance.
     */
    Watch<T> transformed(UnaryOperator<T> transform);

    /** Keeps {@code managedFields}, which are dropped by default. */
    Watch<T> withManagedFields();

    /** Lists by streaming, which spares the server's memory but is not compressed. Falls back to pages. */
    Watch<T> withStreamingLists();

    /**
     * While the kind is not served or is forbidden, it reads as empty and holds up neither controllers nor readiness.
     * When that changes, the controllers that use it reconcile their objects.
     */
    Watch<T> optional();

    /** Where caches are divided among replicas, keeps this one whole on each. */
    Watch<T> everywhere();

    /** Why an {@link #optional()} watch may be empty. */
    enum Availability {
        /** The kind can be watched, so an empty cache means that there are no objects. */
        SERVED,
        /** This process may not list or watch it. */
        FORBIDDEN,
        /** Its CRD is not installed, or that version is gone. */
        NOT_SERVED
    }
}
