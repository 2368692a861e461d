package dev.watchkeeper.client.internal.state;

import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The caches on which a client may base a write. */
public interface CacheView {
    /**
     * What is at a key, from a cache that will trigger the writer if it turns out stale. Null if there is no such
     * cache, so that the server has to be asked.
     *
     * @param labels those that the object is to have, which tell whether a cache that lacks it would have it
     */
    @Nullable
    Observed trusted(Target<?> target, Supplier<Map<String, String>> labels);
}
