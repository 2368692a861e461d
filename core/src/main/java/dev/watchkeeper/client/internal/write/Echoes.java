package dev.watchkeeper.client.internal.write;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.BoundedMap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells the watch's echo of a reconcile's own write from news. The echo can outrun the write's answer, so a change that
 * concerns a running key is held, and judged when the reconcile has ended. Thread-safe.
 */
public final class Echoes {
    private static final int MOST_EXPECTED = 16_384;
    private static final int MOST_HELD = 4096;
    private static final String DELETED = "@deleted";

    private record Held(String id, Runnable enqueue) {}

    /** Forgetting an echo costs one needless reconcile; some never come, as their kind is not watched. */
    @GuardedBy("this")
    private final Map<String, Key> expected = new BoundedMap<>(MOST_EXPECTED);

    @GuardedBy("this")
    private final Map<Key, Run> running = new HashMap<>();

    /** The writes of one reconcile. Its lists are guarded by the enclosing object's lock. */
    public final class Run {
        private final Key key;
        private final List<Held> held = new ArrayList<>(0);
        private final Set<String> created = new HashSet<>(0);
        private final List<String> deletedOld = new ArrayList<>(0);

        private Run(Key key) {
            this.key = key;
        }

        void changed(String uid, String resourceVersion) {
            expect(key, uid + "@" + resourceVersion);
        }

        void created(String uid, String resourceVersion) {
            synchronized (Echoes.this) {
                created.add(uid);
            }
            changed(uid, resourceVersion);
        }

        void deleted(String uid) {
            synchronized (Echoes.this) {
                if (!created.contains(uid)) {
                    deletedOld.add(uid + DELETED);
                }
            }
            expect(key, uid + DELETED);
        }

        /**
         * A reconciler may delete a child in order to make it anew the next time, so after a success that child's going
         * is news. After a failure it is not, or it would defeat the backoff.
         */
        public void end(boolean succeeded) {
            List<Held> news;
            synchronized (Echoes.this) {
                running.remove(key);
                if (succeeded) {
                    deletedOld.forEach(expected::remove);
                }
                news = held.isEmpty()
                        ? List.of()
                        : held.stream()
                                .filter(change -> !isExpected(key, change.id()))
                                .toList();
            }
            news.forEach(change -> change.enqueue().run());
        }
    }

    public synchronized Run begin(Key key) {
        var run = new Run(key);
        running.put(key, run);
        return run;
    }

    private synchronized void expect(Key writer, String id) {
        expected.put(id, writer);
    }

    private synchronized boolean isExpected(Key key, String id) {
        return key.equals(expected.get(id));
    }

    /** Runs {@code enqueue}, now or when the key's reconcile ends, unless the change is that key's own doing. */
    public void unlessEcho(Key key, Change<?> change, Runnable enqueue) {
        String id = of(change);
        if (id == null || isNews(key, id, enqueue)) {
            enqueue.run();
        }
    }

    private synchronized boolean isNews(Key key, String id, Runnable later) {
        Run run = running.get(key);
        if (run == null) {
            return !isExpected(key, id);
        }
        // Past the limit a needless reconcile is cheaper than a longer list.
        return run.held.size() >= MOST_HELD || !run.held.add(new Held(id, later));
    }

    /** Null for a change that may stand for several writes, and so is never a mere echo. */
    private static @Nullable String of(Change<?> change) {
        if (change instanceof Change.Added<?> added && !added.coalesced() && !added.inferred()) {
            return added.object().uid() + "@" + added.object().resourceVersion();
        }
        if (change instanceof Change.Updated<?> updated && !updated.coalesced() && !updated.inferred()) {
            return updated.object().uid() + "@" + updated.object().resourceVersion();
        }
        return change instanceof Change.Deleted<?> deleted && !deleted.coalesced() && !deleted.inferred()
                ? deleted.object().uid() + DELETED
                : null;
    }
}
