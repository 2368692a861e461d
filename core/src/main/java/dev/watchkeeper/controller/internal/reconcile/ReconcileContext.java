package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.Write;
import dev.watchkeeper.client.internal.WriteScope;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Member;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.deletion.Children;
import dev.watchkeeper.controller.internal.member.ForwardingClient;
import dev.watchkeeper.controller.internal.member.MemberContext;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ApplyOption;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * The one implementation of {@link Context}. Reads go to the controller's caches, and writes to the reconcile's
 * clients.
 */
final class ReconcileContext<T extends HasMetadata> extends ForwardingClient implements Context<T> {
    private static final Duration WHILE_WORK_RUNS = Duration.ofMinutes(1);
    private static final Duration WHILE_CHILDREN_GO = Duration.ofSeconds(5);

    private final ControllerParts<T> parts;
    private final ControllerSpec<T> spec;
    private final ControllerServices services;
    private final CacheSet<T> caches;
    private final ObjectStates.State state;
    private final Attempt attempt;
    private final Snapshot<T> snapshot;
    private final Set<InformerHandle<?>> toPrune = new CopyOnWriteArraySet<>();
    private final StatusDraft draft;
    private volatile @Nullable Duration postponement;
    private volatile Runnable mandate;

    /** The last status that this reconcile applied. */
    private volatile byte @Nullable [] appliedStatus;

    @GuardedBy("this")
    private Clients.@Nullable Session clients;

    ReconcileContext(ControllerParts<T> parts, Attempt attempt, Snapshot<T> snapshot) {
        this.parts = parts;
        spec = parts.spec();
        services = parts.services();
        caches = parts.caches();
        state = parts.states().of(snapshot);
        draft = new StatusDraft(snapshot);
        mandate = attempt::requireMandate;
        this.attempt = attempt;
        this.snapshot = snapshot;
    }

    /** Made on first use, as many reconciles only read. */
    synchronized Clients.Session clients() {
        if (clients == null) {
            clients = services.clients()
                    .open(new WriteScope(
                            spec.name,
                            spec.formerManagers,
                            snapshot,
                            caches.viewFor(snapshot),
                            () -> mandate.run(),
                            state.writes,
                            attempt.echoes,
                            attempt.requests,
                            parts.fights(),
                            child -> spec.marks(snapshot, child),
                            child -> warning(
                                    "ChildNotWatched",
                                    child
                                            + " is outside the watched namespaces or labels, so it is neither repaired nor pruned"),
                            null));
        }
        return clients;
    }

    @Override
    protected LiveClient client() {
        return clients().owning();
    }

    @Override
    public Client unowned() {
        return clients().unowned();
    }

    @Override
    public Optional<String> memberName() {
        return Optional.of(services.member()).filter(name -> !name.isEmpty());
    }

    @Override
    public void forEachMember(Action<Member> action) throws Exception {
        inEachMember(action::run);
    }

    void inEachMember(Action<MemberContext<T>> action) throws Exception {
        parts.members().forEach(name -> runIn(name, action));
    }

    @Override
    public void inMember(String name, Action<Member> action) throws Exception {
        runIn(name, action::run);
    }

