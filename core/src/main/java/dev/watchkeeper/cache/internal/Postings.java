package dev.watchkeeper.cache.internal;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One index: from a value to the things filed under it, which are told apart by identity. Most values have one entry or
 * a few, and those take the least memory, and the least time, as a list. Not thread-safe.
 */
final class Postings<E> {
    private static final int LONGEST_LIST = 32;

    private final Map<String, Collection<E>> byValue = new HashMap<>();

    Collection<E> get(String value) {
        return byValue.getOrDefault(value, List.of());
    }

    boolean isEmpty() {
        return byValue.isEmpty();
    }

    void add(String value, E entry) {
        Collection<E> entries = get(value);
        if (entries instanceof Set) {
            entries.add(entry);
        } else if (entries.isEmpty()) {
            byValue.put(value, List.of(entry));
        } else if (!entries.contains(entry)) {
            roomy(value, entries).add(entry);
        }
    }

    /** The same entries in a collection that can take one more. */
    private Collection<E> roomy(String value, Collection<E> entries) {
        if (entries.size() > 1 && entries.size() < LONGEST_LIST) {
            return entries;
        }
        Collection<E> larger = entries.size() == 1
                ? new ArrayList<>(4)
                : Collections.newSetFromMap(new IdentityHashMap<>(2 * LONGEST_LIST));
        larger.addAll(entries);
        byValue.put(value, larger);
        return larger;
    }

    void remove(String value, E entry) {
        Collection<E> entries = get(value);
        if (entries.size() > 1) {
            entries.remove(entry);
        } else if (entries.contains(entry)) {
            byValue.remove(value);
        }
    }
}
