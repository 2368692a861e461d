package dev.watchkeeper.informer.internal.reflector;

import dev.watchkeeper.cache.Snapshot;
import java.util.Collection;
import java.util.Map;

/** Which objects existed at one resourceVersion, and in what state: a resourceVersion for each UID. */
public record Inventory(String version, Map<String, String> states) {
    boolean matches(Collection<? extends Snapshot<?>> cached) {
        return cached.size() == states.size()
                && cached.stream().allMatch(object -> object.resourceVersion().equals(states.get(object.uid())));
    }
}
