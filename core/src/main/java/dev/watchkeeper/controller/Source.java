package dev.watchkeeper.controller;

import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.internal.Backoff;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.function.Predicate;

/**
 * A watch that triggers a controller. Keep it in a field to ask {@link Context#related(Source)} about it. Immutable.
 */
public final class Source<P extends HasMetadata, S extends HasMetadata> {
    private final Watch<S> watch;
    private final Mapper<P, S> mapper;
    private final Duration delay;
    private final Predicate<Change<S>> filter;

    private Source(Watch<S> watch, Mapper<P, S> mapper, Duration delay, Predicate<Change<S>> filter) {
        this.watch = watch;
        this.mapper = mapper;
        this.delay = delay;
        this.filter = filter;
    }

    public static <P extends HasMetadata, S extends HasMetadata> Source<P, S> of(Watch<S> watch, Mapper<P, S> mapper) {
        return new Source<>(watch, mapper, Duration.ZERO, change -> true);
    }

    /** Reconciles this long after a change, so that a burst makes one reconcile. */
    public Source<P, S> delayed(Duration time) {
        return new Source<>(watch, mapper, time.isZero() ? time : Backoff.positive("a source's delay", time), filter);
    }

    /** Lets only some changes trigger; see {@link Filters}. */
    public Source<P, S> filtered(Predicate<Change<S>> wanted) {
        return new Source<>(watch, mapper, delay, filter.and(wanted));
    }

    public Watch<S> watch() {
        return watch;
    }

    public Mapper<P, S> mapper() {
        return mapper;
    }

    public Duration delay() {
        return delay;
    }

    public Predicate<Change<S>> filter() {
        return filter;
    }
}
