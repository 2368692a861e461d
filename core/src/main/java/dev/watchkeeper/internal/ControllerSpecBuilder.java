package dev.watchkeeper.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Cleanup;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.Mapping;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.parts.internal.elsewhere.Witnesses;
import dev.watchkeeper.parts.internal.evidence.OwnerLeases;
import dev.watchkeeper.parts.internal.finalizer.Finalizer;
import dev.watchkeeper.parts.internal.page.ChildStates;
import dev.watchkeeper.parts.internal.poll.ObjectPoll;
import dev.watchkeeper.parts.internal.poll.SharedPoll;
import dev.watchkeeper.parts.internal.sweep.OutsideSystem;
import dev.watchkeeper.parts.internal.sweep.SweepSpec;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** The one implementation of {@link ControllerBuilder}. It refuses each mistake at the call that makes it. */
public final class ControllerSpecBuilder<T extends HasMetadata> implements ControllerBuilder<T> {
    private static final String[] OWNER_VERBS = {"get", "create", "update", "patch", "delete"};

    private final Declaration<T> spec;
    private final Function<Declaration<T>, Controller<T>> registry;

    ControllerSpecBuilder(Watch<T> watch, Function<Declaration<T>, Controller<T>> registry) {
        this.registry = registry;
        spec = new Declaration<>(watch);
        spec.home.need(watch, watch.kind(), "status", "patch", "update");
        spec.home.need(watch, watch.kind(), "", "get");
        // Setting blockOwnerDeletion takes this where the OwnerReferencesPermissionEnforcement plugin is on.
        spec.home.need(watch, watch.kind(), "finalizers", "update");
        spec.home.need(watch, Kind.of(Event.class), "", "create", "patch");
    }

    @Override
    public ControllerBuilder<T> named(String chosen) {
        if (!chosen.matches("[A-Za-z0-9][\\w.-]{0,99}")) {
            throw new IllegalArgumentException("a controller's name takes up to 100 letters, digits and ._-, not '"
                    + Text.line(chosen, 120) + "'");
        }
        return set(() -> spec.name = chosen);
    }

    @Override
    public ControllerBuilder<T> owns(Watch<?> owned) {
        watches(Source.of(owned, new Mapping.ByOwner<>(true)));
        set(() -> ChildStates.declareRights(spec.home, owned));
        return needsBeside(owned, OWNER_VERBS);
    }

    @Override
    public ControllerBuilder<T> ownsElsewhere(Watch<?> owned) {
        SourceSpec<T, ?> source = marked(owned);
        watches(source);
        needsBeside(source.watch, OWNER_VERBS);
        ChildStates.declareRights(spec.home, source.watch);
        return needsBeside(spec.watch, "patch");
    }

    private ControllerBuilder<T> needsBeside(Watch<?> watch, String... verbs) {
        return set(() -> spec.home.need(watch, watch.kind(), "", verbs));
    }

    private <S extends HasMetadata> SourceSpec<T, ?> marked(Watch<S> owned) {
        var watch = (WatchSpec<S>) owned;
        String labels = watch.labels().toString();
        Watch<S> marked = (watch.namespaces() == null ? watch.in(Namespaces.all()) : watch)
                .withLabels(labels.isEmpty() ? OwnerMark.LABEL : labels + "," + OwnerMark.LABEL)
                .everywhere();
        return (SourceSpec<T, ?>) Source.<T, S>of(marked, new Mapping.ByMark<>(spec.kind()));
    }

    @Override
    public ControllerBuilder<T> onEveryMember() {
        return set(() -> spec.onEveryMember = true);
    }

    @Override
    public ControllerBuilder<T> ownsInMembers(Watch<?> owned) {
        set(() -> ChildStates.declareRights(spec.inMembers, owned));
        return needsBeside(spec.watch, "patch")
                .watchesInMembers(marked(owned))
                .needsInMembers(owned.kind(), OWNER_VERBS)
                .needsNamed(Namespace.class, "kube-system", "get"); // Its UID names home in the marks.
    }

    @Override
    public ControllerBuilder<T> watchesInMembers(Source<T, ?> source) {
        return set(() -> spec.inMembers.sources.add(((SourceSpec<T, ?>) source).everywhere()));
    }

    @Override
    public ControllerBuilder<T> needsInMembers(Kind<?> kind, String... verbs) {
        return set(() -> spec.inMembers.need(null, kind, "", verbs));
    }

    @Override
    public ControllerBuilder<T> needsSubresource(Kind<?> kind, String subresource, String... verbs) {
        return set(() -> spec.home.need(null, kind, subresource, verbs));
    }

    @Override
    public ControllerBuilder<T> needsNamed(Kind<?> kind, String name, String... verbs) {
        if (name.isEmpty()) {
            throw new IllegalArgumentException("needsNamed takes an object's name; needs is for all of a kind");
        }
        return set(() -> spec.home.needs.add(new SiteSpec.Need(kind, "", name, List.of(verbs), null)));
    }

    @Override
    public ControllerBuilder<T> plannable() {
        return set(() -> spec.plannable = true);
    }

    @Override
    public ControllerBuilder<T> reportsReady() {
        return set(() -> spec.reportsReady = true);
    }

    @Override
    public ControllerBuilder<T> pausedBy(String annotation) {
        if (!annotation.matches("([a-z0-9][a-z0-9.-]*/)?[A-Za-z0-9][\\w.-]*")) {
            throw new IllegalArgumentException(
                    "'" + Text.line(annotation, 120) + "' is not an annotation's name, such as example.com/paused");
        }
        return set(() -> spec.pausedBy = annotation);
    }

