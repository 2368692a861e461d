package dev.watchkeeper.controller.internal.spec;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.internal.deletion.Finalizer;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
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
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Everything that the user has said of a controller. Only its builder changes it, and not after it is built. */
public final class ControllerSpec<T extends HasMetadata> {
    /** Requests that the controller will make, beyond watching. */
    public record Need(Kind<?> kind, String subresource, String name, List<String> verbs) {
        /** For every object of the kind. */
        public Need(Kind<?> kind, String subresource, List<String> verbs) {
            this(kind, subresource, "", verbs);
        }
    }

    public record Poll(String name, Duration period, Callable<? extends Map<Key, ?>> state) {}

    public record RateLimit(double perSecond, int burst) {}

    public final Watch<T> watch;
    public final List<Source<T, ?>> sources = new ArrayList<>();
    public final List<Watch<?>> reads = new ArrayList<>();
    public final List<Need> needs = new ArrayList<>();
    public final List<Poll> polls = new ArrayList<>();
    public final List<SweepSpec> sweeps = new ArrayList<>();
    public final Set<String> formerManagers = new HashSet<>();
    final Set<Kind<?>> owned = new HashSet<>();
    public final List<SourceSpec<T, ?>> elsewhere = new ArrayList<>();
    public String name;
    public boolean reportsReady;
    boolean onEveryMember;

    /** The sources and needs that it has in each member cluster, if any. */
    @Nullable
    public ControllerSpec<T> inMembers;

    @Nullable
    public String pausedBy;

    @Nullable
    public BiConsumer<Context<T>, Throwable> onFailure;

    @Nullable
    public Predicate<Change<T>> filter;

    @Nullable
    public Finalizer<T> finalizer;

    @Nullable
    public Action<Snapshot<T>> onDeleted;

    @Nullable
    public Reconciler<T> reconciler;

    @Nullable
    public Duration timeout;

    @Nullable
    public RateLimit rateLimit;

    public Backoff backoff = new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1000));
    public Duration resync = Duration.ofHours(10);
    public int workers = 4;

    ControllerSpec(Watch<T> watch) {
        this.watch = watch;
        name = watch.kind().name().toLowerCase(Locale.ROOT);
    }

    public String name() {
        return name;
    }

    public Kind<T> kind() {
        return watch.kind();
    }

    public boolean isPaused(Snapshot<T> object) {
        return pausedBy != null && "true".equalsIgnoreCase(object.annotations().get(pausedBy));
    }

    /**
     * Whether a child is owned by a mark. A kind that is owned in both ways gets a reference wherever that is possible.
     */
    public boolean marks(Snapshot<T> owner, Target<?> child) {
        boolean referable = owner.namespace().isEmpty()
                || owner.namespace().equals(child.key().namespace());
        return !elsewhere.isEmpty()
                && elsewhere.stream().anyMatch(source -> ((WatchSpec<?>) source.watch).isOf(child.kind()))
                && !(referable
                        && owned.stream()
                                .anyMatch(
                                        kind -> Target.Id.of(kind, child.key()).equals(child.id())));
    }

    public boolean isOnEveryMember() {
        return onEveryMember;
    }

    public boolean hasChildrenElsewhere() {
        return !elsewhere.isEmpty() || (inMembers != null && !inMembers.elsewhere.isEmpty());
    }

    /** What it asks of each member cluster. */
    public List<Need> needsInMembers() {
        ControllerSpec<T> there = onEveryMember ? this : inMembers;
        return there == null ? List.of() : there.needs;
    }

    public List<Watch<?>> watchesInMembers() {
        ControllerSpec<T> there = onEveryMember ? this : inMembers;
        List<Watch<?>> watches = new ArrayList<>(onEveryMember ? List.of(watch) : List.of());
        if (there != null) {
            watches.addAll(there.reads);
            there.sources.forEach(source -> watches.add(((SourceSpec<T, ?>) source).watch));
        }
        return watches;
    }

    public boolean hasOnDeleted() {
        return onDeleted != null;
    }

    public boolean awaitsCleanup(Snapshot<T> object) {
        return finalizer != null && object.deletionTime().isPresent() && finalizer.isOn(object.finalizers());
    }
}
