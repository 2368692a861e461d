package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.informer.Change;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Tells the watch's echo of a reconcile's own write from news. The echo can outrun the write's answer, so a change that
 * concerns a running key is held, and judged when the reconcile has ended. Thread-safe.
 */
final class Echoes {
    private static final int MOST_EXPECTED = 16_384;
    private static final int MOST_HELD = 4096;

    private record Held(String id, Runnable enqueue) {}

    /** Forgetting an echo costs one needless reconcile; some never come, as their kind is not watched. */
    private final Map<String, Key> expected = new LinkedHashMap<>();

    private final Map<Key, List<Held>> running = new HashMap<>();

    static String ofState(String uid, String resourceVersion) {
        return uid + "@" + resourceVersion;
    }

    static String ofDelete(String uid) {
        return uid + "@deleted";
    }

    /** Null for a change that may stand for several writes, and so is never a mere echo. */
    private static @Nullable String of(Change<?> change) {
        if (change instanceof Change.Added<?> added && !added.coalesced() && !added.inferred()) {
            return ofState(added.object().uid(), added.object().resourceVersion());
        }
        if (change instanceof Change.Updated<?> updated && !updated.coalesced() && !updated.inferred()) {
            return ofState(updated.object().uid(), updated.object().resourceVersion());
        }
        return change instanceof Change.Deleted<?> deleted && !deleted.coalesced() && !deleted.inferred()
                ? ofDelete(deleted.object().uid())
                : null;
    }

    synchronized void expect(Key writer, String id) {
        expected.put(id, writer);
        if (expected.size() > MOST_EXPECTED) {
            expected.remove(expected.keySet().iterator().next());
        }
    }

    /** Runs {@code enqueue}, now or when the key's reconcile ends, unless the change is that key's own doing. */
    synchronized void unlessEcho(Key key, Change<?> change, Runnable enqueue) {
        String id = of(change);
        List<Held> held = running.get(key);
        if (id != null && held != null && held.size() < MOST_HELD) {
            held.add(new Held(id, enqueue));
        } else if (id == null || !key.equals(expected.get(id))) {
            enqueue.run();
        }
    }

    synchronized void began(Key key) {
        running.put(key, new ArrayList<>());
    }

    synchronized void ended(Key key) {
        for (Held held : requireNonNullElse(running.remove(key), List.<Held>of())) {
            if (!key.equals(expected.get(held.id()))) {
                held.enqueue().run();
            }
        }
    }
}