    @Override
    public ControllerBuilder<T> onFailure(BiConsumer<Context<T>, Throwable> hook) {
        return set(() -> spec.onFailure = spec.onFailure == null ? hook : spec.onFailure.andThen(hook));
    }

    @Override
    public ControllerBuilder<T> watches(Source<T, ?> source) {
        return set(() -> spec.home.sources.add((SourceSpec<T, ?>) source));
    }

    @Override
    public ControllerBuilder<T> reads(Watch<?> read) {
        return set(() -> spec.home.reads.add(read));
    }

    @Override
    public ControllerBuilder<T> needs(Kind<?> kind, String... verbs) {
        return needsSubresource(kind, "", verbs);
    }

    @Override
    public ControllerBuilder<T> writesStatusOf(Kind<?> kind) {
        return needsSubresource(kind, "status", "patch", "update").needs(kind, "get");
    }

    @Override
    public ControllerBuilder<T> formerManagers(String... names) {
        if (names.length == 0 || Arrays.stream(names).anyMatch(String::isBlank)) {
            throw new IllegalArgumentException(
                    "name the former managers as kubectl get --show-managed-fields shows them");
        }
        // The status's managedFields can be changed only through the object.
        set(() -> spec.formerManagers.addAll(List.of(names)));
        return needsBeside(spec.watch, "patch");
    }

    @Override
    public ControllerBuilder<T> filter(Predicate<Change<T>> wanted) {
        return set(() -> spec.filter = spec.filter == null ? wanted : spec.filter.and(wanted));
    }

    @Override
    public ControllerBuilder<T> polls(String source, Duration period, Callable<? extends Map<Key, ?>> state) {
        return set(
                () -> spec.polls.add(new SharedPoll.Spec(source, Backoff.positive("a poll's period", period), state)));
    }

    @Override
    public ControllerBuilder<T> finalizer(String qualifiedName, Cleanup<T> cleanup, String... formerNames) {
        if (spec.finalizer != null) {
            throw new IllegalStateException("the controller already has the finalizer " + spec.finalizer.name());
        }
        set(() -> spec.finalizer = new Finalizer<>(qualifiedName, cleanup, List.of(formerNames)));
        return needsBeside(spec.watch, "get", "patch");
    }

    @Override
    public ControllerBuilder<T> onDeleted(Action<Snapshot<T>> callback) {
        if (spec.onDeleted != null) {
            throw new IllegalStateException("the controller already has an onDeleted callback");
        }
        return set(() -> spec.onDeleted = callback);
    }

    @Override
    public ControllerBuilder<T> sweep(Sweep sweep) {
        return set(() -> spec.sweeps.add((SweepSpec) sweep));
    }

    @Override
    public <S> ControllerBuilder<T> sweep(Probe<T, S> system, Function<S, Sweep> sweep) {
        return set(() -> spec.systems.add((object, context) -> {
            S address = system.read(object, context);
            return address == null ? null : new OutsideSystem(sweep, address);
        }));
    }

    @Override
    public ControllerBuilder<T> polls(String source, Duration period, Probe<T, ?> state) {
        return set(() -> spec.objectPolls.add(
                new ObjectPoll.Spec<>(source, Backoff.positive("a poll's period", period), state)));
    }

    @Override
    public ControllerBuilder<T> workers(int count) {
        return set(() -> spec.workers = checkedWorkers(count));
    }

    public static int checkedWorkers(int count) {
        if (count < 1 || count > 10_000) {
            throw new IllegalArgumentException("a controller takes 1 to 10,000 workers, not " + count);
        }
        return count;
    }

    @Override
    public ControllerBuilder<T> timeout(Duration limit) {
        return set(() -> spec.timeout = Backoff.positive("the timeout", limit));
    }

    @Override
    public ControllerBuilder<T> backoff(Duration first, Duration cap) {
        return set(() -> spec.backoff = new Backoff(first, Backoff.positive("the backoff's cap", cap)));
    }

    @Override
    public ControllerBuilder<T> rateLimit(double perSecond, int burst) {
        TokenBucket.check(perSecond, burst);
        return set(() -> spec.rateLimit = new ControllerSpec.RateLimit(perSecond, burst));
    }

    @Override
    public ControllerBuilder<T> resync(Duration period) {
        return set(() -> spec.resync = Backoff.positive("the resync period", period));
    }

    @Override
    public Controller<T> reconcile(Reconciler<T> given) {
        set(() -> spec.reconciler = given);
        if (spec.onEveryMember
                && (!spec.inMembers.isEmpty()
                        || !spec.sweeps.isEmpty()
                        || !spec.systems.isEmpty()
                        || !spec.polls.isEmpty())) {
            throw new IllegalStateException(
                    "a controller on every member takes no sweep and no poll, whose keys name no cluster, and nothing in other members");
        }

        if (spec.hasChildrenElsewhere()) {
            spec.finalizer = Finalizer.coveringChildrenElsewhere(spec.finalizer, spec.names());
            Witnesses.declareRights(spec);
        }
        if (spec.keepsEvidence()) {
            OwnerLeases.declareRights(spec);
        }
        spec.seesEveryDelete = spec.onDeleted != null;
        return registry.apply(spec);
    }

    private ControllerBuilder<T> set(Runnable change) {
        if (spec.reconciler != null) {
            throw new IllegalStateException("the controller " + spec.name + " has been built already");
        }
        change.run();
        return this;
    }
}
