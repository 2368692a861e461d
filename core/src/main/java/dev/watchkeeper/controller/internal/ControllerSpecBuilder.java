package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Cleanup;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Predicate;

/** The one implementation of {@link ControllerBuilder}. It refuses each mistake at the call that makes it. */
public final class ControllerSpecBuilder<T extends HasMetadata> implements ControllerBuilder<T> {
    private final ControllerSpec<T> spec;
    private final Function<ControllerSpec<T>, Controller<T>> registry;

    public ControllerSpecBuilder(Watch<T> watch, Function<ControllerSpec<T>, Controller<T>> registry) {
        this.registry = registry;
        spec = new ControllerSpec<>(watch);
        spec.needs.add(new ControllerSpec.Need(watch.kind(), "status", List.of("patch", "update")));
        spec.needs.add(new ControllerSpec.Need(watch.kind(), "", List.of("get")));
        // Setting blockOwnerDeletion takes this where the OwnerReferencesPermissionEnforcement plugin is on.
        spec.needs.add(new ControllerSpec.Need(watch.kind(), "finalizers", List.of("update")));
        spec.needs.add(new ControllerSpec.Need(Kind.of(Event.class), "", List.of("create", "patch")));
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
        return watches(Source.of(owned, Mapper.byOwner()))
                .needs(owned.kind(), "get", "create", "update", "patch", "delete");
    }

    @Override
    public ControllerBuilder<T> watches(Source<T, ?> source) {
        return set(() -> spec.sources.add(source));
    }

    @Override
    public ControllerBuilder<T> reads(Watch<?> read) {
        return set(() -> spec.reads.add(read));
    }

    @Override
    public ControllerBuilder<T> needs(Kind<?> kind, String... verbs) {
        return set(() -> spec.needs.add(new ControllerSpec.Need(kind, "", List.of(verbs))));
    }

    @Override
    public ControllerBuilder<T> writesStatusOf(Kind<?> kind) {
        return set(() -> spec.needs.add(new ControllerSpec.Need(kind, "status", List.of("patch", "update"))))
                .needs(kind, "get");
    }

    @Override
    public ControllerBuilder<T> formerManagers(String... names) {
        if (names.length == 0 || Arrays.stream(names).anyMatch(String::isBlank)) {
            throw new IllegalArgumentException(
                    "name the former managers as kubectl get --show-managed-fields shows them");
        }
        // The status's managedFields can be changed only through the object.
        return set(() -> spec.formerManagers.addAll(List.of(names))).needs(spec.watch.kind(), "patch");
    }

    @Override
    public ControllerBuilder<T> filter(Predicate<Change<T>> wanted) {
        return set(() -> spec.filter = spec.filter == null ? wanted : spec.filter.and(wanted));
    }

    @Override
    public ControllerBuilder<T> polls(String source, Duration period, Callable<? extends Map<Key, ?>> state) {
        return set(() ->
                spec.polls.add(new ControllerSpec.Poll(source, Backoff.positive("a poll's period", period), state)));
    }

    @Override
    public ControllerBuilder<T> finalizer(String qualifiedName, Cleanup<T> cleanup, String... formerNames) {
        if (spec.finalizer != null) {
            throw new IllegalStateException("the controller already has the finalizer " + spec.finalizer.name());
        }
        return set(() -> spec.finalizer = new Finalizer<>(qualifiedName, cleanup, List.of(formerNames)))
                .needs(spec.watch.kind(), "get", "patch");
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
    public ControllerBuilder<T> workers(int count) {
        if (count < 1 || count > 10_000) {
            throw new IllegalArgumentException("a controller takes 1 to 10,000 workers, not " + count);
        }
        return set(() -> spec.workers = count);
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
