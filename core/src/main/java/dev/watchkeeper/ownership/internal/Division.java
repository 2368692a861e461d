package dev.watchkeeper.ownership.internal;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Which shards' namespaces this replica is to cache, as a set of 64 bits. Thread-safe. */
public final class Division implements ShardOwnership.Listener {
    /** For a process whose caches are whole. */
    public static final Division NONE = new Division(new Partitioning.Solo());

    private final Partitioning partitioning;
    private final AtomicLong wanted;
    private final Set<Runnable> listeners = new CopyOnWriteArraySet<>();

    private Division(Partitioning partitioning) {
        this.partitioning = partitioning;
        wanted = new AtomicLong(isDivided() ? 0 : -1);
    }

    /** It must be the first listener, so that a shard is wanted before any work on it starts. */
    public static Division following(ShardOwnership ownership) {
        var division = new Division(ownership.partitioning());
        if (division.isDivided()) {
            ownership.addListener(division);
        }
        return division;
    }

    /** What has no namespace is in every set. */
    public static boolean includes(long shards, String namespace) {
        return shards == -1 || namespace.isEmpty() || (shards & (1L << Partitioning.shardOfNamespace(namespace))) != 0;
    }

    public boolean isDivided() {
        return partitioning.dividesCaches();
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
        wanted.updateAndGet(shards -> shards | bitsOf(claim));
        listeners.forEach(Runnable::run);
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        wanted.updateAndGet(shards -> shards & ~bitsOf(claim));
        listeners.forEach(Runnable::run);
        return CompletableFuture.completedFuture(true);
    }

    private long bitsOf(ShardClaim claim) {
        return IntStream.iterate(claim.shard(), bit -> bit < Partitioning.SHARDS, bit -> bit + partitioning.shards())
                .mapToLong(bit -> 1L << bit)
                .sum();
    }
}
