package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.Handle;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Context}. */
final class PassContext<T extends HasMetadata> extends PassWrites implements Context<T> {
    private final Sources<T> sources;
    private final Snapshot<T> snapshot;
    private final List<Trigger> triggers;
    private final Set<Handle<?>> toPrune = new CopyOnWriteArraySet<>();
    private volatile @Nullable Duration postponement;

    PassContext(Scope scope, Sources<T> sources, Snapshot<T> snapshot, List<Trigger> triggers) {
        super(scope, true);
        this.sources = sources;
        this.snapshot = snapshot;
        this.triggers = triggers;
    }

    @Override
    public Snapshot<T> snapshot() {
        return snapshot;
    }

    @Override
    public List<Trigger> triggers() {
        return List.copyOf(triggers);
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Kind<S> kind) {
        return sources.cache(kind);
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Watch<S> watch) {
        return sources.cache(watch);
    }

    @Override
    public <S extends HasMetadata> Optional<S> get(Class<S> type, String name) {
        Handle<S> cache = sources.cache(Kind.of(type));
        return cache.get(cache.keyOf(snapshot.namespace(), name)).map(Snapshot::decode);
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type) {
        return related(sources.only(type));
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source) {
        return sources.related(source, snapshot).stream()
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    @Override
    public void applyStatus(Object status) {
        applyStatus(target(snapshot.kind(), snapshot.key()), snapshot.uid(), status);
    }

    @Override
    public void prune(Kind<?> kind) {
        toPrune.addAll(sources.caches(kind));
    }

    void pruneNow() {
        for (Handle<?> cache : toPrune) {
            for (Snapshot<?> child : cache.ownedBy(snapshot.namespace(), snapshot.uid())) {
                boolean controlled = child.owners().stream()
                        .anyMatch(owner -> owner.controller() && owner.uid().equals(snapshot.uid()));
                if (controlled
                        && child.deletionTime().isEmpty()
                        && !scope.tally().kept.contains(Tally.id(child.kind(), child.key()))) {
                    delete(target(child.kind(), child.key()), child.uid(), child.resourceVersion());
                }
            }
        }
    }

    @Override
    public Client unowned() {
        return new PassWrites(scope, false);
    }

    @Override
    public void event(String reason, String message) {
        scope.services().events().record(snapshot, scope.controller(), "Normal", reason, message);
    }

    @Override
    public void warning(String reason, String message) {
        scope.services().events().record(snapshot, scope.controller(), "Warning", reason, message);
    }

    @Override
    public void notYet(Duration delay) {
        if (!sources.awaitsCleanup(snapshot)) {
            throw new IllegalStateException("notYet is for cleanups; a reconciler returns Result.againAfter");
        }
        postponement = delay;
    }

    @Nullable
    Duration postponement() {
        return postponement;
    }
}
