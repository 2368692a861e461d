package dev.watchkeeper.cache;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HasMetadata;
import org.jspecify.annotations.Nullable;

/**
 * An object's place. Its identity is its UID: over time, several objects may have one key.
 *
 * @param namespace empty for a cluster-scoped object
 */
public record Key(String namespace, String name) implements Comparable<Key> {
    public Key {
        requireNonNull(namespace, "namespace");
        requireNonNull(name, "name");
    }

    /** The key in an object's metadata. */
    public static Key of(HasMetadata object) {
        return new Key(
                requireNonNullElse(object.getMetadata().getNamespace(), ""),
                object.getMetadata().getName());
    }

    @Override
    public int compareTo(Key other) {
        int order = namespace.compareTo(other.namespace);
        return order != 0 ? order : name.compareTo(other.name);
    }

    // Written out because the generated ones are slow until compiled, and a cold sync is mostly not compiled.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Key key && name.equals(key.name) && namespace.equals(key.namespace);
    }

    @Override
    public int hashCode() {
        return 31 * namespace.hashCode() + name.hashCode();
    }

    @Override
    public String toString() {
        return namespace.isEmpty() ? name : namespace + "/" + name;
    }
}
