package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ManualScheduler;
import io.fabric8.kubernetes.api.model.ConfigMap;

/** A store with one index, which only its readers keep up to date. */
public final class Indexed {
    private final Indexes<ConfigMap> indexes =
            new Indexes<>(key -> this.store.get(key), () -> this.store.keys().stream(), new ManualScheduler());
    public final IndexedStore<ConfigMap> store = new IndexedStore<>(Clock.SYSTEM, indexes::invalidate);
    public final UserIndex<ConfigMap> index;

    public Indexed(Index<ConfigMap> function) {
        index = indexes.acquire(function);
    }
}
