package dev.watchkeeper.controller.internal.spec;

import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Backoff;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Source}. It is no record, as sources are told apart by identity. */
public final class SourceSpec<P extends HasMetadata, S extends HasMetadata> implements Source<P, S> {
    public final Watch<S> watch;
    public final Mapping<P, S> mapping;
    public final Duration delay;
    public final @Nullable Predicate<Change<S>> filter;

    private SourceSpec(Watch<S> watch, Mapping<P, S> mapping, Duration delay, @Nullable Predicate<Change<S>> filter) {
        this.watch = watch;
        this.mapping = mapping;
        this.delay = delay;
        this.filter = filter;
    }

    public static <P extends HasMetadata, S extends HasMetadata> Source<P, S> of(Watch<S> watch, Mapper<P, S> mapper) {
        return new SourceSpec<>(watch, (Mapping<P, S>) mapper, Duration.ZERO, null);
    }

    public boolean isOfChildren() {
        return isOfChildrenElsewhere() || (mapping instanceof Mapping.ByOwner<P, S> by && by.owned());
    }

    public boolean isOfChildrenElsewhere() {
        return mapping instanceof Mapping.ByMark;
    }

    public SourceSpec<P, S> everywhere() {
        return new SourceSpec<>(watch.everywhere(), mapping, delay, filter);
    }

    @Override
    public Source<P, S> delayed(Duration time) {
        return new SourceSpec<>(
                watch, mapping, time.isZero() ? time : Backoff.positive("a source's delay", time), filter);
    }

    @Override
    public Source<P, S> filtered(Predicate<Change<S>> wanted) {
        return new SourceSpec<>(watch, mapping, delay, filter == null ? wanted : filter.and(wanted));
    }
}
