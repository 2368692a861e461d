package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.Write;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Member;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.member.MemberContext;
import dev.watchkeeper.controller.internal.member.Site;
import dev.watchkeeper.controller.internal.member.SiteContext;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.References;
import dev.watchkeeper.controller.internal.spec.ApplyOption;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * The one implementation of {@link Context}. Reads go to the controller's caches, and writes to the reconcile's
 * clients.
 */
final class ReconcileContext<T extends HasMetadata> extends SiteContext<T> implements Context<T> {
    private static final Duration WHILE_WORK_RUNS = Duration.ofMinutes(1);
    private static final Duration WHILE_CHILDREN_GO = Duration.ofSeconds(5);

    private final ControllerParts<T> parts;
    private final ControllerSpec<T> spec;
    private final ControllerServices services;
    private final CacheSet<T> caches;

    private final Attempt attempt;

    private final StatusDraft draft;
    private final References.Use references;
    private volatile @Nullable Duration postponement;
    private volatile String awaited = "the cleanup says not yet";

    /** The last status that this reconcile applied. */
    private volatile byte @Nullable [] appliedStatus;

    ReconcileContext(
            ControllerParts<T> parts,
            Attempt attempt,
            Snapshot<T> snapshot,
            ObjectStates.State state,
            StatusDraft draft) {
        super(parts.home(), snapshot, attempt, attempt.requests, state.writes, attempt.echoes, null);
        this.parts = parts;
        this.attempt = attempt;
        this.draft = draft;
        spec = site.spec();
        services = site.services();
        caches = site.caches();
        references = parts.references().useBy(snapshot.key());
    }

    @Override
    public Optional<String> memberName() {
        return Optional.of(services.member()).filter(name -> !name.isEmpty());
    }

    @Override
    public void forEachMember(Action<Member> action) throws Exception {
        parts.members().forEach(owner.key(), false, there(action::run));
    }

    @Override
    public void forEachMemberInParallel(Action<Member> action) throws Exception {
        parts.members().forEach(owner.key(), true, there(action::run));
    }

    @Override
    public void inMember(String name, Action<Member> action) throws Exception {
        parts.members().enter(owner.key(), name, there(action::run));
    }

    private Action<Site<T>> there(Action<MemberContext<T>> action) {
        return member -> new MemberContext<>(
                        member,
                        this,
                        parts.states()
                                .of(owner)
                                .writesIn(member.name(), parts.members().names()))
                .run(attempt.claim.takenOverAt(), action);
    }

    boolean isOrphaning() {
        return parts.policies().orphans(owner, client(), spec.hasChildrenElsewhere());
    }

    /** Deletes the children elsewhere and in members, or lets go of them. */
    void releaseElsewhere(boolean orphaning) throws Exception {
        children().release(orphaning);
        if (spec.inMembers.hasChildrenElsewhere()) {
            parts.members()
                    .forEach(
                            owner.key(), true, there(member -> member.children().release(orphaning)));
        }
    }

    @Override
    public boolean isDryRun() {
        return services.isDryRun();
    }

    @Override
    public Snapshot<T> snapshot() {
        return owner;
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
        List<Coverage> found = caches.all(kind).stream()
                .map(cache -> cache.coverage(
                        cache.coverage(owner.namespace()) == Coverage.NOT_WATCHED ? "" : owner.namespace()))
                .toList();
        return found.contains(Coverage.NOT_SERVED)
                ? Watch.Availability.NOT_SERVED
                : found.contains(Coverage.FORBIDDEN) ? Watch.Availability.FORBIDDEN : Watch.Availability.SERVED;
    }

    @Override
    public <S extends HasMetadata> Optional<S> get(Class<S> type, String name) {
        InformerHandle<S> cache = caches.widest(Kind.of(type));
        return cache.get(cache.keyOf(owner.namespace(), name)).map(Snapshot::decode);
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source) {
        return caches.related(source, owner, site.claimant(owner));
    }

    @Override
    public int attempt() {
        Trouble trouble = parts.troubles().find(owner.key());
        return trouble == null || trouble.sort().isCleanup() != spec.awaitsCleanup(owner) ? 1 : trouble.failures() + 1;
    }

    @Override
    public void applyStatus(Object status) {
        if (spec.reportsReady || draft.hasConditions()) {
            setStatus(status);
            writeDraft();
        } else {
            write(
                    services.clients().classes().encode(status),
                    () -> client().statusOf(owner.kind(), owner.json()),
                    false);
        }
    }

