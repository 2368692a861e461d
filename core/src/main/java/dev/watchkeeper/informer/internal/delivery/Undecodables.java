package dev.watchkeeper.informer.internal.delivery;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.internal.ResourceVersions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The objects that were found not to fit their class, each until it changes. Thread-safe. */
public final class Undecodables {
    private static final Logger log = LoggerFactory.getLogger(Undecodables.class);

    private record Entry(String resourceVersion, String message) {}

    private final Map<Key, Entry> entries = new ConcurrentHashMap<>();
    private final ThrottledLog repeats;

    public Undecodables(Clock clock) {
        repeats = ThrottledLog.perSubject(log, clock);
    }

    public void add(Snapshot<?> object, String message) {
        Entry old = entries.put(object.key(), new Entry(object.resourceVersion(), message));
        if (old == null || !old.message().equals(message)) {
            repeats.warn(message, message, null);
        }
    }

    /** Keeps an entry only while it is about this state, if any, or a newer one. */
    void changed(Key key, @Nullable Snapshot<?> now) {
        if (!entries.isEmpty()) {
            entries.computeIfPresent(
                    key,
                    (unused, entry) ->
                            now != null && ResourceVersions.reached(entry.resourceVersion(), now.resourceVersion())
                                    ? entry
                                    : null);
        }
    }

    public List<String> messages(Function<Key, @Nullable Snapshot<?>> cache) {
        return entries.entrySet().stream()
                .filter(entry -> {
                    Snapshot<?> cached = cache.apply(entry.getKey());
                    return cached != null
                            && cached.resourceVersion().equals(entry.getValue().resourceVersion());
                })
                .map(entry -> entry.getValue().message())
                .sorted()
                .toList();
    }
}