    private void runIn(String name, Action<MemberContext<T>> action) throws Exception {
        parts.members()
                .enter(
                        name,
                        link -> new MemberContext<>(
                                        link,
                                        spec,
                                        snapshot,
                                        attempt,
                                        () -> mandate.run(),
                                        state.writesIn(name, parts.members().names()),
                                        clients().ownerCheck())
                                .run(action));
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
        return caches.sourcesOf(type).stream()
                .flatMap(source -> caches.related(source, snapshot).stream())
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source) {
        return caches.related(source, snapshot).stream()
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    @Override
    public int attempt() {
        return state.failures() + 1;
    }

    @Override
    public void applyStatus(Object status) {
        if (spec.reportsReady || draft.hasConditions()) {
            setStatus(status);
            writeDraft();
        } else {
            write(
                    services.clients().classes().encode(status),
                    () -> client().statusOf(snapshot.kind(), snapshot.json()),
                    false);
        }
    }

    private void write(byte[] status, Supplier<JsonNode> asRead, boolean keepRest) {
        byte[] earlier = appliedStatus;
        client().applyStatus(
                        client().target(snapshot.kind(), snapshot.key()),
                        snapshot.uid(),
                        status,
                        earlier != null ? () -> Json.tree(earlier) : asRead,
                        keepRest);
        appliedStatus = status;
    }

    @Override
    public void setStatus(Object status) {
        draft.setStatus(services.clients().classes().encode(status));
    }

    @Override
    public void setCondition(String type, Conditions.Value status, String reason, @Nullable String message) {

        draft.setCondition(type, status, Result.waiting(reason, "").reason().orElseThrow(), message);
    }

    @Override
    public void removeCondition(String type) {
        draft.removeCondition(type);
    }

    StatusDraft draft() {
        return draft;
    }

    /** Writes what has been set since the last time, if anything. */
    void writeDraft() {
        if (draft.isDirty()) {
            byte[] earlier = appliedStatus;
            Observed live = earlier == null && Packed.of(snapshot).isPartial()
                    ? clients().read(snapshot.kind(), snapshot.key())
                    : null;
            JsonNode current = earlier != null
                    ? Json.tree(earlier)
                    : Json.tree(live != null ? live.json() : snapshot.json()).path("status");
            StatusDraft.Update update = draft.take(current, spec.reportsReady);
            write(
                    Json.bytes(update.status()),
                    () -> current.isMissingNode() ? Json.object() : current,
                    update.partial());
        }
    }

    /**
     * After a timeout, when the reconciler has returned: the calling thread alone may write once more, to report it.
     */
    void reopen() {
        Thread reporter = Thread.currentThread();
        mandate = () -> {
            if (!Thread.currentThread().equals(reporter) || !attempt.claim.isOpen()) {
                attempt.requireMandate();
            }
        };
    }

    void shut() {
        mandate = attempt::requireMandate;
    }

    @Override
    public <R extends HasMetadata> R apply(R desired, Apply option, Apply... more) {
        List<ApplyOption> options = Stream.concat(Stream.of(option), Arrays.stream(more))
                .map(ApplyOption.class::cast)
                .toList();
        Supplier<R> apply = () -> client().apply(desired, write -> {
            Write shaped = write;
            for (ApplyOption each : options) {
                shaped = each.shape(shaped);
            }
            return shaped;
        });
        for (ApplyOption each : options) {
            if (each instanceof ApplyOption.Replacing replacing) {
                if (options.stream().anyMatch(ApplyOption.HandingOver.class::isInstance)) {
                    throw new TerminalException(
                            "replacing cannot be combined with handingOver: the new object would lose the field's live value");
                }
                return children()
                        .replacing(desired, replacing.propagation(), apply, message -> event("Replacing", message));
            }
        }
        return apply.get();
    }

    Children<T> children() {
        return new Children<>(
                snapshot,
                caches,
                clients(),
                attempt.requests,
                services.clients().classes());
    }

    @Override
    public <R extends HasMetadata> R ensure(Class<R> type, String name, Supplier<R> first) {
        return children().ensure(Kind.of(type), name, first);
    }

    @Override
    public void keep(Kind<?> kind, Key key) {
        attempt.requests.keep(client().target(kind, key).id());
    }

    @Override
    public boolean deleteInOrder(List<Class<? extends HasMetadata>> types) {
        boolean gone = types.stream()
                .allMatch(type ->
                        children().deleteAll(Kind.of(type), parts.policies().orphans(snapshot)));
        if (!gone && spec.awaitsCleanup(snapshot)) {
            notYet(WHILE_CHILDREN_GO);
        }
        return gone;
    }

    @Override
    public <V> Optional<V> inBackground(String name, Callable<V> work) throws Exception {
        attempt.requireMandate();
        Optional<V> result =
                parts.background().run(snapshot, name, work, this::isStillCurrent, () -> attempt.awaitsRetry = true);
        if (result.isEmpty() && spec.awaitsCleanup(snapshot)) {
            notYet(WHILE_WORK_RUNS);
        }
        return result;
    }

    private boolean isStillCurrent() {
        Snapshot<T> now = requireNonNullElse(
                        spec.awaitsCleanup(snapshot) ? caches.unselected() : null, caches.primaries())
                .peek(snapshot.key());
        return attempt.claim.isOpen()
                && now != null
                && now.uid().equals(snapshot.uid())
                && now.deletionTime().isPresent() == snapshot.deletionTime().isPresent();
    }

    @Override
    public void prune(Kind<?> kind) {
        toPrune.addAll(caches.all(kind));
    }

    /** What follows a reconcile that is done. */
    void pruneNow() {
        toPrune.forEach(cache -> children().prune(cache));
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
