package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;

/** Common filters. Each looks only at updates, and lets every other change pass. */
public final class Filters {
    private Filters() {}

    /** Skips updates to status and metadata. Kinds without a generation, such as ConfigMap, always pass. */
    public static <T extends HasMetadata> Predicate<Change<T>> generationChanged() {
        return changed(object -> object.generation() == 0 ? object.resourceVersion() : object.generation());
    }

    /** Skips updates that leave the labels as they were. */
    public static <T extends HasMetadata> Predicate<Change<T>> labelsChanged() {
        return changed(Snapshot::labels);
    }

    /** Passes an update if {@code part} differs between the old and the new state. */
    public static <T extends HasMetadata> Predicate<Change<T>> changed(Function<Snapshot<T>, ?> part) {
        return change -> !(change instanceof Change.Updated<T> update)
                || !Objects.equals(part.apply(update.previous()), part.apply(update.object()));
    }
}
