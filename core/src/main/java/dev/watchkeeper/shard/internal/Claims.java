package dev.watchkeeper.shard.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Permit;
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
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which keys this process may work on. Without an election there is one shard, claimed for good. */
public final class Claims {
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

    private final Set<Runnable> cacheListeners = new CopyOnWriteArraySet<>();
    private volatile long cached;

    public Claims(Partitioning partitioning, Clock clock) {
        this.partitioning = partitioning;
        this.clock = clock;
        cached = partitioning.cachedWith(Set.of());
    }

    public Partitioning partitioning() {
        return partitioning;
    }

    public @Nullable ShardClaim of(String namespace, String name) {
        return held.get(partitioning.shardOf(namespace, name));
    }

    /** Why no work may start on a key; null if it may. */
    public @Nullable Refusal refusal(String namespace, String name) {
        ShardClaim claim = of(namespace, name);
        return claim == null
                ? Refusal.Reason.NOT_HELD.because("this process does not hold its Lease")
                : claim.toBegin().refusal();
    }

    public Collection<ShardClaim> held() {
        return held.values();
    }

    /** The namespaces that this process is to cache, as {@link Partitioning#cachedWith} gives them. */
    public long cached() {
        return cached;
    }

    /** They hear when that changes, and must not block. */
    public Set<Runnable> cacheListeners() {
        return cacheListeners;
    }

    /** A shard is wanted in the caches before any work on it starts. */
    private void cache(Collection<Integer> shards) {
        long before = cached;
        cached = partitioning.cachedWith(shards);
        if (cached != before) {
            cacheListeners.forEach(Runnable::run);
        }
    }

    public boolean holdsAny() {
        return held.values().stream().anyMatch(ShardClaim::holds);
    }

    public boolean isLeading() {
        ShardClaim first = held.get(0);
        return first != null && first.holds();
    }

    /** For a process that runs without an election. */
    public void claimEverything(Permit life) {
        announce(new ShardClaim(0, life, OptionalLong.empty()));
    }

    /**
     * Claims shards that other processes may have held, for as long as a lease lasts. They share one moment of
     * take-over, so that one catch-up serves them all.
     */
    public List<ShardClaim> takeOver(Collection<Integer> taken, Permit lease) {
        OptionalLong now = OptionalLong.of(clock.nanos());
        return taken.stream()
                .map(shard -> announce(new ShardClaim(shard, lease, now)))
                .toList();
    }

    private synchronized ShardClaim announce(ShardClaim claim) {
        cache(Stream.concat(held.keySet().stream(), Stream.of(claim.shard())).toList());
        held.put(claim.shard(), claim);
        listeners.forEach(listener -> listener.acquired(claim));
        return claim;
    }

    /** Ends a claim at once, and completes when all work under it has stopped. */
    public synchronized CompletableFuture<?> revoke(ShardClaim claim) {
        claim.end();
        List<CompletableFuture<?>> stopping = new ArrayList<>(List.of(claim.drain()));
        if (held.remove(claim.shard(), claim)) {
            cache(held.keySet());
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
