package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.WriteMemory;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.queue.internal.WorkQueue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a controller remembers of each object between reconciles. Only the worker that holds a key changes its state.
 */
public final class ObjectStates {
    /** One object's. */
    public static final class State {
        final String uid;
        final WriteMemory writes = new WriteMemory();
        private @Nullable Map<String, WriteMemory> writesInMembers;
        public volatile @Nullable FailingObject failure;
        public volatile boolean undecodable;

        private State(String uid) {
            this.uid = uid;
        }

        synchronized WriteMemory writesIn(String member, Set<String> joined) {
            if (writesInMembers == null) {
                writesInMembers = new HashMap<>();
            }
            if (writesInMembers.size() > joined.size()) {
                writesInMembers.keySet().retainAll(joined);
            }
            return writesInMembers.computeIfAbsent(member, unused -> new WriteMemory());
        }

        int failures() {
            FailingObject known = failure;
            return known == null ? 0 : known.failures();
        }
    }

    private final Map<Key, State> states = new ConcurrentHashMap<>();
    private final WorkQueue<Key, Trigger> queue;

    public ObjectStates(WorkQueue<Key, Trigger> queue) {
        this.queue = queue;
    }

    @Nullable
    public State find(Key key) {
        return states.get(key);
    }

    /** For a key that has failed, whether or not it has an object. */
    State at(Key key) {
        return states.computeIfAbsent(key, unused -> new State(""));
    }

    /** A new object under an old name starts afresh. */
    State of(Snapshot<?> object) {
        State known = states.get(object.key());
        if (known == null || !known.uid.equals(object.uid())) {
            forget(object.key());
            known = new State(object.uid());
            states.put(object.key(), known);
        }
        return known;
    }

    public void forget(Key key) {
        states.remove(key);
        queue.forget(key);
    }

    public void forgetAll(Predicate<Key> keys) {
        states.keySet().stream().filter(keys).forEach(this::forget);
    }

    public List<FailingObject> failing() {
        return states.values().stream()
                .map(state -> state.failure)
                .filter(Objects::nonNull)
                .toList();
    }
}
