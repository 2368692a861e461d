package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.VersionInfo;
import java.util.List;
import java.util.Optional;

/**
 * Live reads and writes, which block the calling thread and are safe on any. Each write returns the server's result,
 * and shows in the same manager's caches at once. Failures are {@link ApiException}s; no write is repeated unless the
 * server turned it away unprocessed. An object without a namespace goes to the reconciled object's, or else to the
 * cluster's default. Not for users to implement.
 */
public interface Client {
    /**
     * Reads from the server. Empty if there is no such object; a {@link KindNotServedException} if there is no such
     * kind.
     */
    <R extends HasMetadata> Optional<R> fetch(Kind<R> kind, Key key);

    /** The same for a model class. */
    default <R extends HasMetadata> Optional<R> fetch(Class<R> type, Key key) {
        return fetch(Kind.of(type), key);
    }

    /** Lists from the server, in a namespace or, if that is empty, in all. */
    <R extends HasMetadata> List<R> fetchAll(Kind<R> kind, String namespace, Selector selector);

    /** The same for a model class. */
    default <R extends HasMetadata> List<R> fetchAll(Class<R> type, String namespace, Selector selector) {
        return fetchAll(Kind.of(type), namespace, selector);
    }

    /**
     * Server-side apply: the fields that are set become ours, conflicts are forced, and fields that we applied before
     * and now leave out are removed, a Secret's {@code stringData} included. Fields that we set by {@link #create},
     * {@link #update} or {@link #patch} stay, unless {@link ControllerBuilder#formerManagers} names us. Status is
     * ignored.
     */
    <R extends HasMetadata> R apply(R desired);

    /**
     * {@link #apply Applies} each in turn, and stops at the first failure. It decodes no results, which is much of what
     * an apply costs when it has nothing to change.
     */
    default void applyAll(List<? extends HasMetadata> desired) {
        desired.forEach(this::apply);
    }

    /**
     * Applies an object's status in the same way. It fails if the object has been replaced by another of the same name.
     * A condition that is passed on as it was read keeps its present value, so controllers can share the list.
     */
    <R extends HasMetadata> R applyStatus(R object, Object status);

    /**
     * Creates an object; a 409 if its name is taken. For a review, such as a {@code TokenReview}, it returns the
     * answer.
     */
    <R extends HasMetadata> R create(R object);

    /**
     * Replaces an object that was read and then changed; a 409 if it has changed since. Fields that its class lacks
     * survive.
     *
     * @throws IllegalArgumentException if it came from a transformed or metadata-only cache, or has no resourceVersion
     */
    <R extends HasMetadata> R update(R object);

    /** Like {@link #update}, for the object's status: it is written only if the object is still as it was read. */
    <R extends HasMetadata> R updateStatus(R object);

    /** Sends a JSON merge patch, given as maps or any value that Jackson can write, to this very object (by UID). */
    <R extends HasMetadata> R patch(R object, Object mergePatch);

    /**
     * Like {@link #patch}, with a JSON patch: a list of operations such as {@code Map.of("op", "remove", "path",
     * "/spec/a")}.
     */
    <R extends HasMetadata> R jsonPatch(R object, List<?> operations);

    /**
     * Like {@link #patch}, with a strategic merge patch, which merges lists by their keys. Only built-in kinds take
     * one.
     */
    <R extends HasMetadata> R strategicPatch(R object, Object patch);

    /**
     * Deletes this very object (by UID), and says whether it was still there. Its children follow in the background.
     */
    boolean delete(HasMetadata object);

    /** The same, saying what becomes of its children. */
    default boolean delete(HasMetadata object, Propagation propagation) {
        var options = new DeleteOptions();
        options.setPropagationPolicy(
                propagation == Propagation.ORPHAN
                        ? "Orphan"
                        : propagation == Propagation.FOREGROUND ? "Foreground" : "Background");
        return delete(object, options);
    }

    /** The same with any options, such as a grace period or a resourceVersion as a precondition. */
    boolean delete(HasMetadata object, DeleteOptions options);

    /** Sets the replicas of this very object through its {@code scale} subresource. */
    void scale(HasMetadata object, int replicas);

    /** Evicts this very Pod. False if a disruption budget forbids that now; true if it is going, or has gone. */
    boolean evict(Pod pod);

    /** Reads a subresource that answers in JSON, such as {@code scale}. */
    <S> S fetchSubresource(HasMetadata object, String subresource, Class<S> type);

    /** Posts to a subresource, such as a ServiceAccount's {@code token}, and returns the answer. */
    <S> S createSubresource(HasMetadata object, String subresource, Object body, Class<S> answerType);

    /**
     * Sends a JSON merge patch to a subresource of this very object, such as a Pod's {@code resize}, and returns the
     * answer.
     */
    <S> S patchSubresource(HasMetadata object, String subresource, Object mergePatch, Class<S> answerType);

    /**
     * The same client, but the server only validates its writes and says what would come of them. They show in no
     * cache.
     */
    Client dryRun();

    /** Asks the server for its version. */
    VersionInfo serverVersion();

    /**
     * The kind that kubectl would take a name for: {@code pods}, {@code po}, {@code Pod} or
     * {@code widgets.example.com}.
     *
     * @throws IllegalArgumentException if there is none
     */
    Kind<GenericKubernetesResource> resolve(String resource);
}
