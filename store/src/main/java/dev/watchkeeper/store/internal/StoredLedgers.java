package dev.watchkeeper.store.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.parts.internal.deleted.Ledgers;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.shard.internal.ShardClaim;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The {@link DeleteLedger} of each shard that this process holds. Each way of dividing the keys has ledgers of its own,
 * so a shard first takes over what those of the other ways have of its keys.
 */
final class StoredLedgers<T extends HasMetadata> implements Ledgers<T> {
    private static final Logger log = LoggerFactory.getLogger(StoredLedgers.class);
    private static final Duration LOAD_RETRY = Duration.ofSeconds(1);

    private final class Shard {
        final ShardClaim claim;
        final DeleteLedger<T> ledger;
        volatile boolean opened;
        volatile boolean loaded;

        Shard(ShardClaim claim, DeleteLedger<T> ledger) {
            this.claim = claim;
            this.ledger = ledger;
        }
    }

    private final String controller;
    private final WatchSpec<T> spec;
    private final Codec<T> codec;
    private final Partitioning partitioning;
    private final Checkpoints checkpoints;
    private final Scheduler scheduler;
    private final Consumer<Snapshot<T>> onEntry;
    private final Map<Integer, Shard> shards = new ConcurrentHashMap<>();
    private final Map<Integer, CompletableFuture<?>> closing = new ConcurrentHashMap<>();
    private final Lock inheriting;

    /** By its number, why a shard has not been loaded. */
    private final Troubles troubles;

    /** The other modes' ledgers that are not known to be empty. */
    private final Set<String> others = new ConcurrentSkipListSet<>();

    StoredLedgers(
            String controller,
            WatchSpec<T> spec,
            Codec<T> codec,
            Partitioning partitioning,
            Checkpoints checkpoints,
            Consumer<Snapshot<T>> onEntry) {
        this.controller = controller;
        this.spec = spec;
        this.codec = codec;
        this.partitioning = partitioning;
        this.checkpoints = checkpoints;
        this.onEntry = onEntry;
        scheduler = checkpoints.scheduler();
        inheriting = scheduler.clock().newLock();
        troubles = new Troubles("The controller", log, scheduler.clock());
    }

    @Override
    public boolean areLoadedFor(Key key) {
        return of(key).isPresent();
    }

    @Override
    public void enter(Snapshot<T> object) throws IOException, InterruptedException {
        of(object.key())
                .orElseThrow(() -> new IOException("the ledger has been handed over"))
                .enter(List.of(object));
    }

    @Override
    public void note(Change.OfObject<T> change) {
        if (change instanceof Change.Deleted) {
            of(change.object().key()).ifPresent(ledger -> ledger.put(change.object()));
        } else if (!(change instanceof Change.Resynced)) {
            of(change.object().key()).ifPresent(ledger -> ledger.update(change.object()));
        }
    }

    @Override
    public void remove(Snapshot<T> object) {
        of(object.key()).ifPresent(ledger -> ledger.remove(object.uid()));
    }

    private int shardOf(Key key) {
        return partitioning.shardOf(key.namespace(), key.name());
    }

    private Optional<DeleteLedger<T>> of(Key key) {
        return Optional.ofNullable(shards.get(shardOf(key)))
                .filter(shard -> shard.loaded)
                .map(shard -> shard.ledger);
    }

    /** Loads a shard's ledger in the background, once the previous term has let go of it. */
    @Override
    public void acquired(ShardClaim claim) {
        if (checkpoints.isShared() && shards.values().stream().noneMatch(shard -> shard.claim.holds())) {
            others.addAll(partitioning.otherLedgers());
        }
        var shard = new Shard(claim, checkpoints.ledger(controller + partitioning.ledger(claim.shard()), spec, codec));
        troubles.clear(claim.shard());
        Shard former = shards.put(claim.shard(), shard);
        CompletableFuture<?> free = former != null
                ? former.ledger.close()
                : closing.getOrDefault(claim.shard(), CompletableFuture.completedFuture(true));
        var unused = free.thenRunAsync(() -> load(shard), scheduler::execute);
    }

    private void load(Shard shard) {
        try {
            if (shard.equals(shards.get(shard.claim.shard()))) {
                if (!shard.opened) {
                    shard.ledger.load().forEach(onEntry);
                    shard.opened = true;
                }
                inherit();
            }
        } catch (StateException e) {
            troubles.report(shard.claim.shard(), Trouble.Sort.STORE, controller, Text.of(e));
            checkpoints.onRefusal().accept(e);
        } catch (IOException | InterruptedException | RuntimeException e) {
            String cause = "cannot load the ledger: " + Text.of(e);
            troubles.log(
                    this, troubles.report(shard.claim.shard(), Trouble.Sort.STORE, controller, cause), null, false);
            var unused = scheduler.executeAfter(scheduler.jitter(LOAD_RETRY), () -> load(shard));
        }
    }

    /**
     * One pass serves all the shards that are waiting for it. An entry is in its new ledger before it leaves the old.
     */
    private void inherit() throws IOException, InterruptedException {
        inheriting.lockInterruptibly();
        try {
            List<Shard> heirs = shards.values().stream()
                    .filter(shard -> shard.opened && !shard.loaded)
                    .toList();
            for (String other : List.copyOf(others)) {
                // Opening a ledger takes it from its writer, which a replica without a Lease must not do.
                if (heirs.stream().noneMatch(heir -> heir.claim.holds())) {
                    return;
                }
                if (checkpoints.drain(controller + other, spec, codec, objects -> move(objects, heirs))) {
                    others.remove(other);
                }
            }
            heirs.forEach(heir -> heir.loaded = true);
        } finally {
            inheriting.unlock();
        }
    }

    private List<Packed<T>> move(List<Packed<T>> objects, List<Shard> heirs) throws IOException, InterruptedException {
        Map<Integer, List<Packed<T>>> byShard =
                objects.stream().collect(Collectors.groupingBy(object -> shardOf(object.key())));
        List<Packed<T>> moved = new ArrayList<>();
        for (Shard heir : heirs) {
            List<Packed<T>> own = byShard.getOrDefault(heir.claim.shard(), List.of());
            heir.ledger.enter(own);
            own.forEach(onEntry);
            moved.addAll(own);
        }
        return moved;
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        Shard shard = shards.get(claim.shard());
        if (shard == null || !shard.claim.equals(claim) || !shards.remove(claim.shard(), shard)) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<?> closed = shard.ledger.close();
        closing.put(claim.shard(), closed);
        return closed;
    }

    @Override
    public Optional<Trouble> trouble() {
        return shards.values().stream()
                .flatMap(shard -> shard.loaded
                        ? shard.ledger.trouble().stream()
                        : Stream.ofNullable(troubles.find(shard.claim.shard())))
                .findFirst();
    }
}
