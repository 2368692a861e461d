package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * What one reconcile can do; valid until it returns, also on threads that it starts. Beyond a {@link Client}:
 *
 * <ul>
 *   <li>{@code apply} and {@code create} make the reconciled object the owner. An apply adopts an existing object of
 *       that name; if something else controls it, that is a 409 with the reason {@code AlreadyOwned};
 *   <li>an object that is being deleted adopts nothing. While the garbage collector is orphaning its children or
 *       deleting them in the foreground, making one throws, and the reconcile runs again afterwards;
 *   <li>an apply that would change nothing is not sent;
 *   <li>the watch's echo of a write does not trigger this object again;
 *   <li>writes throw {@link IllegalStateException} once this process no longer leads.
 * </ul>
 *
 * Not for users to implement.
 */
public interface Context<T extends HasMetadata> extends Client {
    /** The reconciled object as it was when the reconcile began. */
    Snapshot<T> snapshot();

    /** Why this reconcile runs: the first 16 different reasons. */
    List<Trigger> triggers();

    /**
     * The cache of a kind that this controller owns, watches or reads.
     *
     * @throws IllegalArgumentException for any other kind: no informer is ever started behind your back. Also if the
     *     kind has several watches, and none holds all that the others do.
     */
    <S extends HasMetadata> Cache<S> cache(Kind<S> kind);

    /** The same for a model class. */
    default <S extends HasMetadata> Cache<S> cache(Class<S> type) {
        return cache(Kind.of(type));
    }

    /** The cache of one among several watches of a kind, given as it was declared. */
    <S extends HasMetadata> Cache<S> cache(Watch<S> watch);

    /**
     * Whether an {@link Watch#optional() optional} kind can be watched in this object's namespace.
     *
     * @throws IllegalArgumentException for a kind that this controller does not own, watch or read
     */
    Watch.Availability availability(Kind<?> kind);

    /** The same for a model class. */
    default Watch.Availability availability(Class<? extends HasMetadata> type) {
        return availability(Kind.of(type));
    }

    /** A private copy of a cached object in this object's namespace, or of a cluster-scoped one. */
    <S extends HasMetadata> Optional<S> get(Class<S> type, String name);

    /** The objects that the one source of this class maps to this object, sorted by key. */
    <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type);

    /** The same for one source among several of a kind, or for a kind without a class. */
    <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source);

    /** Applies this object's status. */
    void applyStatus(Object status);

    /**
     * If this reconcile succeeds, deletes the objects of a watched kind that this object controls and that it did not
     * write.
     */
    void prune(Kind<?> kind);

    /** The same for a model class. */
    default void prune(Class<? extends HasMetadata> type) {
        prune(Kind.of(type));
    }

    /**
     * The same client, but one that sets no owner: for objects that should outlive this one, or that live elsewhere.
     */
    Client unowned();

    /** Records an Event on this object, in the background. Repeats are counted and rate-limited. */
    void event(String reason, String message);

    /** Like {@link #event}, of type Warning. */
    void warning(String reason, String message);

    /** In a {@link Cleanup}: keeps the finalizer, and runs the cleanup again after this time. */
    void notYet(Duration delay);
}
