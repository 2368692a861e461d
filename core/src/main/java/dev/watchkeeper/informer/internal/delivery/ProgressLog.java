package dev.watchkeeper.informer.internal.delivery;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Where an informer notes how far it has come, so that a later process can go on from there. */
public interface ProgressLog<T extends HasMetadata> extends Trouble.Source {
    /** Opens the logs of one store. By default there is none. */
    interface Factory {
        Factory NONE = new Factory() {};

        default boolean hasStore() {
            return false;
        }

        /** A copy of a shared cache, which only shortens the next start. */
        default <T extends HasMetadata> ProgressLog<T> warmStart(WatchSpec<T> spec, Codec<T> codec) {
            return none();
        }

        /** What a durable subscriber has acknowledged. */
        default <T extends HasMetadata> ProgressLog<T> subscriber(String name, WatchSpec<T> spec, Codec<T> codec) {
            return none();
        }
    }

    /** A log that keeps nothing, as each method does by default. */
    static <T extends HasMetadata> ProgressLog<T> none() {
        return new ProgressLog<>() {};
    }

    /**
     * One namespace's stored state.
     *
     * @param offered objects that the subscriber may or may not have seen
     * @param version empty if the objects cannot be resumed from
     */
    record Restored<T extends HasMetadata>(
            List<Packed<T>> objects, List<Packed<T>> offered, String version, Instant time) {}

    /** Hands over a namespace's stored state, once; null if it has none. It comes before any other call. */
    default @Nullable Restored<T> restore(String namespace) throws IOException {
        return null;
    }

    /** Notes a change, a position that is safe to resume from after it, or both. It does not block. */
    default void record(@Nullable Change<T> change, String namespace, @Nullable String position) {}

    /** Whether the subscriber must wait for {@link #offer} before it sees this object. */
    default boolean needsOffer(Snapshot<T> object) {
        return false;
    }

    /** Stores objects that the subscriber is about to see for the first time, and all that came before. */
    default CompletableFuture<?> offer(List<Snapshot<T>> objects) {
        return CompletableFuture.completedFuture(true);
    }

    /** Null unless the store is so far behind that the subscriber has to wait for the result. */
    default @Nullable CompletableFuture<?> congestion() {
        return null;
    }

    /** Stores what is left, if that is quick, and lets the store go. */
    default CompletableFuture<?> close() {
        return CompletableFuture.completedFuture(true);
    }
}
