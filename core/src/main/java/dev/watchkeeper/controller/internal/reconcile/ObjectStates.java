package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.write.WriteMemory;
import dev.watchkeeper.runtime.internal.Attachments;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a controller remembers of each object between reconciles. Only the worker that holds a key changes its state.
 */
public final class ObjectStates {
    /** One object's, with what the parts keep about it. */
    public static final class State extends Attachments {
        public final String uid;
        public final WriteMemory writes = new WriteMemory();
        volatile boolean undecodable;

        /** The last state that fit the class, for an object that is being deleted and does not. */
        public volatile @Nullable Snapshot<?> lastFit;

        private State(String uid) {
            this.uid = uid;
        }
    }

    private final Map<Key, State> states = new ConcurrentHashMap<>();
    private final Troubles troubles;
    private final Consumer<Key> onForget;

    ObjectStates(Troubles troubles, Consumer<Key> onForget) {
        this.troubles = troubles;
        this.onForget = onForget;
    }

    public @Nullable State find(Key key) {
        return states.get(key);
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
        onForget.accept(key);
    }

    public void forgetAll(Predicate<Key> keys) {
        states.keySet().stream().filter(keys).forEach(this::forget);
    }
}
