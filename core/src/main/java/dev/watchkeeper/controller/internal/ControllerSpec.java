package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Everything that the user has said of a controller. Only its builder changes it, and not after it is built. */
public final class ControllerSpec<T extends HasMetadata> {
    /** Requests that the controller will make, beyond watching. */
    public record Need(Kind<?> kind, String subresource, List<String> verbs) {}

    record Poll(String name, Duration period, Callable<? extends Map<Key, ?>> state) {}

    record RateLimit(double perSecond, int burst) {}

    final Watch<T> watch;
    final List<Source<T, ?>> sources = new ArrayList<>();
    final List<Watch<?>> reads = new ArrayList<>();
    final List<Need> needs = new ArrayList<>();
    final List<Poll> polls = new ArrayList<>();
    final List<SweepSpec> sweeps = new ArrayList<>();
    final Set<String> formerManagers = new HashSet<>();
    String name;

    @Nullable
    Predicate<Change<T>> filter;

    @Nullable
    Finalizer<T> finalizer;

    @Nullable
    Action<Snapshot<T>> onDeleted;

    @Nullable
    Reconciler<T> reconciler;

    @Nullable
    Duration timeout;

    @Nullable
    RateLimit rateLimit;

    Backoff backoff = new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1000));
    Duration resync = Duration.ofHours(10);
    int workers = 4;

    ControllerSpec(Watch<T> watch) {
        this.watch = watch;
        name = watch.kind().name().toLowerCase(Locale.ROOT);
    }

    public String name() {
        return name;
    }

    public boolean hasOnDeleted() {
        return onDeleted != null;
    }

    boolean awaitsCleanup(Snapshot<T> object) {
        return finalizer != null && object.deletionTime().isPresent() && finalizer.isOn(object.finalizers());
    }
}
