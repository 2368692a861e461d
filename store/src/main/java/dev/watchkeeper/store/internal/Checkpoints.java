package dev.watchkeeper.store.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.informer.internal.storage.Provenance;
import dev.watchkeeper.informer.internal.storage.Storage;
import dev.watchkeeper.parts.internal.deleted.Ledgers;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.Partitioning;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Names and opens the checkpoints in one store. The names are part of the stored format. */
public record Checkpoints(
        StateStore store,
        Function<WatchSpec<?>, Provenance> provenance,
        boolean elected,
        Scheduler scheduler,
        Consumer<StateException> onRefusal)
        implements Storage, Ledgers.Factory {
    /** How the core finds this module. */
    public static final class Service implements Storage.Provider {
        @Override
        public Storage open(
                StateStore store,
                Function<WatchSpec<?>, Provenance> provenance,
                boolean elected,
                Scheduler scheduler,
                Consumer<StateException> onRefusal) {
            return new Checkpoints(store, provenance, elected, scheduler, onRefusal);
        }
    }

    @Override
    public <T extends HasMetadata> Ledgers<T> ledgers(
            String controller, WatchSpec<T> spec, Codec<T> codec, Claims claims, Consumer<Snapshot<T>> onEntry) {
        return new StoredLedgers<>(controller, spec, codec, claims.partitioning(), this, onEntry);
    }

    @Override
    public boolean isShared() {
        return store.isShared();
    }

    @Override
    public boolean hasStore() {
        return true;
    }

    /**
     * Of no use to standbys, whose caches are warm, and not to be trusted after a transform, whose code may have
     * changed.
     */
    @Override
    public <T extends HasMetadata> ProgressLog<T> warmStart(WatchSpec<T> spec, Codec<T> codec) {
        return elected || spec.transform() != null || !(spec.namespaces() instanceof NamespaceChoice.Fixed)
                ? ProgressLog.none()
                : new CacheCopy<>(
                        writer("cache/" + spec + " as " + spec.kind().type().getName(), spec, codec, true),
                        scheduler.clock());
    }

    @Override
    public <T extends HasMetadata> ProgressLog<T> subscriber(String name, WatchSpec<T> spec, Codec<T> codec) {
        return new SubscriberLog<>(writer("subscriber/" + name, spec, codec, false), scheduler.clock());
    }

    /** {@code name} is the controller's, with {@link Partitioning#ledger} after it. */
    <T extends HasMetadata> DeleteLedger<T> ledger(String name, WatchSpec<T> spec, Codec<T> codec) {
        return new DeleteLedger<>(writer("controller/" + name, spec, codec, false), scheduler.clock());
    }

    /** Stores some of the objects elsewhere, and returns those. */
    interface Mover<T extends HasMetadata> {
        List<Packed<T>> move(List<Packed<T>> objects) throws IOException, InterruptedException;
    }

    /** Takes objects out of a ledger that nobody keeps open, and says whether it is empty now. */
    <T extends HasMetadata> boolean drain(String ledger, WatchSpec<T> spec, Codec<T> codec, Mover<T> mover)
            throws IOException, InterruptedException {
        String name = "controller/" + ledger;
        if (!store.mayHave(name)) {
            return true;
        }
        try (var file =
                new CheckpointFile<>(store.open(name, elected), name, codec, spec.kind(), store.keepsSecrets())) {
            List<Packed<T>> objects =
                    file.hasObjects() ? file.load(provenance.apply(spec), false).objects() : List.of();
            Map<String, byte @Nullable []> removals = new HashMap<>();
            mover.move(objects).forEach(object -> removals.put(CheckpointFormat.OBJECT + object.uid(), null));
            if (!removals.isEmpty()) {
                file.commit(removals, 0);
            }
            return removals.size() == objects.size();
        } catch (StateException e) {
            // Another replica may have opened it for its own shards.
            throw new IOException(e.getMessage(), e);
        }
    }

    private <T extends HasMetadata> BatchWriter<T> writer(
            String name, WatchSpec<T> spec, Codec<T> codec, boolean disposable) {
        return new BatchWriter<>(
                name,
                stillWanted -> {
                    Provenance ours = provenance.apply(spec);
                    // Opening takes the checkpoint from whoever has it, which a deposed leader must not do.
                    if (!stillWanted.getAsBoolean()) {
                        throw new IOException("closed");
                    }
                    var file = new CheckpointFile<>(
                            store.open(name, elected), name, codec, spec.kind(), store.keepsSecrets());
                    try {
                        return new BatchWriter.Opened<>(file, file.load(ours, disposable));
                    } catch (IOException | RuntimeException e) {
                        file.close();
                        throw e;
                    }
                },
                scheduler,
                elected,
                onRefusal);
    }
}
