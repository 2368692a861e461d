package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Owner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Lets equal values share one instance. It is a fixed table in which a newcomer replaces whatever had its place, so it
 * needs no clean-up and cannot grow. Lists come sorted by name, so objects with equal labels arrive together.
 */
final class Interner {
    private final @Nullable Object[] table = new Object[2048];
    private Map<String, String> lastLabels = Map.of();
    private Map<String, String> lastShared = Map.of();
    private List<Owner> lastOwners = List.of();

    /** An immutable value equal to {@code value}; {@code freeze} makes one if none is at hand. */
    @SuppressWarnings("unchecked") // What equals a V can stand in for it.
    <V> V intern(V value, UnaryOperator<V> freeze) {
        int hash = value.hashCode();
        int slot = (hash ^ (hash >>> 16)) & (table.length - 1);
        Object known = table[slot];
        if (known != null && known.equals(value)) {
            return (V) known;
        }
        V frozen = freeze.apply(value);
        table[slot] = frozen;
        return frozen;
    }

    <V> V intern(V value) {
        return intern(value, UnaryOperator.identity());
    }

    Map<String, String> labels(Map<String, String> labels) {
        // Often it is the very map that came last, and comparing that costs nothing.
        if (!labels.equals(lastLabels)) {
            lastLabels = labels;
            lastShared = intern(labels, fresh -> {
                Map<String, String> shared = new HashMap<>();
                fresh.forEach((key, value) -> shared.put(intern(key), intern(value)));
                return Map.copyOf(shared);
            });
        }
        return lastShared;
    }

    List<Owner> owners(List<Owner> owners) {
        if (!owners.equals(lastOwners)) {
            lastOwners = intern(owners, this::shared);
        }
        return lastOwners;
    }

    private List<Owner> shared(List<Owner> fresh) {
        Owner[] owners = new Owner[fresh.size()];
        for (int i = 0; i < owners.length; i++) {
            Owner owner = fresh.get(i);
            owners[i] = new Owner(
                    intern(owner.apiVersion()), intern(owner.kind()), owner.name(), owner.uid(), owner.controller());
        }
        return List.of(owners);
    }
}
