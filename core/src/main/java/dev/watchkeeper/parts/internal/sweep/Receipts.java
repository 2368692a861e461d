package dev.watchkeeper.parts.internal.sweep;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.parts.internal.evidence.OwnerLease;
import dev.watchkeeper.parts.internal.evidence.OwnerLeases;
import dev.watchkeeper.parts.internal.identity.StableUid;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The proof that an owner lived in this cluster, which a sweep needs. A <em>receipt</em> is a Lease that is written
 * before the owner's first reconcile, and outlasts it. A name has one receipt, so a successor voids its predecessor's.
 * It is in the owner's namespace, so that nothing is swept for a namespace that was deleted and is being restored.
 */
public final class Receipts<T extends HasMetadata> implements Part<T> {
    private static final OwnerLease.Purpose RECEIPT = OwnerLease.Purpose.RECEIPT;

    /** While a replica removes the entries of a key that another replica holds. */
    private static final String HELD = "watchkeeper.dev/sweeping";

    /**
     * Once the brake has held an owner's entries. Otherwise it would let go halfway through the restore that mends such
     * a loss.
     */
    private static final String BRAKED = "watchkeeper.dev/braked";

    private static final String GONE_SINCE = "watchkeeper.dev/gone-since";

    /** A hold that stands unchanged for this long is that of a replica that has died. */
    private static final Duration LONGEST_HOLD = Duration.ofMinutes(1);

    private record Departure(String uid, boolean paused) {}

    private final @Nullable Predicate<Snapshot<T>> isPaused;
    private final OwnerLeases<?> leases;
    private final Scheduler scheduler;
    private final Map<String, Deadline> holds = Collections.synchronizedMap(new BoundedMap<>(1024));

    /** How owners left the cache, until their key's next turn. A standby never gets to that. */
    private final Map<Key, Departure> departed = Collections.synchronizedMap(new BoundedMap<>(10_000));

