package dev.watchkeeper.informer.internal.reflector;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Content;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a list differs from what was known. Pure. */
final class ListDiff {
    private ListDiff() {}

    /**
     * The deletes, and then the adds and updates in the list's order. A listed object counts as unchanged if it is the
     * very snapshot that was known.
     *
     * @param doubtful objects that the handler may have seen, although they are not among those known
     * @param first whether this is the first state, whose adds are initial and not inferred
     * @param deletion makes the change for an object that is no longer listed
     */
    static <T extends HasMetadata> List<Change<T>> between(
            Collection<Packed<T>> known,
            Collection<Packed<T>> doubtful,
            Map<Key, Packed<T>> listed,
            boolean first,
            Function<Packed<T>, Change<T>> deletion) {
        List<Change<T>> changes = new ArrayList<>();
        Stream.concat(known.stream(), doubtful.stream())
                .filter(object -> !sameObject(object, listed.get(object.key())))
                .forEach(object -> changes.add(deletion.apply(object)));
        Map<Key, Packed<T>> before = new HashMap<>();
        known.forEach(object -> before.put(object.key(), object));
        for (Packed<T> now : listed.values()) {
            Packed<T> old = before.get(now.key());
            if (old == null || !sameObject(old, now)) {
                changes.add(new Change.Added<>(now, first, !first, false));
            } else if (!old.equals(now) && !isRefill(old, now)) {
                changes.add(new Change.Updated<>(old, now, true, false));
            }
        }
        return changes;
    }

    private static boolean sameObject(Packed<?> one, @Nullable Packed<?> other) {
        return other != null && one.uid().equals(other.uid());
    }

    /** Whether a listed object only brings back the values of a Secret that was stored without them. */
    static boolean isRefill(Packed<?> known, Packed<?> listed) {
        return known.content() == Content.HOLLOW
                && sameObject(known, listed)
                && known.resourceVersion().equals(listed.resourceVersion());
    }
}
