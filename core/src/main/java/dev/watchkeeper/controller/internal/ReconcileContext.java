package dev.watchkeeper.controller.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.jspecify.annotations.Nullable;

/**
 * The one implementation of {@link Context}. Reads go to the controller's caches, and writes to the reconcile's
 * clients.
 */
final class ReconcileContext<T extends HasMetadata> extends ForwardingClient implements Context<T> {
    private final ControllerSpec<T> spec;
    private final ControllerServices services;
    private final CacheSet<T> caches;
    private final ObjectStates.State state;
    private final Attempt attempt;
    private final Snapshot<T> snapshot;
    private final Set<InformerHandle<?>> toPrune = new CopyOnWriteArraySet<>();
    private volatile @Nullable Duration postponement;

    /** The last status that this reconcile applied. */
    private volatile byte @Nullable [] appliedStatus;

    @GuardedBy("this")
    private Clients.@Nullable Session clients;

    ReconcileContext(
            ControllerSpec<T> spec,
            ControllerServices services,
            CacheSet<T> caches,
            ObjectStates.State state,
            Attempt attempt,
            Snapshot<T> snapshot) {
        this.spec = spec;
        this.services = services;
        this.caches = caches;
        this.state = state;
        this.attempt = attempt;
        this.snapshot = snapshot;
    }

    /** Made on first use, as many reconciles only read. */
    synchronized Clients.Session clients() {
        if (clients == null) {
            clients = services.clients()
                    .open(
                            new Clients.Scope(
                                    spec.name,
                                    spec.formerManagers,
                                    snapshot,
                                    caches.viewFor(snapshot),
                                    attempt::requireMandate,
                                    state.writes,
                                    attempt.echoes,
                                    attempt.requests,
                                    child -> warning(
                                            "ChildNotWatched",
                                            child
                                                    + " is outside the watched namespaces or labels, so it is neither repaired nor pruned")));
        }
        return clients;
    }

    @Override
    LiveClient client() {
        return clients().owning();
    }

    @Override
    public Client unowned() {
        return clients().unowned();
    }

    @Override
    public Snapshot<T> snapshot() {
        return snapshot;
    }

    @Override
    public List<Trigger> triggers() {
        return List.copyOf(attempt.item.reasons());
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Kind<S> kind) {
        return caches.widest(kind);
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Watch<S> watch) {
        return caches.named(watch);
    }

    @Override
    public Watch.Availability availability(Kind<?> kind) {
        return caches.all(kind).stream()
                .map(cache -> cache.availability(snapshot.namespace()))
                .max(Comparator.naturalOrder())
                .orElseThrow();
    }

    @Override
    public <S extends HasMetadata> Optional<S> get(Class<S> type, String name) {
        InformerHandle<S> cache = caches.widest(Kind.of(type));
        return cache.get(cache.keyOf(snapshot.namespace(), name)).map(Snapshot::decode);
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type) {
        return related(caches.onlySource(type));
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source) {
        return caches.related(source, snapshot).stream()
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    @Override
    public void applyStatus(Object status) {
        LiveClient client = client();
        byte[] json = services.clients().classes().encode(status);
        byte[] earlier = appliedStatus;
        client.applyStatus(
                client.target(snapshot.kind(), snapshot.key()),
                snapshot.uid(),
                json,
                () -> earlier != null ? Json.tree(earlier) : client.statusOf(snapshot.kind(), snapshot.json()));
        appliedStatus = json;
    }

    @Override
    public void prune(Kind<?> kind) {
        toPrune.addAll(caches.all(kind));
    }

    /** What follows a reconcile that has succeeded. */
    void finish() {
        for (InformerHandle<?> cache : toPrune) {
            Pruner.prune(cache, snapshot, attempt.requests, clients());
        }
        state.writes.trim(attempt.requests);
    }

    @Override
    public void event(String reason, String message) {
        services.events().record(attempt.eventFence(), snapshot, spec.name, "Normal", reason, message);
    }

    @Override
    public void warning(String reason, String message) {
        services.events().record(attempt.eventFence(), snapshot, spec.name, "Warning", reason, message);
    }

    @Override
    public void notYet(Duration delay) {
        if (!spec.awaitsCleanup(snapshot)) {
            throw new IllegalStateException("notYet is for cleanups; a reconciler returns Result.againAfter");
        }
        postponement = delay;
    }

    @Nullable
    Duration postponement() {
        return postponement;
    }
}
