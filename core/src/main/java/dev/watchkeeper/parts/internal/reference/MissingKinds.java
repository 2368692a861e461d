package dev.watchkeeper.parts.internal.reference;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Discovery;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Has an object reconciled once the server serves a kind to which it has referred in vain. Thread-safe. */
final class MissingKinds {
    private static final Duration PERIOD = Duration.ofSeconds(10);

    private final Discovery discovery;
    private final WorkQueue<Key, Trigger> queue;
    private final Periodic periodic;
    private final Map<Kind<?>, Set<Key>> referrers = new LinkedHashMap<>();
    private Periodic.@Nullable Job job;

    MissingKinds(Discovery discovery, WorkQueue<Key, Trigger> queue, Periodic periodic) {
        this.discovery = discovery;
        this.queue = queue;
        this.periodic = periodic;
    }

    synchronized void await(Key referrer, Kind<?> kind) {
        referrers.computeIfAbsent(kind, unused -> new HashSet<>()).add(referrer);
        if (job == null) {
            job = periodic.every(PERIOD, Trouble.Sort.UPKEEP, "its search for missing kinds", this::search);
        }
    }

    synchronized void forget(Key referrer) {
        referrers.values().removeIf(keys -> keys.remove(referrer) && keys.isEmpty());
    }

    private synchronized List<Kind<?>> awaited() {
        return List.copyOf(referrers.keySet());
    }

    private void search() {
        for (Kind<?> kind : awaited()) {
            try {
                discovery.resolveAfresh(kind);
                found(kind);
            } catch (ApiException stillMissing) {
                // The kind may be optional. If it is not, the reconciles fail and say so.
            }
        }
    }

    private synchronized void found(Kind<?> kind) {
        var trigger = new Trigger(Trigger.Type.CHANGE, kind.name(), "");
        referrers
                .getOrDefault(kind, Set.of())
                .forEach(key -> queue.add(key, trigger, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
        referrers.remove(kind);
    }
}
