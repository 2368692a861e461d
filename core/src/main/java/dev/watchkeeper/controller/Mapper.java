package dev.watchkeeper.controller;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.internal.spec.Mapping;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collection;
import java.util.function.Function;

/**
 * Says which of a controller's objects ({@code P}) a watched object ({@code S}) concerns. It is applied to the old and
 * the new state, so when a label or an owner moves, both sides are reconciled.
 *
 * <p>Your functions run under no lock, on pooled threads and on this controller's workers, several at once. That of
 * {@link #of} runs for both states of each change, and again where a reconcile asks what is related or applies the
 * object. Those of {@link #byReference} and {@link #bySelector} run as an {@link Index} does, and where a reconcile
 * asks what is related. A slow one delays this controller alone. If one throws anything, the object is named in the
 * log, and that state of it triggers nothing. Not for users to implement.
 */
public interface Mapper<P extends HasMetadata, S extends HasMetadata> {
    /** Its owners. */
    static <P extends HasMetadata, S extends HasMetadata> Mapper<P, S> byOwner() {
        return new Mapping.ByOwner<>(false);
    }

    /** The object in its namespace that this label's value names. */
    static <P extends HasMetadata, S extends HasMetadata> Mapper<P, S> byLabel(String label) {
        return new Mapping.ByLabel<>(label);
    }

    /**
     * The objects that refer to it. The function returns what one refers to, each as {@code name} or
     * {@code namespace/name}.
     */
    static <P extends HasMetadata, S extends HasMetadata> Mapper<P, S> byReference(
            Function<P, Collection<String>> references) {
        return Mapping.ByReference.of(references);
    }

    /**
     * The objects whose selector matches its labels, as a Service's does a Pod's. They are in its namespace, unless
     * either kind is cluster-scoped.
     */
    static <P extends HasMetadata, S extends HasMetadata> Mapper<P, S> bySelector(Function<P, Selector> selector) {
        return new Mapping.BySelector<>(selector);
    }

    /** Every object, in any namespace: for something that concerns them all, such as the operator's settings. */
    static <P extends HasMetadata, S extends HasMetadata> Mapper<P, S> toAll() {
        return new Mapping.ToAll<>();
    }

    /** The keys that a function returns. It should depend on nothing but its argument. */
    static <P extends HasMetadata, S extends HasMetadata> Mapper<P, S> of(
            Function<Snapshot<S>, Collection<Key>> function) {
        return Mapping.ByFunction.of(function);
    }
}
