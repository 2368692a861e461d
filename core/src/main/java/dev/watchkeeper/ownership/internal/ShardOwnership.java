package dev.watchkeeper.ownership.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Fence;
import dev.watchkeeper.runtime.internal.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Which keys this process may work on. Without an election there is one shard, claimed for good. */
public final class ShardOwnership {
    /** Neither method may block or run users' code, so that no listener can delay another. */
    public interface Listener {
        void acquired(ShardClaim claim);

        /** Completes when the work has stopped, which may overlap a later claim on that shard. */
        CompletableFuture<?> lost(ShardClaim claim);
    }

    private final Partitioning partitioning;
    private final Clock clock;
    private final Map<Integer, ShardClaim> held = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final Set<Listener> listeners = new LinkedHashSet<>();

    /** Work under claims that have ended, which has yet to stop. */
    @GuardedBy("this")
    private final List<CompletableFuture<?>> revoked = new ArrayList<>();

    public ShardOwnership(Partitioning partitioning, Clock clock) {
        this.partitioning = partitioning;
        this.clock = clock;
    }

    public Partitioning partitioning() {
        return partitioning;
    }

    public @Nullable ShardClaim claimOn(String namespace, String name) {
        return held.get(partitioning.shardOf(namespace, name));
    }

    /** Why no work may start on a key; null if it may. */
    public @Nullable Refusal refusal(String namespace, String name) {
        ShardClaim claim = claimOn(namespace, name);
        return claim == null
                ? Refusal.Reason.NOT_HELD.because("this process does not hold its Lease")
                : claim.refusal();
    }

    public Collection<ShardClaim> held() {
        return held.values();
    }

    public boolean holdsAny() {
        return held.values().stream().anyMatch(ShardClaim::isOpen);
    }

    public boolean isLeading() {
        ShardClaim first = held.get(0);
        return first != null && first.isOpen();
    }

    /** For a process that runs without an election. */
    public void claimEverything(Fence life) {
        announce(new ShardClaim(0, life, OptionalLong.empty()));
    }

    /**
     * Claims shards that other processes may have held, for as long as a lease lasts. They share one moment of
     * take-over, so that one catch-up serves them all.
     */
    public List<ShardClaim> takeOver(Collection<Integer> taken, Fence lease) {
        OptionalLong now = OptionalLong.of(clock.nanos());
        return taken.stream()
                .map(shard -> announce(new ShardClaim(shard, lease, now)))
                .toList();
    }

    private synchronized ShardClaim announce(ShardClaim claim) {
        held.put(claim.shard(), claim);
        listeners.forEach(listener -> listener.acquired(claim));
        return claim;
    }

    /** Ends a claim at once, and completes when all work under it has stopped. */
    public synchronized CompletableFuture<?> revoke(ShardClaim claim) {
        claim.end();
        List<CompletableFuture<?>> stopping = new ArrayList<>(List.of(claim.drain()));
        if (held.remove(claim.shard(), claim)) {
            listeners.forEach(listener -> stopping.add(listener.lost(claim)));
        }
        CompletableFuture<?> stopped = CompletableFuture.allOf(stopping.toArray(CompletableFuture<?>[]::new));
        revoked.removeIf(CompletableFuture::isDone);
        revoked.add(stopped);
        return stopped;
    }

    /** Ends every claim, and completes when all work has stopped, also that of a hand-over that had already begun. */
    public synchronized CompletableFuture<?> revokeAll() {
        for (ShardClaim claim : List.copyOf(held.values())) {
            var unused = revoke(claim);
        }
        return CompletableFuture.allOf(revoked.toArray(CompletableFuture<?>[]::new));
    }

    public synchronized void addListener(Listener listener) {
        listeners.add(listener);
        held.values().forEach(listener::acquired);
    }

    public synchronized void removeListener(Listener listener) {
        listeners.remove(listener);
    }
}
