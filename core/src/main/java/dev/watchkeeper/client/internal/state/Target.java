package dev.watchkeeper.client.internal.state;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Resource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import org.jspecify.annotations.Nullable;

/** The object that a request is aimed at. */
public record Target<R extends HasMetadata>(Kind<R> kind, Resource resource, Key key) {
    /** The same for every version and class of a kind. */
    public record Id(String group, String kind, Key key) {
        public static Id of(Kind<?> kind, Key key) {
            return new Id(kind.group(), kind.name(), key);
        }

        /** The reverse of {@link #toString}; null for other text. */
        public static @Nullable Id parse(String text) {
            String[] parts = text.split("/", -1);
            return parts.length == 4 ? new Id(parts[0], parts[1], new Key(parts[2], parts[3])) : null;
        }

        /** As marks hold it: {@code GROUP/KIND/NAMESPACE/NAME}. */
        @Override
        public String toString() {
            return group + "/" + kind + "/" + key.namespace() + "/" + key.name();
        }

        // Written out, as those of Key are.
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Id id && key.equals(id.key) && kind.equals(id.kind) && group.equals(id.group);
        }

        @Override
        public int hashCode() {
            return 31 * key.hashCode() + kind.hashCode();
        }
    }

    public Id id() {
        return Id.of(kind, key);
    }

    public boolean is(Snapshot<?> object) {
        return key.equals(object.key()) && id().equals(Id.of(object.kind(), object.key()));
    }

    public String path() {
        return resource.path(key.namespace(), key.name());
    }

    @Override
    public String toString() {
        return kind.name() + " " + key;
    }
}
