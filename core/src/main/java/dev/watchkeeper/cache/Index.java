package dev.watchkeeper.cache;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collection;

/**
 * Files objects under values of the user's choosing. Indexes are told apart by identity: keep yours in a field.
 *
 * <p>It runs after an object has changed, on a pooled thread or on a thread that reads the index, under no lock, and
 * perhaps on several threads at once. The result is remembered, so it may decode. Usually it sees each state once; it
 * may see one twice, and never see one that was replaced at once. If it is slow, only readers of this index wait. An
 * object for which it throws anything is named in the log, and left out of this index alone.
 */
@FunctionalInterface
public interface Index<T extends HasMetadata> {
    /** The values to file an object under; possibly none. */
    Collection<String> valuesOf(Snapshot<T> object);
}
