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
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link ControllerBuilder}, and afterwards the controller's settings. */
public final class Blueprint<T extends HasMetadata> implements ControllerBuilder<T> {
    /** Requests that the controller will make, beyond watching. */
    public record Need(Kind<?> kind, String subresource, List<String> verbs) {}

    record Poll(String name, Duration period, Callable<? extends Map<Key, ?>> state) {}

    private final Function<Blueprint<T>, Controller<T>> builder;
    final Watch<T> watch;
    final List<Source<T, ?>> sources = new ArrayList<>();
    final List<Watch<?>> reads = new ArrayList<>();
    final List<Need> needs = new ArrayList<>();
    final List<Poll> polls = new ArrayList<>();
    final List<SweepSpec> sweeps = new ArrayList<>();
    String name;
    Predicate<Change<T>> filter = change -> true;

    @Nullable
    Finalizer<T> finalizer;

    @Nullable
    Action<Snapshot<T>> onDeleted;

    @Nullable
    Reconciler<T> reconciler;

    @Nullable
    Duration timeout;

    @Nullable
    TokenBucket bucket;

    Backoff backoff = new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1000));
    Duration resync = Duration.ofHours(10);
    int workers = 4;

    public Blueprint(Watch<T> watch, Function<Blueprint<T>, Controller<T>> builder) {
        this.watch = watch;
        this.builder = builder;
        name = watch.kind().name().toLowerCase(Locale.ROOT);
        needs.add(new Need(watch.kind(), "status", List.of("patch", "update")));
        needs.add(new Need(watch.kind(), "", List.of("get")));
        // Setting blockOwnerDeletion takes this where the OwnerReferencesPermissionEnforcement plugin is on.
        needs.add(new Need(watch.kind(), "finalizers", List.of("update")));
        needs.add(new Need(Kind.of(Event.class), "", List.of("create", "patch")));
    }

    public String name() {
        return name;
    }

    public boolean hasOnDeleted() {
        return onDeleted != null;
    }

    @Override
    public ControllerBuilder<T> named(String chosen) {
        if (!chosen.matches("[A-Za-z0-9][\\w.-]{0,99}")) {
            throw new IllegalArgumentException("a controller's name takes up to 100 letters, digits and ._-, not '"
                    + Text.line(chosen, 120) + "'");
        }
        return set(() -> name = chosen);
    }

    @Override
    public ControllerBuilder<T> owns(Watch<?> owned) {
        return watches(Source.of(owned, Mapper.byOwner()))
                .needs(owned.kind(), "get", "create", "update", "patch", "delete");
    }

    @Override
    public ControllerBuilder<T> watches(Source<T, ?> source) {
        return set(() -> sources.add(source));
    }

    @Override
    public ControllerBuilder<T> reads(Watch<?> read) {
        return set(() -> reads.add(read));
    }

    @Override
    public ControllerBuilder<T> needs(Kind<?> kind, String... verbs) {
        return set(() -> needs.add(new Need(kind, "", List.of(verbs))));
    }

    @Override
    public ControllerBuilder<T> writesStatusOf(Kind<?> kind) {
        return set(() -> needs.add(new Need(kind, "status", List.of("patch", "update"))))
                .needs(kind, "get");
    }

    @Override
    public ControllerBuilder<T> filter(Predicate<Change<T>> wanted) {
        return set(() -> filter = filter.and(wanted));
    }

    @Override
    public ControllerBuilder<T> polls(String source, Duration period, Callable<? extends Map<Key, ?>> state) {
        return set(() -> polls.add(new Poll(source, Backoff.positive("a poll's period", period), state)));
    }

    @Override
    public ControllerBuilder<T> finalizer(String qualifiedName, Cleanup<T> cleanup, String... formerNames) {
        if (finalizer != null) {
            throw new IllegalStateException("the controller already has the finalizer " + finalizer.name());
        }
        return set(() -> finalizer = new Finalizer<>(qualifiedName, cleanup, List.of(formerNames)))
                .needs(watch.kind(), "get", "patch");
    }

    @Override
    public ControllerBuilder<T> onDeleted(Action<Snapshot<T>> callback) {
        if (onDeleted != null) {
            throw new IllegalStateException("the controller already has an onDeleted callback");
        }
        return set(() -> onDeleted = callback);
    }

    @Override
    public ControllerBuilder<T> sweep(Sweep sweep) {
        return set(() -> sweeps.add((SweepSpec) sweep));
    }

    @Override
    public ControllerBuilder<T> workers(int count) {
        if (count < 1 || count > 10_000) {
            throw new IllegalArgumentException("a controller takes 1 to 10,000 workers, not " + count);
        }
        return set(() -> workers = count);
    }

    @Override
    public ControllerBuilder<T> timeout(Duration limit) {
        return set(() -> timeout = Backoff.positive("the timeout", limit));
    }

    @Override
    public ControllerBuilder<T> backoff(Duration first, Duration cap) {
        return set(() -> backoff = new Backoff(first, Backoff.positive("the backoff's cap", cap)));
    }

    @Override
    public ControllerBuilder<T> rateLimit(double perSecond, int burst) {
        return set(() -> bucket = new TokenBucket(perSecond, burst, System::nanoTime));
    }

    @Override
    public ControllerBuilder<T> resync(Duration period) {
        return set(() -> resync = Backoff.positive("the resync period", period));
    }

    @Override
    public Controller<T> reconcile(Reconciler<T> given) {
        set(() -> reconciler = given);
        return builder.apply(this);
    }

    private ControllerBuilder<T> set(Runnable change) {
        if (reconciler != null) {
            throw new IllegalStateException("the controller " + name + " has been built already");
        }
        change.run();
        return this;
    }
}
