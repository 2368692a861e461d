package dev.watchkeeper.shard.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import java.util.LinkedHashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The right to work on one shard of the keys, for one term. Once it has ended it never comes back. */
public final class ShardClaim implements Permit {
    private static final Refusal HANDING_OVER =
            Refusal.Reason.HANDING_OVER.because("this process is handing its Lease over");

    private final int shard;
    private final Permit lease;
    private final OptionalLong takenOverAt;
    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();

    @GuardedBy("this")
    private final Set<Thread> inside = new LinkedHashSet<>();

    @GuardedBy("this")
    private boolean draining;

    private volatile boolean ended;
    private volatile boolean taken;

    ShardClaim(int shard, Permit lease, OptionalLong takenOverAt) {
        this.shard = shard;
        this.lease = lease;
        this.takenOverAt = takenOverAt;
    }

    public int shard() {
        return shard;
    }

    /** With sharding, the holder of the first shard leads. */
    public boolean leads() {
        return shard == 0;
    }

    /** If another process may have worked on these keys before, the time by which it had stopped. */
    public OptionalLong takenOverAt() {
        return takenOverAt;
    }

    @Override
    public @Nullable Refusal refusal() {
        Refusal lapse = lease().refusal();
        return lapse != null || !ended ? lapse : HANDING_OVER;
    }

    /** It outlasts the claim in a hand-over, where the next process waits for us to let go. */
    public Permit lease() {
        return taken ? () -> Refusal.LEASE_LOST : lease;
    }

    /** The right to begin new work, which is the first to end in a hand-over. */
    public synchronized Permit toBegin() {
        return draining && lease().holds() ? () -> HANDING_OVER : this;
    }

    @Override
    public synchronized boolean enter() {
        return toBegin().holds() && inside.add(Thread.currentThread());
    }

    @Override
    public void exit() {
        synchronized (this) {
            inside.remove(Thread.currentThread());
            if (!draining || !inside.isEmpty()) {
                return;
            }
        }
        drained.complete(true);
    }

    /** Admits nobody more, and completes when everybody has left. */
    public CompletableFuture<?> drain() {
        synchronized (this) {
            draining = true;
            if (!inside.isEmpty()) {
                return drained;
            }
        }
        drained.complete(true);
        return drained;
    }

    /** Refuses writes from now on, and interrupts whoever is inside. */
    public synchronized void end() {
        ended = true;
        inside.forEach(Thread::interrupt);
    }

    /** Ends a claim whose shard has turned out to be someone else's. */
    public void lapse() {
        taken = true;
        end();
    }
}
