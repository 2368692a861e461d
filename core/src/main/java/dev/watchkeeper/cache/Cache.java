package dev.watchkeeper.cache;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;

/**
 * The objects of one kind as last seen, with the same manager's own writes already in place. Reads make no request and
 * do not wait for a relist. Lists are in no particular order and belong to the caller. A read before the first state
 * has arrived throws {@link IllegalStateException}, as an empty answer would be a lie. There is one exception: among
 * several namespaces, lists leave out one that has been forbidden from the start, so that it hurts only itself. Before
 * you act on an absence there, ask for that namespace, which throws.
 *
 * <p>Not for users to implement.
 */
public interface Cache<T extends HasMetadata> {
    /** The object at a key; empty if there is none, or if its namespace is not watched. */
    Optional<Snapshot<T>> get(Key key);

    /** The same by its parts; the namespace is empty for a cluster-scoped kind. */
    default Optional<Snapshot<T>> get(String namespace, String name) {
        return get(new Key(namespace, name));
    }

    /** Every object. */
    default List<Snapshot<T>> list() {
        return list("", Selector.everything());
    }

    /** Every object in a namespace. */
    default List<Snapshot<T>> list(String namespace) {
        return list(namespace, Selector.everything());
    }

    /** The matching objects in all namespaces. */
    default List<Snapshot<T>> list(Selector selector) {
        return list("", selector);
    }

    /** The matching objects in a namespace, or in all if that is empty. */
    List<Snapshot<T>> list(String namespace, Selector selector);

    /** The objects filed under a value by an index that has been added to the informer. */
    List<Snapshot<T>> list(Index<T> index, String value);

    /** The objects that have an owner with this UID. */
    List<Snapshot<T>> ownedBy(String uid);
}
