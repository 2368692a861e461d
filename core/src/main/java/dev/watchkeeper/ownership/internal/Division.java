package dev.watchkeeper.ownership.internal;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;

/** Which shards' namespaces this replica is to cache, as a set of 64 bits. Thread-safe. */
public final class Division implements ShardOwnership.Listener {
    /** For a process whose caches are whole. */
    public static final Division NONE = new Division(false);

    private final boolean divided;
    private final AtomicLong wanted;
    private final Set<Runnable> listeners = new CopyOnWriteArraySet<>();

    private Division(boolean divided) {
        this.divided = divided;
        wanted = new AtomicLong(divided ? 0 : -1);
    }

    /** It must be the first listener, so that a shard is wanted before any work on it starts. */
    public static Division following(ShardOwnership ownership) {
        var division = new Division(true);
        ownership.addListener(division);
        return division;
    }

    /**
     * Part of the protocol between replicas. The hash is FNV-1a, by which Kubernetes 1.36 can filter. Its top bits
     * hardly depend on a name's last two characters, so they would put {@code team-01} to {@code team-99} in one or two
     * shards. These bits are the lowest that the last character reaches at full strength.
     */
    public static int shardOf(String namespace) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < namespace.length(); i++) {
            hash = (hash ^ namespace.charAt(i)) * 0x100000001b3L;
        }
        return (int) (hash >>> 40) & 63;
    }

    /** What has no namespace is in every set. */
    public static boolean includes(long shards, String namespace) {
        return shards == -1 || namespace.isEmpty() || (shards & (1L << shardOf(namespace))) != 0;
    }

    public boolean isDivided() {
        return divided;
    }

    public long wanted() {
        return wanted.get();
    }

    /** They hear of each change, and must not block. */
    public Set<Runnable> listeners() {
        return listeners;
    }

    @Override
    public void acquired(ShardClaim claim) {
        wanted.updateAndGet(shards -> shards | (1L << claim.shard()));
        listeners.forEach(Runnable::run);
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        wanted.updateAndGet(shards -> shards & ~(1L << claim.shard()));
        listeners.forEach(Runnable::run);
        return CompletableFuture.completedFuture(true);
    }
}
