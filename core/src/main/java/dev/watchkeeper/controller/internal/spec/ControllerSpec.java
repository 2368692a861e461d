package dev.watchkeeper.controller.internal.spec;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Everything that the user has said of a controller. Only its builder changes it, and not after it is built. */
public final class ControllerSpec<T extends HasMetadata> {
    public record Poll(String name, Duration period, Callable<? extends Map<Key, ?>> state) {}

    public record ObjectPoll<T extends HasMetadata>(String name, Duration period, Probe<T, ?> state) {}

    /** An outside system that an object has named, and how it is swept. */
    public record OutsideSystem(Function<?, Sweep> declaration, Object address) {
        @SuppressWarnings("unchecked") // The builder has paired the two.
        public SweepSpec sweep() {
            return (SweepSpec) ((Function<Object, Sweep>) declaration).apply(address);
        }

        // Without the function's identity, so that systems come in the same order in every run.
        @Override
        public int hashCode() {
            return address.hashCode();
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof OutsideSystem system
                    && declaration.equals(system.declaration)
                    && address.equals(system.address);
        }

        @Override
        public String toString() {
            return "an outside system";
        }
    }

    public record RateLimit(double perSecond, int burst) {}

    public final Watch<T> watch;
    public final SiteSpec<T> home = new SiteSpec<>();
    public final SiteSpec<T> inMembers = new SiteSpec<>();
    public final List<Poll> polls = new ArrayList<>();
    public final List<ObjectPoll<T>> objectPolls = new ArrayList<>();
    public final List<Probe<T, OutsideSystem>> systems = new ArrayList<>();
    public final List<SweepSpec> sweeps = new ArrayList<>();
    public final Set<String> formerManagers = new HashSet<>();
    public String name;
    public boolean reportsReady;
    public boolean plannable;

    /** If so, each member cluster is the home of a controller of its own. */
    public boolean onEveryMember;

    public @Nullable String pausedBy;
    public @Nullable BiConsumer<Context<T>, Throwable> onFailure;
    public @Nullable Predicate<Change<T>> filter;
    public @Nullable Finalizer<T> finalizer;
    public @Nullable Action<Snapshot<T>> onDeleted;
    public @Nullable Reconciler<T> reconciler;
    public @Nullable Duration timeout;
    public @Nullable RateLimit rateLimit;
    public Backoff backoff = new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1000));
    public Duration resync = Duration.ofHours(10);
    public int workers = 4;

    ControllerSpec(Watch<T> watch) {
        this.watch = watch;
        name = watch.kind().name().toLowerCase(Locale.ROOT);
    }

    public Kind<T> kind() {
        return watch.kind();
    }

    public boolean isPaused(Snapshot<T> object) {
        return pausedBy != null && "true".equalsIgnoreCase(object.annotations().get(pausedBy));
    }

    public boolean hasChildrenElsewhere() {
        return home.hasChildrenElsewhere() || inMembers.hasChildrenElsewhere();
    }

    public boolean needsReceipts() {
        return !systems.isEmpty() || sweeps.stream().anyMatch(SweepSpec::needsEvidence);
    }

    /** Whether it keeps witnesses or receipts. */
    public boolean keepsEvidence() {
        return hasChildrenElsewhere() || needsReceipts();
    }

    /** Where those are: beside the objects, or for a cluster-scoped kind in {@code default}. */
    public Watch<Lease> evidenceWatch() {
        Watch<Lease> leases = Watch.of(Lease.class).optional();
        Namespaces chosen = ((WatchSpec<T>) watch).namespaces();
        Watch<Lease> beside = chosen == null ? leases : leases.in(chosen);
        if (Namespaced.class.isAssignableFrom(kind().type())) {
            return beside;
        }
        return (kind().type().equals(GenericKubernetesResource.class) ? beside : leases.in("default")).everywhere();
    }

    /** Its own, and then those that it has taken over from. */
    public Stream<String> names() {
        return Stream.concat(Stream.of(name), formerManagers.stream().sorted()).distinct();
    }

    public boolean wasNamed(String controller) {
        return controller.equals(name) || formerManagers.contains(controller);
    }

    public boolean awaitsCleanup(Snapshot<T> object) {
        return finalizer != null && object.deletionTime().isPresent() && finalizer.isOn(object.finalizers());
    }
}
