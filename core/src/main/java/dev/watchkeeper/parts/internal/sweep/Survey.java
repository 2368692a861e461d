package dev.watchkeeper.parts.internal.sweep;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.parts.internal.identity.StableUid;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One outside system under a sweep: what it lists, which of that has no owner, and the removal of one entry.
 * Thread-safe.
 */
final class Survey<T extends HasMetadata> {
    /**
     * What one listing came to.
     *
     * @param living how many entries have an owner
     * @param complete false if some entries could not be judged yet
     * @param began a {@link Clock#nanos()}
     */
    record Result(int living, List<Orphan> orphans, boolean complete, long began) {}

    /** It counts as current for as long again as it took to make, so that many removals share a slow one. */
    private record Listing(Set<Sweep.Entry> entries, Deadline freshUntil) {}

    final SweepSpec sweep;

    /** Whether every replica sweeps this system, and so each has only its own keys to see to. */
    final boolean knownToAll;

    private final InformerHandle<T> primaries;
    private final Supplier<Receipts<T>> receipts;
    private final ControllerServices services;
    private final Lock listing;
    private @Nullable Listing latest;

    @GuardedBy("this")
    private Set<String> inherited = Set.of();

    @GuardedBy("this")
    private @Nullable Deadline inheritedUntil;

    Survey(
            SweepSpec sweep,
            boolean knownToAll,
            InformerHandle<T> primaries,
            Supplier<Receipts<T>> receipts,
            ControllerServices services) {
        this.sweep = sweep;
        this.knownToAll = knownToAll;
        this.primaries = primaries;
        this.receipts = receipts;
        this.services = services;
        listing = services.clock().newLock();
    }

    boolean isOursToSettle(Orphan orphan) {
        return !knownToAll || services.isOurs(orphan.entry().owner());
    }

    Result take() throws Exception {
        Map<String, Set<String>> uncached = new HashMap<>();
        List<Orphan> orphans = new ArrayList<>();
        long began = services.clock().nanos();
        int living = 0;
        boolean complete = true;
        for (Sweep.Entry entry : list(true)) {
            String namespace = entry.owner().namespace();
            Coverage coverage = primaries.coverage(namespace);
            boolean anothers = coverage == Coverage.NOT_HELD && !services.isOurs(entry.owner());
            if (coverage == Coverage.NOT_WATCHED || (anothers && knownToAll)) {
                continue;
            }
            if (!anothers && !coverage.isFollowed()) {
                complete = false;
                continue;
            }

            boolean cached = anothers
                    ? uncached.computeIfAbsent(namespace, primaries::uidsLive).contains(entry.ownerUid())
                    : isOwnedBy(entry, primaries.peek(entry.owner()));
            Set<String> there = cached ? Set.of() : primaries.uidsLive(entry.owner());
            if (cached || there.contains(entry.ownerUid())) {
                living++;
            } else {
                orphans.add(new Orphan(entry, standing(entry, there)));
            }
        }
        return new Result(living, orphans, complete, began);
    }

    /** An object that came from a backup owns what was made under its first UID. */
    private static boolean isOwnedBy(Sweep.Entry entry, @Nullable Snapshot<?> object) {
        return object != null
                && (object.uid().equals(entry.ownerUid())
                        || StableUid.inheritedBy(object).equals(Optional.of(entry.ownerUid())));
    }

    private Orphan.Standing standing(Sweep.Entry entry, Set<String> living) {
        if (!sweep.needsEvidence()) {
            return Orphan.Standing.PRESUMED;
        }
        return living.isEmpty()
                ? receipts.get().standingOf(entry.owner(), entry.ownerUid(), this::inherited)
                : Orphan.Standing.HAS_SUCCESSOR;
    }

    /**
     * All is asked again: while the verdict waited, an owner may have come, or another may have taken the entry over.
     * Says whether it removed the entry.
     */
    boolean remove(Orphan orphan, Deletions deletions) throws Exception {
        Sweep.Entry entry = orphan.entry();
        Key owner = entry.owner();
        Set<String> proven = orphan.standing() == Orphan.Standing.PROVEN
                ? receipts.get().provenUids(owner, this::inherited)
                : Set.of();
        if (!list(false).contains(entry)) {
            return false;
        }
        Set<String> living = new HashSet<>(primaries.uidsLive(owner));
        if (isOwnedBy(entry, primaries.peek(owner))) {
            living.add(entry.ownerUid());
        }
        Evidence evidence = switch (orphan.standing()) {
            case PRESUMED -> new Evidence.Vouched("Sweep.withoutEvidence()", owner, entry.ownerUid(), living);
            case APPROVED -> new Evidence.Vouched("watchkeeper sweep --remove", owner, entry.ownerUid(), living);
            default -> new Evidence.OwnerGone(owner, entry.ownerUid(), proven, living);
        };
        return deletions.pass("swept " + Text.line(entry.id(), 200), evidence, () -> {
            sweep.remover().run(entry);
            return true;
        });
    }

    /** It reads every cached object, so it is given at most a tenth of the time. */
    private synchronized Set<String> inherited() {
        if (inheritedUntil == null || inheritedUntil.hasPassed()) {
            long began = services.clock().nanos();
            inherited = primaries.peekAll().stream()
                    .flatMap(object -> StableUid.inheritedBy(object).stream())
                    .collect(Collectors.toSet());
            inheritedUntil = Deadline.after(
                    services.clock(), services.clock().since(began).multipliedBy(9));
        }
        return inherited;
    }

    private Set<Sweep.Entry> list(boolean anew) throws Exception {
        listing.lockInterruptibly();
        try {
            if (anew || latest == null || latest.freshUntil().hasPassed()) {
                long began = services.clock().nanos();
                latest = new Listing(
                        new LinkedHashSet<>(sweep.lister().call()),
                        Deadline.after(services.clock(), services.clock().since(began)));
            }
            return latest.entries();
        } finally {
            listing.unlock();
        }
    }
}
