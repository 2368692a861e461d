package dev.watchkeeper.controller.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.HashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** The right to work on one shard of the keys, for one term. Once it has lapsed it never comes back. */
public final class Grant {
    private final int shard;
    private final BooleanSupplier lease;
    private final boolean contested;
    private final long since = System.nanoTime();
    private final Set<Thread> inside = new HashSet<>();
    private boolean draining;
    private volatile boolean ended;

    Grant(int shard, BooleanSupplier lease, boolean contested) {
        this.shard = shard;
        this.lease = lease;
        this.contested = contested;
    }

    public int shard() {
        return shard;
    }

    /** If another process may have worked on these keys before, the time by which it had stopped. */
    OptionalLong takenOverAt() {
        return contested ? OptionalLong.of(since) : OptionalLong.empty();
    }

    public boolean isValid() {
        if (!ended && !lease.getAsBoolean()) {
            ended = true;
        }
        return !ended;
    }

    /** Whether the lease behind it has run out, as opposed to its being given up. */
    public boolean hasLapsed() {
        return !lease.getAsBoolean();
    }

    /** Admits the calling thread, which must {@link #exit()}, unless the grant is ending. */
    synchronized boolean enter() {
        return !draining && isValid() && inside.add(Thread.currentThread());
    }

    synchronized void exit() {
        inside.remove(Thread.currentThread());
        notifyAll();
    }

    /** Admits nobody more, and says whether everybody has left within the time. */
    public synchronized boolean drain(Duration within) throws InterruptedException {
        draining = true;
        long deadline = System.nanoTime() + within.toNanos();
        while (!inside.isEmpty() && deadline - System.nanoTime() > 0) {
            NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        return inside.isEmpty();
    }

    /** Refuses writes from now on, and interrupts whoever is inside. */
    public synchronized void end() {
        ended = true;
        inside.forEach(Thread::interrupt);
    }
}
