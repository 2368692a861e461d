package dev.watchkeeper.controller;

import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.function.Predicate;

/**
 * A watch of {@code S} that triggers a controller of {@code P}. Keep it in a field to ask
 * {@link Context#related(Source)} about it. Immutable; not for users to implement.
 */
public interface Source<P extends HasMetadata, S extends HasMetadata> {
    /** Every change that the watch sees triggers, at once, the objects that the mapper names. */
    static <P extends HasMetadata, S extends HasMetadata> Source<P, S> of(Watch<S> watch, Mapper<P, S> mapper) {
        return SourceSpec.of(watch, mapper);
    }

    /** Reconciles this long after a change, so that a burst makes one reconcile. */
    Source<P, S> delayed(Duration time);

    /**
     * Lets only some changes trigger; see {@link Filters}. It runs as {@link ControllerBuilder#filter} does. A filtered
     * source may miss a change, so an apply never relies on its cache, and reads the object instead.
     */
    Source<P, S> filtered(Predicate<Change<S>> wanted);
}
