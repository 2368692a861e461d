package dev.watchkeeper.informer.internal.reflector;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Departed;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;

/**
 * Finds out, for whoever asks, whether an object that left a selector still exists. Departures that pile up before
 * anyone asks share one request.
 */
final class DepartureLookup {
    private static final int MOST_SINGLE_LOOKUPS = 20;
    private static final int LARGEST_BATCH = 10_000;

    private final ListWatcher server;
    private final Clock clock;

    /** Weak, so that departures about which nobody can ask any more cost nothing. */
    @GuardedBy("this")
    private WeakReference<Batch> open = new WeakReference<>(null);

    DepartureLookup(ListWatcher server, Clock clock) {
        this.clock = clock;
        this.server = server;
    }

    synchronized <T extends HasMetadata> Packed<T> departed(Packed<T> lastState) {
        Batch known = open.get();
        Batch batch = known != null && known.uids.size() < LARGEST_BATCH ? known : new Batch();
        if (!batch.equals(known)) {
            open = new WeakReference<>(batch);
        }
        batch.uids.add(lastState.uid());
        return new Departed<>(lastState, () -> batch.stillExists(lastState.key(), lastState.uid()));
    }

    /** A list answers only for departures that came before it. */
    private synchronized void seal(Batch batch) {
        if (batch.equals(open.get())) {
            open.clear();
        }
    }

    private final class Batch {
        /** Grows under the lookup's lock, and not at all once the batch is sealed. */
        final List<String> uids = new ArrayList<>();

        private final Lock asking = clock.newLock();

        @GuardedBy("asking")
        private final Map<String, Optional<Boolean>> answers = new HashMap<>();

        Optional<Boolean> stillExists(Key key, String uid) {
            seal(this);
            asking.lock();
            try {
                if (!answers.containsKey(uid)) {
                    boolean all = uids.size() > MOST_SINGLE_LOOKUPS;
                    Optional<Set<String>> alive = ask(() -> all ? server.allUids() : server.uidsAt(key));
                    for (String each : all ? uids : List.of(uid)) {
                        answers.put(each, alive.map(found -> found.contains(each)));
                    }
                }
                return answers.getOrDefault(uid, Optional.empty());
            } finally {
                asking.unlock();
            }
        }

        private Optional<Set<String>> ask(Supplier<Set<String>> request) {
            try {
                return Optional.of(request.get());
            } catch (ApiException e) {
                return Optional.empty();
            }
        }
    }
}
