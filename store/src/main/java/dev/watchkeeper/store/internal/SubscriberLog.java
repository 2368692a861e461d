package dev.watchkeeper.store.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The objects as a durable subscriber has acknowledged them. A new object is stored as offered before the subscriber
 * sees it, so that its delete is reported even if its add was never acknowledged.
 */
final class SubscriberLog<T extends HasMetadata> implements ProgressLog<T> {
    private final BatchWriter<T> writer;
    private final CacheCopy<T> acknowledged;
    private final Set<String> offered = ConcurrentHashMap.newKeySet();

    SubscriberLog(BatchWriter<T> writer, Clock clock) {
        this.writer = writer;
        acknowledged = new CacheCopy<>(writer, clock);
    }

    @Override
    public @Nullable Restored<T> restore(String namespace) throws IOException {
        Restored<T> restored = acknowledged.restore(namespace);
        if (restored != null) {
            restored.offered().forEach(object -> offered.add(object.uid()));
        }
        return restored;
    }

    @Override
    public boolean needsOffer(Snapshot<T> object) {
        return !writer.carriesOutput() && !offered.contains(object.uid());
    }

    @Override
    public CompletableFuture<?> offer(List<Snapshot<T>> objects) {
        writer.write(batch ->
                objects.stream().filter(object -> offered.add(object.uid())).forEach(batch::offer));
        return writer.flush();
    }

    @Override
    public void record(@Nullable Change<T> change, String namespace, @Nullable String position) {
        writer.write(batch -> {
            if (change instanceof Change.OfObject<T> about
                    && offered.remove(about.object().uid())) {
                batch.withdrawOffer(about.object().uid());
            }
            acknowledged.addTo(batch, change, namespace, position);
            if (change != null) {
                batch.countChange();
            }
        });
    }

    @Override
    public @Nullable CompletableFuture<?> congestion() {
        return writer.congestion();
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
