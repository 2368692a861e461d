package dev.watchkeeper.ownership.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Fence;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Which keys this process may work on. Without an election there is one shard, claimed for good. */
public final class ShardOwnership {
    /** Neither method may block or run users' code, so that no listener can delay another. */
    public interface Listener {
        void acquired(ShardClaim claim);

        /** Completes when the work has stopped, which may overlap a later claim on that shard. */
        CompletableFuture<?> lost(ShardClaim claim);
    }

    private final int shards;
    private final Clock clock;
    private final Map<Integer, ShardClaim> held = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final Set<Listener> listeners = new LinkedHashSet<>();

    /** Work under claims that have ended, which has yet to stop. */
    @GuardedBy("this")
    private final List<CompletableFuture<?>> revoked = new ArrayList<>();

    private volatile boolean contested;

    private final boolean byNamespace;

    public ShardOwnership(int shards, Clock clock) {
        this(shards, false, clock);
    }

    /** With {@code byNamespace}, a namespace's keys share one shard. */
    public ShardOwnership(int shards, boolean byNamespace, Clock clock) {
        this.byNamespace = byNamespace;
        this.shards = shards;
        this.clock = clock;
    }

    public boolean isByNamespace() {
        return byNamespace;
    }

    public int shards() {
        return shards;
    }

    /**
     * Part of the protocol between replicas. The hash is FNV-1a, by which Kubernetes 1.36 can filter. Its top bits
     * hardly depend on a name's last two characters, so they would put {@code team-01} to {@code team-99} in one or two
     * shards. These bits are the lowest that the last character reaches at full strength.
     */
    public static int shardOfNamespace(String namespace) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < namespace.length(); i++) {
            hash = (hash ^ namespace.charAt(i)) * 0x100000001b3L;
        }
        return (int) (hash >>> 40) & 63;
    }

    /** Every replica, of every release, must compute the same. */
    public int shardOf(String namespace, String name) {
        if (shards == 1) {
            return 0;
        }
        if (byNamespace && !namespace.isEmpty()) {
            return shardOfNamespace(namespace);
        }
        var crc = new CRC32C();
        crc.update((namespace + "/" + name).getBytes(UTF_8));
        return (int) (((crc.getValue() * 0x9E3779B97F4A7C15L) >>> 33) % shards);
    }

    public @Nullable ShardClaim claimOn(String namespace, String name) {
        return held.get(shardOf(namespace, name));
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

    /** Says that claims come from Leases. */
    public void contest() {
        contested = true;
    }

    public boolean isContested() {
        return contested;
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
