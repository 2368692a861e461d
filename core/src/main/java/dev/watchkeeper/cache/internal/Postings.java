package dev.watchkeeper.cache.internal;

import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;

/** One index: from a value to the things filed under it. Not thread-safe. */
final class Postings<E> {
    private final Map<String, Set<E>> byValue = new HashMap<>();

    Set<E> get(String value) {
        return byValue.getOrDefault(value, Set.of());
    }

    boolean isEmpty() {
        return byValue.isEmpty();
    }

    /** Many values have one entry, and an immutable singleton is a fifth the size of a hash set. */
    void add(String value, E entry) {
        Set<E> entries = get(value);
        if (entries.isEmpty()) {
            byValue.put(value, Set.of(entry));
        } else if (entries.size() > 1) {
            entries.add(entry);
        } else if (!entries.contains(entry)) {
            Set<E> several = Collections.newSetFromMap(new IdentityHashMap<>(2));
            several.addAll(entries);
            several.add(entry);
            byValue.put(value, several);
        }
    }

    void remove(String value, E entry) {
        Set<E> entries = get(value);
        if (entries.size() > 1) {
            entries.remove(entry);
        } else if (entries.contains(entry)) {
            byValue.remove(value);
        }
    }
}
