package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.WriteMemory;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.References;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a controller remembers of each object between reconciles. Only the worker that holds a key changes its state.
 */
public final class ObjectStates {
    /** The status of a terminal failure, which the server has yet to take. */
    record OwedStatus(StatusDraft draft, TerminalException cause) {}

    /** One object's. */
    static final class State {
        final String uid;
        final WriteMemory writes = new WriteMemory();
        private @Nullable Map<String, WriteMemory> writesInMembers;
        volatile boolean undecodable;
        volatile @Nullable String stableUid;

        /** The last state that fit the class, for a cleanup of one that does not. */
        volatile @Nullable Snapshot<?> lastFit;

        volatile List<ControllerSpec.OutsideSystem> systems = List.of();
        volatile @Nullable OwedStatus owed;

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
    }

    private final Map<Key, State> states = new ConcurrentHashMap<>();
    private final WorkQueue<Key, Trigger> queue;
    private final Troubles troubles;
    private final References references;

    public ObjectStates(WorkQueue<Key, Trigger> queue, Troubles troubles, References references) {
        this.references = references;
        this.queue = queue;
        this.troubles = troubles;
    }

    @Nullable
    State find(Key key) {
        return states.get(key);
    }

    public Set<ControllerSpec.OutsideSystem> systems() {
        return states.values().stream().flatMap(state -> state.systems.stream()).collect(Collectors.toSet());
    }

    /** What the object's reconciles have applied or created at home, as {@code KIND NAMESPACE/NAME}. */
    public List<String> applied(Key key) {
        State state = find(key);
        return state == null ? List.of() : state.writes.children();
    }

    public boolean isUndecodable(Key key) {
        State state = find(key);
        return state != null && state.undecodable;
    }

    /** Notes a key's trouble, whether or not it has an object. */
    public Trouble report(Key key, Trouble.Sort sort, String reason, String cause, @Nullable Throwable thrown) {
        states.computeIfAbsent(key, unused -> new State(""));
        return troubles.report(key, sort, key.toString(), reason, cause, thrown);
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
        troubles.clear(key);
        references.forget(key);
        queue.forget(key);
    }

    public void forgetAll(Predicate<Key> keys) {
        states.keySet().stream().filter(keys).forEach(this::forget);
    }
}
