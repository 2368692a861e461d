package dev.watchkeeper.controller.internal.reconcile;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Fence;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.time.Instant;
import java.util.HexFormat;

/** One worker's turn with one key: why it runs, what it has done, and whether it may still write. */
public final class Attempt {
    public final WorkQueue.Item<Key, Trigger> item;
    public final Key key;
    public final ShardClaim claim;
    public final Echoes.Run echoes;
    public final RequestLog requests = new RequestLog();
    /** Set while long work is being tried again: until that has an outcome, the object's failures still count. */
    volatile boolean awaitsRetry;

    public final Thread thread = Thread.currentThread();
    public final String id;
    final Instant started;
    public final long startedAt;
    private volatile boolean over;

    @GuardedBy("this")
    private boolean interrupted;

    public Attempt(WorkQueue.Item<Key, Trigger> item, ShardClaim claim, Echoes.Run echoes, Scheduler scheduler) {
        this.item = item;
        this.claim = claim;
        this.echoes = echoes;
        key = item.key();
        id = HexFormat.of().toHexDigits(scheduler.random().nextLong());
        started = scheduler.clock().now();
        startedAt = scheduler.clock().nanos();
    }

    /** Users' code may swallow an interrupt, so this is checked before each write and each of the user's callbacks. */
    void requireMandate() {
        if (!claim.isOpen()) {
            throw new IllegalStateException("write refused: this process no longer holds the lease for " + key);
        }
        if (over) {
            throw new IllegalStateException("write refused: the reconcile of " + key + " has ended or timed out");
        }
    }

    /** Events are written later, and a clean hand-over need not drop them. */
    Fence eventFence() {
        return () -> !claim.hasLapsed();
    }

    public synchronized void timeOut() {
        if (!over) {
            interrupted = true;
            over = true;
            thread.interrupt();
        }
    }

    /** After this no interrupt is sent. Says whether one was. */
    public synchronized boolean end() {
        over = true;
        return interrupted;
    }
}
