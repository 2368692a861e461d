package dev.watchkeeper.cache.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Users' indexes of one informer. Each lives from its first user to its last. */
public final class Indexes<T extends HasMetadata> {
    private final Function<Key, @Nullable Packed<T>> cache;
    private final Supplier<Stream<Key>> keys;
    private final Scheduler scheduler;
    private final List<UserIndex<T>> active = new CopyOnWriteArrayList<>();

    @GuardedBy("this")
    private final IdentityHashMap<Index<T>, UserIndex<T>> byFunction = new IdentityHashMap<>();

    @GuardedBy("this")
    private final IdentityHashMap<Index<T>, Integer> users = new IdentityHashMap<>();

    public Indexes(Function<Key, @Nullable Packed<T>> cache, Supplier<Stream<Key>> keys, Scheduler scheduler) {
        this.cache = cache;
        this.keys = keys;
        this.scheduler = scheduler;
    }

    public synchronized UserIndex<T> acquire(Index<T> function) {
        users.merge(function, 1, Integer::sum);
        UserIndex<T> index = byFunction.get(function);
        if (index == null) {
            index = new UserIndex<>(function, cache, scheduler);
            byFunction.put(function, index);
            active.add(index);
            keys.get().forEach(index::invalidate);
        }
        return index;
    }

    public synchronized void release(Index<T> function) {
        if (users.merge(function, -1, Integer::sum) == 0) {
            users.remove(function);
            UserIndex<T> index = requireNonNull(byFunction.remove(function));
            active.remove(index);
            index.close();
        }
    }

    public synchronized @Nullable UserIndex<T> find(Index<T> function) {
        return byFunction.get(function);
    }

    /** It takes no lock but each index's own, so a store may call it under its write lock. */
    public void invalidate(Key key) {
        for (UserIndex<T> index : active) {
            index.invalidate(key);
        }
    }

    public List<Trouble> troubles() {
        return active.stream().flatMap(index -> index.troubles.all().stream()).toList();
    }
}
