package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** Describes a controller; {@link #reconcile} completes it. Not thread-safe, and not for users to implement. */
public interface ControllerBuilder<T extends HasMetadata> {
    /** The name in logs and metrics, and the field manager; unique in a manager. By default the kind, in lower case. */
    ControllerBuilder<T> named(String name);

    /** Watches a kind, reconciles its objects' owners, and declares that the controller writes it. */
    ControllerBuilder<T> owns(Watch<?> watch);

    /** The same for every object of a model class. */
    default ControllerBuilder<T> owns(Class<? extends HasMetadata> type) {
        return owns(Watch.of(type));
    }

    /**
     * Like {@link #owns(Watch)}, for children that are cluster-scoped or in another namespace, where Kubernetes allows
     * no owner reference. They get a label and an annotation instead, and the owner a finalizer that deletes them.
     * Unless the watch names namespaces, it covers all.
     */
    ControllerBuilder<T> ownsElsewhere(Watch<?> watch);

    /** The same for a model class. */
    default ControllerBuilder<T> ownsElsewhere(Class<? extends HasMetadata> type) {
        return ownsElsewhere(Watch.of(type));
    }

    /** Caches what a source watches, and reconciles the objects that its changes concern. */
    ControllerBuilder<T> watches(Source<T, ?> source);

    /** The same for every object of a model class. */
    default <S extends HasMetadata> ControllerBuilder<T> watches(Class<S> type, Mapper<T, S> mapper) {
        return watches(type, mapper, Duration.ZERO);
    }

    /** The same, {@link Source#delayed delayed}. */
    default <S extends HasMetadata> ControllerBuilder<T> watches(Class<S> type, Mapper<T, S> mapper, Duration delay) {
        return watches(Source.of(Watch.of(type), mapper).delayed(delay));
    }

    /** Caches a kind for {@link Context#cache}, without being triggered by it. */
    ControllerBuilder<T> reads(Watch<?> watch);

    /** The same for every object of a model class. */
    default ControllerBuilder<T> reads(Class<? extends HasMetadata> type) {
        return reads(Watch.of(type));
    }

    /** Declares further requests, by RBAC verb, so that the manager can derive its role. */
    ControllerBuilder<T> needs(Kind<?> kind, String... verbs);

    /** The same for a model class. */
    default ControllerBuilder<T> needs(Class<? extends HasMetadata> type, String... verbs) {
        return needs(Kind.of(type), verbs);
    }

    /** The same for a subresource, such as a Pod's {@code eviction}. */
    ControllerBuilder<T> needsSubresource(Kind<?> kind, String subresource, String... verbs);

    /** The same for a model class. */
    default ControllerBuilder<T> needsSubresource(
            Class<? extends HasMetadata> type, String subresource, String... verbs) {
        return needsSubresource(Kind.of(type), subresource, verbs);
    }

    /** The same for one object alone, such as the ClusterRole that the controller may bind. */
    ControllerBuilder<T> needsNamed(Kind<?> kind, String name, String... verbs);

    /** The same for a model class. */
    default ControllerBuilder<T> needsNamed(Class<? extends HasMetadata> type, String name, String... verbs) {
        return needsNamed(Kind.of(type), name, verbs);
    }

    /**
     * Keeps {@code status.observedGeneration} and the {@code Ready} condition, as {@code kubectl wait} and Flux read
     * them: true when a reconcile is done, and false with a reason while it is waiting or failing. A terminal failure
     * also sets {@code Stalled}. The status needs the fields {@code conditions} and {@code observedGeneration}.
     */
    ControllerBuilder<T> reportsReady();

    /**
     * Lets {@code Manager.plan()} run the reconciler. It promises that the reconciler writes to the cluster only
     * through its context, and asks {@link Context#isDryRun()} before it changes anything else.
     */
    ControllerBuilder<T> plannable();

    /**
     * Runs in each member cluster instead of at home, with caches, a queue and workers of its own in each. The context
     * is bound to the object's cluster.
     */
    ControllerBuilder<T> onEveryMember();

    /** Like {@link #ownsElsewhere}, for children that {@link Context#forEachMember} applies in member clusters. */
    ControllerBuilder<T> ownsInMembers(Watch<?> watch);

    /** Like {@link #watches}, for objects in each member cluster. */
    ControllerBuilder<T> watchesInMembers(Source<T, ?> source);

    /** Like {@link #needs}, for the members' role. */
    ControllerBuilder<T> needsInMembers(Kind<?> kind, String... verbs);

    /**
     * Does not reconcile an object while this annotation is {@code "true"}. If it is deleted meanwhile, its cleanup and
     * its finalizer wait until the pause ends. With {@link #reportsReady()} it has a {@code Paused} condition
     * meanwhile.
     */
    ControllerBuilder<T> pausedBy(String annotation);

    /**
     * Hears of each failure of the reconciler or the cleanup, on its worker, before the status is written. It may set
     * conditions and record Events. The failure stands whatever it does.
     */
    ControllerBuilder<T> onFailure(BiConsumer<Context<T>, Throwable> hook);

    /** Declares that the controller applies the status of another kind than its own. */
    ControllerBuilder<T> writesStatusOf(Kind<?> kind);

    /** The same for a model class. */
    default ControllerBuilder<T> writesStatusOf(Class<? extends HasMetadata> type) {
        return writesStatusOf(Kind.of(type));
    }

    /**
     * Takes over from another operator. Before an apply of a child or a status, the fields that these field managers
     * hold in it become this controller's, however they were written, so that the apply removes those that it leaves
     * out. Other managers' fields stay, and so do the reconciled object's own spec and metadata. Name the controller
     * itself to take over what it has set by {@code create}, {@code update} or {@code patch}.
     *
     * @param names as {@code kubectl get --show-managed-fields} shows them
     */
    ControllerBuilder<T> formerManagers(String... names);

    /**
     * Lets only some changes of the controller's own kind trigger; see {@link Filters}. Deletion and resync always
     * pass. It runs once for each change, one at a time, on a pooled thread and under no lock. If it throws anything,
     * the object is named in the log and the change passes.
     */
    ControllerBuilder<T> filter(Predicate<Change<T>> filter);

    /** Polls outside state beside the reconciles, and reconciles the keys whose value appeared, changed or went. */
    ControllerBuilder<T> polls(String name, Duration period, Callable<? extends Map<Key, ?>> state);

    /**
     * Polls outside state for each object, and reconciles one whose value has changed. Polls run beside reconciles,
     * spread over the period. Their context can read, and refuses to write.
     */
    ControllerBuilder<T> polls(String name, Duration period, Probe<T, ?> state);

    /**
     * Puts a finalizer on each object before its first reconcile, and removes it when {@code cleanup} has succeeded.
     *
     * @param name qualified, such as {@code example.com/dns}
     * @param formerNames earlier names of this finalizer, which are replaced by it
     */
    ControllerBuilder<T> finalizer(String name, Cleanup<T> cleanup, String... formerNames);

    /**
     * Hears of each deleted object on a worker, with its last known state, at least once and until it succeeds. Never
     * called for an object that only left the selector. It survives restarts only if the manager has a store.
     */
    ControllerBuilder<T> onDeleted(Action<Snapshot<T>> callback);

    /** Looks for what deleted objects have left in an outside system. */
    ControllerBuilder<T> sweep(Sweep sweep);

    /**
     * Sweeps each outside system that some object names. {@code system} is asked after each reconcile that is done, and
     * gives, say, an address with its credential. Equal ones share a sweep.
     */
    <S> ControllerBuilder<T> sweep(Probe<T, S> system, Function<S, Sweep> sweep);

    /** How many objects are reconciled at once: 4 by default, at most 10,000. */
    ControllerBuilder<T> workers(int count);

    /** Interrupts a reconcile that takes longer. Its key stays locked until it has really ended. Off by default. */
    ControllerBuilder<T> timeout(Duration timeout);

    /** The delay after a failure, which doubles from {@code first} to {@code cap}: 5 ms and 1,000 s by default. */
    ControllerBuilder<T> backoff(Duration first, Duration cap);

    /** Limits how often reconciles start. Off by default. */
    ControllerBuilder<T> rateLimit(double perSecond, int burst);

    /** Reconciles every object this often, give or take a tenth, without asking the server. 10 hours by default. */
    ControllerBuilder<T> resync(Duration period);

    /** Builds the controller. It starts with its manager, or now if that is running. */
    Controller<T> reconcile(Reconciler<T> reconciler);
}
