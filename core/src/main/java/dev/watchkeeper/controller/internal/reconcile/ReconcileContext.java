package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.DeletionPolicy;
import dev.watchkeeper.client.internal.Evidence;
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
import dev.watchkeeper.controller.internal.deletion.Replacing;
import dev.watchkeeper.controller.internal.deletion.StableUid;
import dev.watchkeeper.controller.internal.member.SiteContext;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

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
    private final ObjectStates.State state;
    private final MemberTurns<T> members;
    private volatile @Nullable Duration postponement;
    private volatile @Nullable String stamped;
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
        this.state = state;
        members = new MemberTurns<>(this, snapshot, parts.members(), state, attempt);
    }

    @Override
    public Optional<String> memberName() {
        return Optional.of(services.member()).filter(name -> !name.isEmpty());
    }

    @Override
    public void forEachMember(Action<Member> action) throws Exception {
        members.forEach(false, action::run);
    }

    @Override
    public void forEachMemberInParallel(Action<Member> action) throws Exception {
        members.forEach(true, action::run);
    }

    @Override
    public void inMember(String name, Action<Member> action) throws Exception {
        members.enter(name, action::run);
    }

    void pruneEverywhere() throws Exception {
        pruneNow();
        members.pruneNow();
    }

    DeletionPolicy deletionPolicy() {
        return parts.witnesses().policyOf(owner, client());
    }

    /** Deletes the children elsewhere and in members, or lets go of them. */
    Evidence.CleanedUp releaseElsewhere(DeletionPolicy policy) throws Exception {
        children().release(policy);
        if (!spec.inMembers.hasChildrenElsewhere()) {
            return new Evidence.CleanedUp(Set.of(), Set.of());
        }
        Set<String> reached = ConcurrentHashMap.newKeySet();
        members.forEach(true, member -> {
            member.children().release(policy);
            reached.add(member.name());
        });
        return new Evidence.CleanedUp(parts.members().namesFor(owner), reached);
    }

    @Override
    public String stableUid() {
        String uid = StableUid.among(owner.annotations(), owner)
                .or(() -> Optional.ofNullable(stamped))
                .orElseGet(this::stampStableUid);
        state.stableUid = uid;
        return uid;
    }

    /** The cache may be behind, or its transform may drop annotations, so the server is asked before one is written. */
    private String stampStableUid() {
        Observed live = client().read(owner.kind(), owner.key());
        boolean present = live.hasUid(owner.uid());
        Optional<String> stated = present ? StableUid.among(live.annotations(), owner) : Optional.empty();
        String uid = stated.or(() -> Optional.ofNullable(state.stableUid))
                .or(() -> parts.receipts().stableUidOf(owner))
                .orElse(owner.uid());
        if (present && stated.isEmpty() && live.metadata().deletionTime() == null && !attempt.isReadOnly()) {
            Map<String, @Nullable String> annotation = Map.of(StableUid.ANNOTATION, StableUid.annotation(uid, owner));
            ObjectNode patch = Json.object();
            patch.withObject("/metadata")
                    .put("resourceVersion", live.metadata().resourceVersion())
                    .set("annotations", Json.treeOf(annotation));
            parts.checkKept(
                    annotation,
                    client().patch(client().target(owner.kind(), owner.key()), owner.uid(), patch)
                            .observed());
        }
        stamped = uid;
        return uid;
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
        UnaryOperator<Write> shape = write -> {
            Write shaped = write;
            for (ApplyOption each : options) {
                shaped = each.shape(shaped);
            }
            return shaped;
        };
        for (ApplyOption each : options) {
            if (each instanceof ApplyOption.Replacing replacing) {
                if (options.stream().anyMatch(ApplyOption.HandingOver.class::isInstance)) {
                    throw new TerminalException(
                            "replacing cannot be combined with handingOver: the new object would lose the field's live value");
                }
                return new Replacing<>(desired, shape, children(), clients(), services.clock())
                        .run(replacing.propagation(), message -> event("Replacing", message));
            }
        }
        return client().apply(desired, shape);
    }

    @Override
    public <R extends HasMetadata> R ensure(Class<R> type, String name, Supplier<R> first) {
        Kind<R> kind = Kind.of(type);
        return children().ensure(kind, name, first, used -> follow(kind, used.key(), used.resourceVersion()));
    }

    @Override
    public <S extends HasMetadata> Optional<S> reference(Kind<S> kind, Key given) {
        Key key = client().target(kind, given).key();
        Observed known = site.references().cached(kind, key);
        Observed found = known != null ? known : clients().read(kind, key);
        if (found == null) {
            throw new ApiException(
                    403,
                    "Forbidden",
                    "the controller " + spec.name + " may not get " + kind.name() + " " + key
                            + "; grant it get and watch on that name, or declare needs(...)",
                    Duration.ZERO);
        }
        follow(kind, key, found.exists() ? found.metadata().resourceVersion() : null);
        return found.exists()
                ? Optional.of(Codec.decode(services.clients().classes(), kind, key, found.json()))
                : Optional.empty();
    }

    @Override
    protected void follow(Kind<?> kind, Key key, @Nullable String version) {
        if (!attempt.isReadOnly()) {
            super.follow(kind, key, version);
        }
    }

    @Override
    public void keep(Kind<?> kind, Key key) {
        attempt.requests.keep(client().target(kind, key).id());
    }

    @Override
    public boolean deleteInOrder(List<Class<? extends HasMetadata>> types) {
        DeletionPolicy policy = deletionPolicy();
        boolean gone = types.stream().allMatch(type -> children().deleteAll(Kind.of(type), policy));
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
        return attempt.claim.holds()
                && now != null
                && now.uid().equals(owner.uid())
                && now.deletionTime().isPresent() == owner.deletionTime().isPresent();
    }

    @Override
    public void event(String reason, String message) {
        services.events().record(attempt.eventPermit(), owner, spec.name, "Normal", reason, message);
    }

    @Override
    public void warning(String reason, String message) {
        services.events().record(attempt.eventPermit(), owner, spec.name, "Warning", reason, message);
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
