package dev.watchkeeper.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.deletion.DeletionPolicy;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Member;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.ObjectStates;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.parts.internal.background.BackgroundWork;
import dev.watchkeeper.parts.internal.children.ApplyOption;
import dev.watchkeeper.parts.internal.children.Children;
import dev.watchkeeper.parts.internal.children.Pruning;
import dev.watchkeeper.parts.internal.identity.StableUids;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.member.MemberTurns;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.parts.internal.status.Statuses;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Context}. It hands each call that the kernel does not answer to its part. */
final class ReconcileContext<T extends HasMetadata> extends Turn<T> {
    private static final Duration WHILE_CHILDREN_GO = Duration.ofSeconds(5);

    /** {@code members} is null if the controller has declared nothing there. */
    record Parts<T extends HasMetadata>(
            ControllerKernel<T> kernel,
            Statuses<T> statuses,
            BackgroundWork<T> background,
            References<T> references,
            StableUids<T> stableUids,
            @Nullable MemberLinks<T> members,
            Function<Turn<T>, DeletionPolicy> deletionPolicy) {}

    private final Parts<T> parts;

    ReconcileContext(Parts<T> parts, Attempt attempt, Snapshot<T> object, ObjectStates.State state) {
        super(parts.kernel().home, attempt, object, state);
        this.parts = parts;
    }

    @Override
    public Turn<T> at(Snapshot<T> later) {
        return new ReconcileContext<>(parts, attempt, later, state);
    }

    @Override
    public void wakeWithin(Duration delay) {
        parts.kernel().queue.add(owner.key(), Triggers.SCHEDULED, WorkQueue.Priority.URGENT, delay);
    }

    @Override
    public void applyStatus(Object status) {
        parts.statuses().apply(this, status);
    }

    @Override
    public <R extends HasMetadata> R applyStatus(R object, Object status) {
        return parts.statuses().apply(this, object, status);
    }

    @Override
    public Instant now() {
        return site.services.clock().now();
    }

    @Override
    public void setStatus(Object status) {
        parts.statuses().set(this, status);
    }

    @Override
    public void setCondition(String type, Conditions.Value status, String reason, @Nullable String message) {
        parts.statuses()
                .draftOf(this)
                .setCondition(type, status, Result.waiting(reason, "").reason().orElseThrow(), message);
    }

    @Override
    public void removeCondition(String type) {
        parts.statuses().draftOf(this).removeCondition(type);
    }

    @Override
    public <R extends HasMetadata> R apply(R desired, Apply option, Apply... more) {
        List<ApplyOption> options = Stream.concat(Stream.of(option), Arrays.stream(more))
                .map(ApplyOption.class::cast)
                .toList();
        return new Children<>(this)
                .apply(desired, options, site.services.clock(), message -> event("Replacing", message));
    }

    @Override
    public <R extends HasMetadata> R ensure(Class<R> type, String name, Supplier<R> first) {
        Kind<R> kind = Kind.of(type);
        return new Children<>(this).ensure(kind, name, first, used -> follow(kind, used.key(), used.resourceVersion()));
    }

    @Override
    public void prune(Kind<?> kind) {
        Pruning.later(this, kind);
    }

    @Override
    public boolean deleteInOrder(List<Class<? extends HasMetadata>> types) {
        DeletionPolicy policy = parts.deletionPolicy().apply(this);
        boolean gone = types.stream().allMatch(type -> new Children<>(this).deleteAll(Kind.of(type), policy));
        if (!gone) {
            postponeCleanup(WHILE_CHILDREN_GO, "the cleanup waits for its children to go");
        }
        return gone;
    }

    @Override
    public <S extends HasMetadata> Optional<S> reference(Kind<S> kind, Key key) {
        return parts.references().read(this, kind, key);
    }

    @Override
    public void follow(Kind<?> kind, Key key, String version) {
        parts.references().follow(this, kind, key, version);
    }

    @Override
    public String stableUid() {
        return parts.stableUids().of(this);
    }

    @Override
    public <V> Optional<V> inBackground(String name, Callable<V> work) throws Exception {
        return parts.background().run(this, name, work);
    }

    @Override
    public Optional<String> memberName() {
        return Optional.of(site.services.member()).filter(name -> !name.isEmpty());
    }

    @Override
    public void forEachMember(Action<Member> action) throws Exception {
        members().forEach(false, action::run);
    }

    @Override
    public void forEachMemberInParallel(Action<Member> action) throws Exception {
        members().forEach(true, action::run);
    }

    @Override
    public void inMember(String name, Action<Member> action) throws Exception {
        members().enter(name, action::run);
    }

    private MemberTurns<T> members() {
        MemberLinks<T> links = parts.members();
        if (links == null) {
            throw new TerminalException("the controller " + site.spec.name
                    + " has declared nothing in members: use ownsInMembers, watchesInMembers or needsInMembers");
        }
        return MemberTurns.of(this, links);
    }
}