    /** {@code isPaused} is null if objects cannot be paused. */
    public Receipts(ControllerKernel<T> kernel, OwnerLeases<?> leases, @Nullable Predicate<Snapshot<T>> isPaused) {
        this.leases = leases;

        this.isPaused = isPaused;
        scheduler = kernel.services.scheduler();
        kernel.caches.addKeys(this::keys);
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        if (isPaused != null && isPaused.test(turn.owner)) {
            withdraw(turn.owner, turn.attempt);
        } else if (!turn.isCleanup()) {
            ensure(turn.owner, turn.attempt);
        }
        return next.run(turn);
    }

    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
        return reconcile(turn, next);
    }

    /** Before each reconcile. It waits while another replica sweeps under this name. */
    private void ensure(Snapshot<?> owner, Permit permit) {
        if (leases.areKeptFor(owner)) {
            leases.unlessRefused(RECEIPT, owner.key(), () -> {
                List<OwnerLease> known = ours(leases.known(RECEIPT, owner.key()));
                if (known.size() != 1 || !isInOrder(known.get(0), owner)) {
                    renew(owner, permit);
                    known.stream()
                            .filter(each -> !leases.isCurrentName(each))
                            .forEach(former -> leases.discard(former.metadata(), permit));
                }
            });
        }
    }

    private boolean isInOrder(@Nullable OwnerLease receipt, Snapshot<?> owner) {
        return receipt != null && leases.isCurrentName(receipt) && receipt.isSealedFor(owner.uid()) && !isHeld(receipt);
    }

    private void renew(Snapshot<?> owner, Permit permit) {
        Observed state = leases.read(RECEIPT, owner.key());
        OwnerLease old = OwnerLease.of(state);
        if (old != null && isHeld(old)) {
            throw new Refusal.Thrown(
                    Refusal.Reason.STILL_RUNNING, "another replica is sweeping what its predecessor has left");
        }
        if (!isInOrder(old, owner)) {
            if (state.exists()) {
                leases.discard(state.metadata(), permit);
            }
            LeaseBuilder draft = leases.draft(RECEIPT, owner.key(), owner.uid());
            StableUid.inheritedBy(owner)
                    .ifPresent(uid -> draft.editMetadata()
                            .addToAnnotations(StableUid.ANNOTATION, uid)
                            .endMetadata());
            leases.seal(leases.create(draft, permit), permit);
        }
    }

    /** For a paused owner: removing its finalizer and deleting it is how people move an object to another cluster. */
    private void withdraw(Snapshot<?> owner, Permit permit) {
        if (leases.areKeptFor(owner)) {
            leases.unlessRefused(
                    RECEIPT,
                    owner.key(),
                    () -> ours(leases.known(RECEIPT, owner.key()))
                            .forEach(receipt -> leases.discard(receipt.metadata(), permit)));
        }
    }

    @Override
    public boolean observe(Change.OfObject<T> change) {
        if (change instanceof Change.Deleted && isPaused != null) {
            departed.put(change.object().key(), new Departure(change.object().uid(), isPaused.test(change.object())));
        }
        return false;
    }

    /**
     * For an owner that went before its pause was reconciled, or that has left the selection, where a pause would not
     * be seen.
     */
    @Override
    public void prepare(Attempt permit, @Nullable Snapshot<T> present) {
        Key key = permit.key;
        Departure last = departed.get(key);
        if (last != null && present == null) {
            leases.unlessRefused(RECEIPT, key, () -> {
                if (last.paused() || leases.readOwner(key).hasUid(last.uid())) {
                    ours(leases.known(RECEIPT, key)).stream()
                            .filter(receipt -> receipt.ownerUid().equals(last.uid()))
                            .forEach(receipt -> leases.discard(receipt.metadata(), permit));
                }
            });
        }
        departed.remove(key, last);
    }

    /** The keys whose owners have left the cache, and that have not had their turn since. */
    private Stream<Key> keys() {
        synchronized (departed) {
            return List.copyOf(departed.keySet()).stream();
        }
    }

    /** From now on, only a person can have the owner's entries removed. */
    void brake(Key owner, String uid, Permit permit) {
        sealed(owner, true).stream()
                .filter(receipt ->
                        receipt.ownerUid().equals(uid) && !receipt.annotations().containsKey(BRAKED))
                .forEach(receipt -> leases.annotate(receipt, BRAKED, "true", permit));
    }

    /** The stable UID with which an owner came from a backup, in case someone has wiped its annotations since. */
    public Optional<String> stableUidOf(Snapshot<?> owner) {
        return ours(leases.cached(RECEIPT, owner.key())).stream()
                .filter(receipt -> receipt.isSealedFor(owner.uid()))
                .flatMap(receipt -> Stream.ofNullable(receipt.annotations().get(StableUid.ANNOTATION)))
                .findFirst();
    }

    /**
     * What the receipts say of an owner that is gone. {@code inherited} are the stable UIDs that living objects have
     * got from others.
     */
    Orphan.Standing standingOf(Key owner, String uid, Supplier<Set<String>> inherited) {
        return sealed(owner, false).stream()
                .filter(receipt -> receipt.ownerUid().equals(uid))
                .map(receipt -> hasHeir(receipt, inherited)
                        ? Orphan.Standing.HAS_SUCCESSOR
                        : receipt.annotations().containsKey(BRAKED) ? Orphan.Standing.BRAKED : Orphan.Standing.PROVEN)
                .findFirst()
                .orElse(Orphan.Standing.UNPROVEN);
    }

    /** The UIDs under a name whose entries may go once they are gone, as the server has them now. */
    Set<String> provenUids(Key owner, Supplier<Set<String>> inherited) {
        return sealed(owner, true).stream()
                .filter(receipt -> !receipt.annotations().containsKey(BRAKED) && !hasHeir(receipt, inherited))
                .map(OwnerLease::ownerUid)
                .collect(Collectors.toSet());
    }

    private static boolean hasHeir(OwnerLease receipt, Supplier<Set<String>> inherited) {
        return inherited.get().contains(receipt.annotations().getOrDefault(StableUid.ANNOTATION, receipt.ownerUid()));
    }

    /** None if the role does not let us know. */
    private List<OwnerLease> sealed(Key owner, boolean live) {
        try {
            return ours(live ? leases.live(RECEIPT, owner) : leases.known(RECEIPT, owner)).stream()
                    .filter(OwnerLease::isSealed)
                    .filter(receipt -> !new Departure(receipt.ownerUid(), true).equals(departed.get(owner)))
                    .toList();
        } catch (ApiException e) {
            if (e.code() != 403) {
                throw e;
            }
            return List.of();
        }
    }

    /**
     * Runs a removal for a key that another replica holds. That replica reconciles no successor meanwhile, as it has to
     * write the receipt first. Says false if a third replica is at it, or if nothing was removed.
     */
    boolean whileHolding(Key owner, Permit permit, Deletions.Effect<Exception> removal) throws Exception {
        OwnerLease receipt = OwnerLease.of(leases.read(RECEIPT, owner));
        if (receipt != null && isHeld(receipt)) {
            return false;
        }
        String hold = HexFormat.of().toHexDigits(scheduler.random().nextLong());
        OwnerLease held;
        try {
            held = receipt != null
                    ? leases.annotate(receipt, HELD, hold, permit)
                    : leases.create(
                            leases.draft(RECEIPT, owner, "")
                                    .editMetadata()
                                    .addToAnnotations(HELD, hold)
                                    .endMetadata(),
                            permit);
        } catch (ApiException e) {
            if (e.code() == 409) {
                return false;
            }
            if (receipt != null || !(Failures.isNotFound(e) || Failures.isNamespaceTerminating(e))) {
                throw e;
            }
            return removal.run(); // No successor can be made in that namespace.
        }

        try {
            return removal.run();
        } finally {
            if (receipt == null) {
                leases.discard(held.metadata(), permit);
            } else {
                leases.annotate(held, HELD, null, permit);
            }
        }
    }

    private boolean isHeld(OwnerLease receipt) {
        String hold = receipt.annotations().get(HELD);
        return hold != null
                && !holds.computeIfAbsent(hold, unused -> Deadline.after(scheduler.clock(), LONGEST_HOLD))
                        .hasPassed();
    }

    /** Those that are cached. */
    Stream<OwnerLease> all() {
        return leases.cached(RECEIPT).filter(leases::isOurs);
    }

    /** Notes when an owner was first found to be gone, and deletes its receipt once that is long enough ago. */
    void age(OwnerLease receipt, Duration retention, Permit permit) {
        Instant now = scheduler.clock().now();
        String since = receipt.annotations().getOrDefault(GONE_SINCE, "");
        if (isHeld(receipt)) {
            return;
        }
        if (since.matches("\\d{1,12}")) {
            if (Instant.ofEpochSecond(Long.parseLong(since)).plus(retention).isBefore(now)) {
                leases.discard(receipt.metadata(), permit);
            }
        } else if (!leases.readOwner(receipt.owner().key()).hasUid(receipt.ownerUid())) {
            leases.annotate(receipt, GONE_SINCE, Long.toString(now.getEpochSecond()), permit);
        }
    }

    private List<OwnerLease> ours(List<OwnerLease> receipts) {
        return receipts.stream().filter(leases::isOurs).toList();
    }
}
