package dev.watchkeeper.controller.internal.deletion;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Departed;
import dev.watchkeeper.checkpoint.internal.Checkpoints;
import dev.watchkeeper.checkpoint.internal.DeleteLedger;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes that {@code onDeleted} has yet to handle. With a store, each shard has a {@link DeleteLedger}, so that they
 * survive a crash and a hand-over.
 */
public final class PendingDeletes<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(PendingDeletes.class);
    private static final Duration LOAD_RETRY = Duration.ofSeconds(1);

    /** A standby keeps recent deletes, since the leader may be dead without anyone knowing yet. */
    private static final Duration STANDBY_MEMORY = Duration.ofMinutes(2);

    /** How sure it is that an object is gone. The server is asked about all but the first. */
    private enum Evidence {
        DELETED,
        LEFT_CACHE,
        IN_LEDGER
    }

    private record Tombstone<T extends HasMetadata>(Snapshot<T> object, Evidence evidence, long madeAt) {}

    private final class Shard {
        final ShardClaim claim;
        final DeleteLedger<T> ledger;
        volatile boolean loaded;
        volatile @Nullable String problem;

        Shard(ShardClaim claim, DeleteLedger<T> ledger) {
            this.claim = claim;
            this.ledger = ledger;
        }
    }

    private final String controller;
    private final Action<Snapshot<T>> callback;
    private final InformerHandle<T> primaries;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<Key, List<Tombstone<T>>> pending = new ConcurrentHashMap<>();
    private final Map<Integer, Shard> shards = new ConcurrentHashMap<>();
    private final Map<Integer, CompletableFuture<?>> closing = new ConcurrentHashMap<>();

    /** The UID at each key, as far as the controller's mailbox has come. */
    private final Map<Key, String> observed = new ConcurrentHashMap<>();

    public PendingDeletes(
            String controller,
            Action<Snapshot<T>> callback,
            InformerHandle<T> primaries,
            ControllerServices services,
            WorkQueue<Key, Trigger> queue) {
        this.controller = controller;
        this.callback = callback;
        this.primaries = primaries;
        this.services = services;
        this.queue = queue;
    }

    public void observe(Change.OfObject<T> change) {
        Snapshot<T> object = change.object();
        DeleteLedger<T> ledger = ledgerOf(object.key());
        if (!(change instanceof Change.Deleted<T> deleted)) {
            observed.put(object.key(), object.uid());
            if (ledger != null && !(change instanceof Change.Resynced)) {
                ledger.update(object);
            }
            return;
        }
        observed.remove(object.key(), object.uid());
        // A worker finds out why an object left, so that the mailbox never waits for the server. That goes for a
        // dropped
        // namespace too: it may have been dropped because it was deleted, before its objects' watch said so.
        boolean certain = !(object instanceof Departed) && deleted.cause() == Change.Cause.DELETED;
        if (ledger != null) {
            ledger.put(object);
        }
        add(object, certain ? Evidence.DELETED : Evidence.LEFT_CACHE);
    }

    /**
     * Whether every predecessor of this object is known here. A cache runs ahead of its mailbox, and shows our own
     * writes before its watch does, so a successor can be read while the delete before it is still on its way.
     */
    public boolean hasObserved(Snapshot<T> object) {
        return object.uid().equals(observed.get(object.key()));
    }

    private void add(Snapshot<T> object, Evidence evidence) {
        pending.compute(object.key(), (key, old) -> {
            List<Tombstone<T>> list = new ArrayList<>(requireNonNullElse(old, List.of()));
            list.removeIf(other -> other.object().uid().equals(object.uid())
                    && other.evidence().compareTo(evidence) >= 0);
            if (list.stream().noneMatch(other -> other.object().uid().equals(object.uid()))) {
                list.add(
                        evidence == Evidence.IN_LEDGER ? 0 : list.size(),
                        new Tombstone<>(object, evidence, services.clock().nanos()));
            }
            return list;
        });
    }

    public Set<Key> keys() {
        return pending.keySet();
    }

    /** Handles a key's deletes in order; without {@code synced} caches, only as far as they are certain. */
    public void handle(Key key, boolean synced, Runnable mandate) throws Exception {
        for (Tombstone<T> tombstone : pending.getOrDefault(key, List.of())) {
            boolean certain = tombstone.evidence() == Evidence.DELETED;
            if (!certain && !synced) {
                return;
            }
            Snapshot<T> object = tombstone.object();
            Snapshot<T> cached = primaries.peek(key);
            if (certain || cached == null || !cached.uid().equals(object.uid())) {
                if (certain || !stillExists(object)) {
                    mandate.run();
                    callback.run(object);
                }
                forget(object);
            }
            pending.computeIfPresent(key, (unused, list) -> without(list, tombstone::equals));
        }
    }

    private boolean stillExists(Snapshot<T> object) {
        Optional<Boolean> shared = object instanceof Departed<T> departed ? departed.stillExists() : Optional.empty();
        try {
            return shared.orElseGet(() -> primaries.existsLive(object.key(), object.uid()));
        } catch (ApiException e) {
            // The permission for a namespace may go with the duty to watch it.
            if (e.code() == 403 && !primaries.covers(object.namespace())) {
                return true;
            }
            throw e;
        }
    }

    private @Nullable List<Tombstone<T>> without(List<Tombstone<T>> list, Predicate<Tombstone<T>> unwanted) {
        List<Tombstone<T>> rest = list.stream().filter(unwanted.negate()).toList();
        return rest.isEmpty() ? null : rest;
    }

    private void forget(Snapshot<T> object) {
        DeleteLedger<T> ledger = ledgerOf(object.key());
        if (ledger != null) {
            ledger.remove(object.uid());
        }
    }

    /** Makes sure that this object's delete will be noticed, before a reconcile leaves anything outside. */
    public void remember(Snapshot<T> object) throws IOException, InterruptedException {
        DeleteLedger<T> ledger = ledgerOf(object.key());
        if (ledger != null) {
            ledger.enter(object);
        }
    }

    public boolean isReadyFor(Key key) {
        return services.checkpoints() == null || ledgerOf(key) != null;
    }

    private @Nullable DeleteLedger<T> ledgerOf(Key key) {
        Shard shard = shards.get(services.shardOf(key));
        return shard != null && shard.loaded ? shard.ledger : null;
    }

    /** Loads a shard's ledger in the background, once the previous term has let go of it. */
    public void open(ShardClaim claim) {
        Checkpoints checkpoints = services.checkpoints();
        if (checkpoints != null) {
            OptionalInt number = services.ownership().shards() == 1
                    ? OptionalInt.empty()
                    : OptionalInt.of(claim.shard()
                            + (services.ownership().isByNamespace()
                                    ? services.ownership().shards()
                                    : 0));
            var shard = new Shard(claim, checkpoints.ledger(controller, number, primaries.spec(), primaries.codec()));
            Shard former = shards.put(claim.shard(), shard);
            CompletableFuture<?> free = former != null
                    ? former.ledger.close()
                    : closing.getOrDefault(claim.shard(), CompletableFuture.completedFuture(true));
            var unused = free.thenRunAsync(() -> load(shard, checkpoints), services.scheduler()::execute);
        }
    }

    private void load(Shard shard, Checkpoints checkpoints) {
        if (!shard.equals(shards.get(shard.claim.shard()))) {
            return;
        }
        try {
            for (Snapshot<T> object : shard.ledger.load()) {
                add(object, Evidence.IN_LEDGER);
                queue.add(object.key(), Triggers.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
            }
            shard.problem = null;
            shard.loaded = true;
        } catch (StateException e) {
            shard.problem = Text.of(e);
            checkpoints.onRefusal().accept(e);
        } catch (IOException | RuntimeException e) {
            if (shard.problem == null) {
                log.warn("Cannot load the ledger of {}; retrying: {}", controller, Text.of(e));
            }
            shard.problem = "cannot load the ledger: " + Text.of(e);
            var unused = services.scheduler().executeAfter(LOAD_RETRY, () -> load(shard, checkpoints));
        }
    }

    public CompletableFuture<?> close(ShardClaim claim) {
        Shard shard = shards.get(claim.shard());
        if (shard == null || !shard.claim.equals(claim) || !shards.remove(claim.shard(), shard)) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<?> closed = shard.ledger.close();
        closing.put(claim.shard(), closed);
        return closed;
    }

    public CompletableFuture<?> closeAll() {
        return CompletableFuture.allOf(List.copyOf(shards.values()).stream()
                .map(shard -> close(shard.claim))
                .toArray(CompletableFuture<?>[]::new));
    }

    /** Drops old deletes of keys that are not ours. */
    public void expireOthers() {
        // A divided cache lets another replica's objects go without a word.
        if (services.ownership().isByNamespace()) {
            observed.keySet()
                    .forEach(key ->
                            observed.computeIfPresent(key, (unused, uid) -> primaries.peek(key) == null ? null : uid));
        }
        pending.keySet().stream()
                .filter(key -> services.claimOn(key) == null)
                .forEach(key -> pending.computeIfPresent(
                        key,
                        (unused, list) -> without(
                                list,
                                old -> services.clock().since(old.madeAt()).compareTo(STANDBY_MEMORY) > 0)));
    }

    public Optional<String> problem() {
        return shards.values().stream()
                .map(shard -> shard.loaded ? shard.ledger.problem() : shard.problem)
                .filter(Objects::nonNull)
                .findFirst();
    }
}
