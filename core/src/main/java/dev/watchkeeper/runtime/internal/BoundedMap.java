package dev.watchkeeper.runtime.internal;

import java.util.LinkedHashMap;
import java.util.Map;

/** A map that forgets the entry that was least recently used, once it is full. Not thread-safe. */
public final class BoundedMap<K, V> extends LinkedHashMap<K, V> {
    private static final long serialVersionUID = 1L;

    private final int capacity;

    public BoundedMap(int capacity) {
        super(0, 0.75f, true);
        this.capacity = capacity;
    }

    @Override
    protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
        return size() > capacity;
    }
}
