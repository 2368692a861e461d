package dev.watchkeeper.store.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A cache's objects, with the resourceVersion that they add up to. There is no log of changes: after a restart the
 * server's history, or a comparison with its present, yields the rest. By itself it gives a shared cache a warm start.
 */
final class CacheCopy<T extends HasMetadata> implements ProgressLog<T> {
    private final BatchWriter<T> writer;
    private final Clock clock;

    /** Held while the store is read, which is the one place where the namespaces' watches wait for each other. */
    private final Lock opening;

    @GuardedBy("opening")
    private CheckpointFile.@Nullable Contents<T> unclaimed;

    CacheCopy(BatchWriter<T> writer, Clock clock) {
        this.writer = writer;
        this.clock = clock;
        opening = clock.newLock();
    }

    @Override
    public @Nullable Restored<T> restore(String namespace) throws IOException {
        opening.lock();
        try {
            if (unclaimed == null) {
                unclaimed = writer.open();
            }
            CheckpointFormat.Position position = unclaimed.positions().get(namespace);
            List<Packed<T>> objects = claim(unclaimed.objects(), namespace);
            List<Packed<T>> offered = claim(unclaimed.offered(), namespace);
            if (position != null) {
                return new Restored<>(objects, offered, position.version(), position.time());
            }
            return objects.isEmpty() && offered.isEmpty() ? null : new Restored<>(objects, offered, "", Instant.EPOCH);
        } finally {
            opening.unlock();
        }
    }

    private List<Packed<T>> claim(List<Packed<T>> stored, String namespace) {
        Predicate<Packed<T>> here =
                object -> namespace.isEmpty() || object.namespace().equals(namespace);
        List<Packed<T>> claimed = stored.stream().filter(here).toList();
        stored.removeIf(here);
        return claimed;
    }

    @Override
    public void record(@Nullable Change<T> change, String namespace, @Nullable String position) {
        writer.write(batch -> addTo(batch, change, namespace, position));
    }

    void addTo(BatchWriter.Batch<T> batch, @Nullable Change<T> change, String namespace, @Nullable String position) {
        if (change instanceof Change.Added<T> added) {
            batch.add(added.object());
        } else if (change instanceof Change.Updated<T> updated) {
            batch.put(updated.object());
        } else if (change instanceof Change.Deleted<T> deleted) {
            batch.remove(deleted.object().uid());
        }
        if (position != null) {
            batch.moveTo(namespace, new CheckpointFormat.Position(position, clock.now()));
        }
    }

    @Override
    public Optional<Trouble> trouble() {
        return writer.trouble();
    }

    @Override
    public CompletableFuture<?> close() {
        return writer.close();
    }
}
