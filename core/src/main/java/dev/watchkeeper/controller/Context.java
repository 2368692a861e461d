package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one reconcile can do; valid until it returns, also on threads that it starts. Beyond a {@link Client}:
 *
 * <ul>
 *   <li>{@code apply} and {@code create} make the reconciled object the owner. An apply takes an existing object of
 *       that name only if this controller made it. Any other is refused with a 409 and the reason {@code AlreadyOwned},
 *       but see {@link Apply#adopting()};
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

    /**
     * A UID for naming things outside the cluster: the object's first, which a restore from a backup keeps. A new
     * object under an old name has its own, and so has a copy under another name. The first call writes it into the
     * annotation {@code watchkeeper.dev/stable-uid}, which takes the right to {@code patch} the object.
     */
    String stableUid();

    /**
     * Whether this reconcile is part of a plan. Its writes to the cluster are then dry runs, and it must change nothing
     * outside.
     */
    boolean isDryRun();

    /** The time of day. Use it in place of {@code Instant.now()}, so that a test can move it. */
    Instant now();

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

    /**
     * Reads an object that the spec names, such as a Secret, and reconciles this object when it changes, appears or
     * goes. The object is watched for as long as reconciles keep asking for it. That takes the rights to {@code get}
     * and {@code watch} it. Without the right to watch, it is read every few seconds instead.
     *
     * @param key without a namespace, it is in this object's
     */
    <S extends HasMetadata> Optional<S> reference(Kind<S> kind, Key key);

    /** The same for a model class. */
    default <S extends HasMetadata> Optional<S> reference(Class<S> type, Key key) {
        return reference(Kind.of(type), key);
    }

    /** The objects that the one source of this class maps to this object, sorted by key. */
    <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type);

    /** The same for one source among several of a kind, or for a kind without a class. */
    <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> source);

    /** Which attempt this is since the object's last success, from 1. A restart or a new leader begins again at 1. */
    int attempt();

    /**
     * Applies this object's status now. Conditions that it leaves out are removed, unless the controller reports
     * {@code Ready} or this reconcile has set one. So beside {@link #setCondition}, use {@link #setStatus}.
     */
    void applyStatus(Object status);

    /**
     * Sets the status that is applied when this reconcile ends, also if it throws. The last call counts. If there is
     * none, the status's fields stay as they are. A status without conditions leaves those as they are too.
     */
    void setStatus(Object status);

    /**
     * Sets a condition in {@code status.conditions}, which is written once, with the status, when this reconcile ends.
     * Conditions that it does not set stay as they are.
     *
     * @param reason one word in CamelCase
     */
    void setCondition(String type, Conditions.Value status, String reason, @Nullable String message);

    /** The same for one that is true or false. */
    default void setCondition(String type, boolean status, String reason, @Nullable String message) {
        setCondition(type, status ? Conditions.Value.TRUE : Conditions.Value.FALSE, reason, message);
    }

    /** Removes a condition when this reconcile ends. */
    void removeCondition(String type);

    /** An {@link #apply(HasMetadata)} with options. */
    <R extends HasMetadata> R apply(R desired, Apply option, Apply... more);

    /**
     * Returns the child of this name, and creates it only if there is none: for what is made once and then kept, such
     * as a password. Its content is never changed, and it is not pruned. If it has lost its owner, as in a restore, it
     * gets this one. One that someone else has provided is used and not adopted, and is followed as a
     * {@link #reference}.
     *
     * @param first makes the object, which must have this name
     */
    <R extends HasMetadata> R ensure(Class<R> type, String name, Supplier<R> first);

    /** Spares a child from {@link #prune} without writing it. A key without a namespace is in this object's. */
    void keep(Kind<?> kind, Key key);

    /** The same for a model class. */
    default void keep(Class<? extends HasMetadata> type, String name) {
        keep(Kind.of(type), new Key("", name));
    }

    /**
     * Deletes this object's children of one owned kind after the other, each in the foreground, and goes on to the next
     * kind only when they have gone. It does not block: it says whether all have gone, and is called again until then.
     * In a {@link Cleanup}, false also means {@link #notYet}. Children that are being orphaned are left alone, and
     * count as gone once they are no longer this object's.
     */
    boolean deleteInOrder(List<Class<? extends HasMetadata>> types);

    /**
     * Starts long work, such as a backup, off the workers, unless it has been started for this object under this name.
     * When it ends, the object is reconciled. It is interrupted when the object is deleted or the leadership goes.
     *
     * <p>Only this process remembers it: after a restart or a hand-over it starts again. So put its result in the
     * status, look there first, and make it safe to repeat. It must not use this context, which ends with the
     * reconcile.
     *
     * @return its result, from then on; empty while it runs, or waits behind the controller's 100 others. In a
     *     {@link Cleanup}, empty also means {@link #notYet}.
     * @throws Exception what the work threw, once: the next call starts it again
     */
    <V> Optional<V> inBackground(String name, Callable<V> work) throws Exception;

    /**
     * If this reconcile succeeds and is not {@link Result#waiting waiting}, deletes the objects of a watched kind that
     * this object controls and that it did not write.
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

    /** The member cluster that the object is in, for a controller that runs on every member; empty at home. */
    Optional<String> memberName();

    /**
     * Runs an action for each member cluster in turn, by name. One that fails, cannot see or does not answer within a
     * second does not keep the others from theirs. The first failure is thrown afterwards, so the object is retried.
     */
    void forEachMember(Action<Member> action) throws Exception;

    /**
     * The same for up to 128 members at once, each on a thread of its own. Whatever the turns share must be
     * thread-safe.
     */
    void forEachMemberInParallel(Action<Member> action) throws Exception;

    /** The same for one member. It fails if there is none of that name. */
    void inMember(String name, Action<Member> action) throws Exception;

    /** Records an Event on this object, in the background. Repeats are counted and rate-limited. */
    void event(String reason, String message);

    /** Like {@link #event}, of type Warning. */
    void warning(String reason, String message);

    /** In a {@link Cleanup}: keeps the finalizer, and runs the cleanup again after this time. */
    void notYet(Duration delay);
}