    private void write(byte[] status, Supplier<JsonNode> asRead, boolean keepRest) {
        byte[] earlier = appliedStatus;
        client().applyStatus(
                        client().target(owner.kind(), owner.key()),
                        owner.uid(),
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
            Observed live =
                    earlier == null && Packed.of(owner).isPartial() ? clients().read(owner.kind(), owner.key()) : null;
            JsonNode current = earlier != null
                    ? Json.tree(earlier)
                    : Json.tree(live != null ? live.json() : owner.json()).path("status");
            StatusDraft.Update update = draft.take(current, spec.reportsReady);
            try {
                write(
                        Json.bytes(update.status()),
                        () -> current.isMissingNode() ? Json.object() : current,
                        update.partial());
            } catch (RuntimeException e) {
                draft.retry(false);
                throw e;
            }
        }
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

    @Override
    public <R extends HasMetadata> R ensure(Class<R> type, String name, Supplier<R> first) {
        Kind<R> kind = Kind.of(type);
        return children().ensure(kind, name, first, used -> saw(kind, used.key(), used.resourceVersion()));
    }

    @Override
    public <S extends HasMetadata> Optional<S> reference(Kind<S> kind, Key given) {
        Key key = client().target(kind, given).key();
        Observed known = parts.references().cached(kind, key);
        Observed found = known != null ? known : clients().read(kind, key);
        if (found == null) {
            throw new ApiException(
                    403,
                    "Forbidden",
                    "the controller " + spec.name + " may not get " + kind.name() + " " + key
                            + "; grant it get and watch on that name, or declare needs(...)",
                    Duration.ZERO);
        }
        saw(kind, key, found.exists() ? found.metadata().resourceVersion() : null);
        return found.exists()
                ? Optional.of(Codec.decode(services.clients().classes(), kind, key, found.json()))
                : Optional.empty();
    }

    private void saw(Kind<?> kind, Key key, @Nullable String version) {
        if (!isDryRun() && !attempt.isReadOnly()) {
            references.saw(kind, key, version);
        }
    }

    References.Use references() {
        return references;
    }

    @Override
    public void keep(Kind<?> kind, Key key) {
        attempt.requests.keep(client().target(kind, key).id());
    }

    @Override
    public boolean deleteInOrder(List<Class<? extends HasMetadata>> types) {
        boolean orphaning = isOrphaning();
        boolean gone = types.stream().allMatch(type -> children().deleteAll(Kind.of(type), orphaning));
        if (!gone && spec.awaitsCleanup(owner)) {
            awaited = "the cleanup waits for its children to go";
            notYet(WHILE_CHILDREN_GO);
        }
        return gone;
    }

    @Override
    public <V> Optional<V> inBackground(String name, Callable<V> work) throws Exception {
        attempt.require();
        if (isDryRun()) {
            return Optional.empty();
        }
        Optional<V> result =
                parts.background().run(owner, name, work, this::isStillCurrent, () -> attempt.awaitsRetry = true);
        if (result.isEmpty() && spec.awaitsCleanup(owner)) {
            awaited = "the cleanup waits for its work '" + name + "'";
            notYet(WHILE_WORK_RUNS);
        }
        return result;
    }

    private boolean isStillCurrent() {
        Snapshot<T> now = spec.awaitsCleanup(owner)
                ? caches.awaitingCleanup(owner.key())
                : caches.primaries().peek(owner.key());
        return attempt.claim.isOpen()
                && now != null
                && now.uid().equals(owner.uid())
                && now.deletionTime().isPresent() == owner.deletionTime().isPresent();
    }

    @Override
    public void event(String reason, String message) {
        services.events().record(attempt.eventFence(), owner, spec.name, "Normal", reason, message);
    }

    @Override
    public void warning(String reason, String message) {
        services.events().record(attempt.eventFence(), owner, spec.name, "Warning", reason, message);
    }

    @Override
    public void notYet(Duration delay) {
        if (!spec.awaitsCleanup(owner)) {
            throw new IllegalStateException("notYet is for cleanups; a reconciler returns Result.againAfter");
        }
        postponement = delay;
    }

    @Nullable
    Duration postponement() {
        return postponement;
    }

    /** What a postponed cleanup waits for. */
    String awaited() {
        return awaited;
    }
}
