package dev.watchkeeper.store.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;

/**
 * The objects whose delete a controller must not miss. Each is entered before its first reconcile and removed when
 * {@code onDeleted} has succeeded, so after a crash an entry without an object is a delete that is still owed.
 */
final class DeleteLedger<T extends HasMetadata> {
    private static final Duration LONGEST_COMMIT = Duration.ofSeconds(10);

    private final BatchWriter<T> writer;
    private final Clock clock;
    private final Set<String> stored = ConcurrentHashMap.newKeySet();

    DeleteLedger(BatchWriter<T> writer, Clock clock) {
        this.clock = clock;
        this.writer = writer;
    }

    /** Opens the ledger, and returns every object in it. */
    public List<Packed<T>> load() throws IOException {
        List<Packed<T>> objects = writer.open().objects();
        objects.forEach(object -> stored.add(object.uid()));
        return objects;
    }

    /** Returns once the objects are in the store. */
    public void enter(List<? extends Snapshot<T>> objects) throws IOException, InterruptedException {
        List<? extends Snapshot<T>> missing = objects.stream()
                .filter(object -> !stored.contains(object.uid()))
                .toList();
        if (missing.isEmpty()) {
            return;
        }
        missing.forEach(this::put);
        Future<?> commit = writer.flush();
        clock.await(commit, LONGEST_COMMIT);
        if (!commit.isDone()) {
            throw new IOException("the store has not accepted " + missing.get(0) + ", so its delete could be lost");
        }
        missing.forEach(object -> stored.add(object.uid()));
    }

    /** Keeps the last known state of an object that has been entered. */
    public void update(Snapshot<T> object) {
        if (stored.contains(object.uid())) {
            put(object);
        }
    }

    /** Enters an object without waiting. */
    public void put(Snapshot<T> object) {
        writer.write(batch -> batch.put(object));
    }

    public void remove(String uid) {
        stored.remove(uid);
        writer.write(batch -> batch.remove(uid));
    }

    public Optional<Trouble> trouble() {
        return writer.trouble();
    }

    public CompletableFuture<?> close() {
        return writer.close();
    }
}
