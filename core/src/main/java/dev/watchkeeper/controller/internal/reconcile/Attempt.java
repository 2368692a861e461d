package dev.watchkeeper.controller.internal.reconcile;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.client.internal.write.RequestLog;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.shard.internal.ShardClaim;
import java.time.Instant;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** One worker's turn with one key: why it runs, what it has done, and whether it may still write. */
public final class Attempt implements Permit {
    public final WorkQueue.Item<Key, Trigger> item;
    public final Key key;
    public final ShardClaim claim;
    public final Echoes.Run echoes;
    public final RequestLog requests = new RequestLog();

    /** Whatever is published about this attempt is cleared of these. */
    public final SecretValues secrets;
    /** Set while long work is being tried again: until that has an outcome, the object's failures still count. */
    public volatile boolean awaitsRetry;

    public final Thread thread = Thread.currentThread();
    public final String id;
    final Instant started;
    public final long startedAt;
    private volatile boolean over;
    private volatile boolean reporting;
    private volatile boolean readOnly;

    @GuardedBy("this")
    private boolean interrupted;

    public Attempt(WorkQueue.Item<Key, Trigger> item, ShardClaim claim, Echoes.Run echoes, Scheduler scheduler) {
        this.item = item;
        this.claim = claim;
        this.echoes = echoes;
        key = item.key();
        secrets = new SecretValues(key.toString());
        id = HexFormat.of().toHexDigits(scheduler.random().nextLong());
        started = scheduler.clock().now();
        startedAt = scheduler.clock().nanos();
    }

    /** Users' code may swallow an interrupt, so this is asked before each write and each of the user's callbacks. */
    @Override
    public @Nullable Refusal refusal() {
        if (readOnly) {
            return Refusal.Reason.ENDED.because("a poll may only read");
        }
        if (!claim.holds()) {
            return Refusal.Reason.LAPSED.because("this process no longer holds the lease for " + key);
        }
        return over && !(reporting && Thread.currentThread().equals(thread))
                ? Refusal.Reason.ENDED.because("the reconcile of " + key + " has ended or timed out")
                : null;
    }

    /** Once the reconciler has returned, its worker alone may write again, to report how it ended. */
    void setReporting(boolean now) {
        reporting = now;
    }

    /** Events are written later, and a clean hand-over need not drop them. */
    Permit eventPermit() {
        return () -> claim.lease().refusal();
    }

    public synchronized void timeOut() {
        if (!over) {
            interrupted = true;
            over = true;
            thread.interrupt();
        }
    }

    /** For a poll. */
    public void onlyRead() {
        readOnly = true;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /** After this no interrupt is sent. Says whether one was. */
    public synchronized boolean end() {
        over = true;
        return interrupted;
    }
}
