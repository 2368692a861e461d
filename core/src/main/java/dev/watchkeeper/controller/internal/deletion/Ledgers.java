package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.checkpoint.internal.Checkpoints;
import dev.watchkeeper.checkpoint.internal.DeleteLedger;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.ownership.internal.Partitioning;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The {@link DeleteLedger} of each shard that this process holds. Each way of dividing the keys has ledgers of its own,
 * so a shard first takes over what those of the other ways have of its keys. Without a store there are none.
 */
final class Ledgers<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Ledgers.class);
    private static final Duration LOAD_RETRY = Duration.ofSeconds(1);

    private final class Shard {
        final ShardClaim claim;
        final DeleteLedger<T> ledger;
        volatile boolean opened;
        volatile boolean loaded;
        volatile @Nullable String problem;

        Shard(ShardClaim claim, DeleteLedger<T> ledger) {
            this.claim = claim;
            this.ledger = ledger;
        }
    }

    private final String controller;
    private final InformerHandle<T> primaries;
    private final ControllerServices services;
    private final Consumer<Snapshot<T>> onEntry;
    private final Map<Integer, Shard> shards = new ConcurrentHashMap<>();
    private final Map<Integer, CompletableFuture<?>> closing = new ConcurrentHashMap<>();
    private final Lock inheriting;

    /** The other modes' ledgers that are not known to be empty. */
    private final Set<String> others = new ConcurrentSkipListSet<>();

    /** {@code onEntry} hears of each object that is found in a ledger. */
    Ledgers(
            String controller,
            InformerHandle<T> primaries,
            ControllerServices services,
            Consumer<Snapshot<T>> onEntry) {
        this.controller = controller;
        this.primaries = primaries;
        this.services = services;
        this.onEntry = onEntry;
        inheriting = services.clock().newLock();
    }

    boolean areReadyFor(Key key) {
        return services.checkpoints() == null || of(key).isPresent();
    }

    Optional<DeleteLedger<T>> of(Key key) {
        return Optional.ofNullable(shards.get(services.shardOf(key)))
                .filter(shard -> shard.loaded)
                .map(shard -> shard.ledger);
    }

    /** Loads a shard's ledger in the background, once the previous term has let go of it. */
    void open(ShardClaim claim) {
        Checkpoints checkpoints = services.checkpoints();
        if (checkpoints != null) {
            Partitioning partitioning = services.ownership().partitioning();
            if (checkpoints.store().isShared() && shards.values().stream().noneMatch(shard -> shard.claim.isOpen())) {
                others.addAll(partitioning.otherLedgers());
            }
            var shard = new Shard(
                    claim,
                    checkpoints.ledger(
                            controller + partitioning.ledger(claim.shard()), primaries.spec(), primaries.codec()));
            Shard former = shards.put(claim.shard(), shard);
            CompletableFuture<?> free = former != null
                    ? former.ledger.close()
                    : closing.getOrDefault(claim.shard(), CompletableFuture.completedFuture(true));
            var unused = free.thenRunAsync(() -> load(shard, checkpoints), services.scheduler()::execute);
        }
    }

    private void load(Shard shard, Checkpoints checkpoints) {
        try {
            if (shard.equals(shards.get(shard.claim.shard()))) {
                if (!shard.opened) {
                    shard.ledger.load().forEach(onEntry);
                    shard.opened = true;
                }
                inherit(checkpoints);
            }
        } catch (StateException e) {
            shard.problem = Text.of(e);
            checkpoints.onRefusal().accept(e);
        } catch (IOException | InterruptedException | RuntimeException e) {
            if (shard.problem == null) {
                log.warn("Cannot load the ledger of {}; retrying: {}", controller, Text.of(e));
            }
            shard.problem = "cannot load the ledger: " + Text.of(e);
            var unused = services.scheduler()
                    .executeAfter(services.scheduler().jitter(LOAD_RETRY), () -> load(shard, checkpoints));
        }
    }

    /**
     * One pass serves all the shards that are waiting for it. An entry is in its new ledger before it leaves the old.
     */
    private void inherit(Checkpoints checkpoints) throws IOException, InterruptedException {
        inheriting.lockInterruptibly();
        try {
            List<Shard> heirs = shards.values().stream()
                    .filter(shard -> shard.opened && !shard.loaded)
                    .toList();
            for (String other : List.copyOf(others)) {
                // Opening a ledger takes it from its writer, which a replica without a Lease must not do.
                if (heirs.stream().noneMatch(heir -> heir.claim.isOpen())) {
                    return;
                }
                if (checkpoints.drain(
                        controller + other, primaries.spec(), primaries.codec(), objects -> move(objects, heirs))) {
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
                objects.stream().collect(Collectors.groupingBy(object -> services.shardOf(object.key())));
        List<Packed<T>> moved = new ArrayList<>();
        for (Shard heir : heirs) {
            List<Packed<T>> own = byShard.getOrDefault(heir.claim.shard(), List.of());
            heir.ledger.enter(own);
            own.forEach(onEntry);
            moved.addAll(own);
        }
        return moved;
    }

    CompletableFuture<?> close(ShardClaim claim) {
        Shard shard = shards.get(claim.shard());
        if (shard == null || !shard.claim.equals(claim) || !shards.remove(claim.shard(), shard)) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<?> closed = shard.ledger.close();
        closing.put(claim.shard(), closed);
        return closed;
    }

    Optional<String> problem() {
        return shards.values().stream()
                .map(shard -> shard.loaded ? shard.ledger.problem() : shard.problem)
                .filter(Objects::nonNull)
                .findFirst();
    }
}
