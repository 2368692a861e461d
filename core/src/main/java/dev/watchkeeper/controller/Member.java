package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Snapshot;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/**
 * One member cluster, as a reconcile at home sees it. What is applied there is marked as the reconciled object's child.
 */
public interface Member extends Client {
    /** The name under which it joined. */
    String name();

    /** Its cache of a kind that the controller owns or watches in members. */
    <S extends HasMetadata> Cache<S> cache(Class<S> type);

    /** Its objects of a class that concern the reconciled object. */
    <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type);

    /**
     * Once the action has returned, deletes the children of a class there that this reconcile has not written by then.
     */
    void prune(Class<? extends HasMetadata> type);

    /** Writes there without making the reconciled object an owner. */
    Client unowned();
}
