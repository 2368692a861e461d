package dev.watchkeeper.cache;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collection;

/**
 * Files objects under values of the user's choosing. It is called once per change, on the informer's thread, and the
 * result is remembered, so it may decode. An object for which it throws is logged and left out of this index alone.
 * Indexes are told apart by identity: keep yours in a field.
 */
@FunctionalInterface
public interface Index<T extends HasMetadata> {
    /** The values to file an object under; possibly none. */
    Collection<String> valuesOf(Snapshot<T> object);
}
