package dev.watchkeeper.informer.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.Subscription;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Delivers one handler's backlog. It borrows a thread while there is something to deliver, and at most one. */
public final class Mailbox<T extends HasMetadata> implements Subscription {
    private static final Logger log = LoggerFactory.getLogger(Mailbox.class);
    private static final Backoff REDELIVERY = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(30));

    /** This many changes in a row, each within {@link #BURST_GAP} nanoseconds of the last, make a burst. */
    private static final int BURST_LENGTH = 32;

    private static final long BURST_GAP = 200_000;

    private final Feed<T> feed;
    private final DeliverySpec delivery;
    private final Handler<T> handler;
    private final Threads threads;
    private final Backlog<T> backlog;
    private final @Nullable Checkpointer<T> acknowledgements;
    private final ThrottledLog failureLog = new ThrottledLog(log, Clock.SYSTEM);
    private final CompletableFuture<Boolean> synced = new CompletableFuture<>();

    private @Nullable Future<?> nextResync;
    private boolean draining;
    private long lastQueuedAt;
    private int burst;
    private Backlog.@Nullable Item<T> lastInitial;
    private volatile boolean hasInitial;
    private volatile long busySince;
    private volatile @Nullable String failure;
    private volatile boolean closed;

    Mailbox(
            Feed<T> feed,
            DeliverySpec delivery,
            Handler<T> handler,
            Backlog.Merging merging,
            @Nullable Checkpointer<T> acknowledgements,
            Threads threads) {
        this.feed = feed;
        this.delivery = delivery;
        this.handler = handler;
        this.backlog = new Backlog<>(merging);
        this.acknowledgements = acknowledgements;
        this.threads = threads;
    }

    synchronized void post(@Nullable Change<T> change, String namespace, @Nullable String position) {
        if (closed || (change == null && acknowledgements == null)) {
            return;
        }
        enqueue(new Backlog.Item<>(change, namespace, position));
    }

    /** Called before a partition can count as synced, so that {@link #isStarting()} has no gap. */
    synchronized void expectInitial() {
        lastInitial = null;
        hasInitial = true;
    }

    /** Notes that a partition's first state has been posted. */
    synchronized void postedInitial() {
        var marker = new Backlog.Item<T>(null, "", null);
        lastInitial = marker;
        hasInitial = true;
        enqueue(marker);
    }

    private void enqueue(Backlog.Item<T> item) {
        backlog.add(item);
        burst = item.queuedAt - lastQueuedAt < BURST_GAP ? Math.min(BURST_LENGTH, burst + 1) : burst / 2;
        lastQueuedAt = item.queuedAt;
        if (!draining) {
            draining = true;
            threads.execute(this::drain);
        }
    }

    /** Whether the handler is still working through a partition's first state. */
    public boolean isStarting() {
        return hasInitial;
    }

    /** Holds up the reflector while a handler that wants every change is behind. */
    synchronized void awaitRoom() throws InterruptedException {
        while (delivery.mode() != DeliverySpec.Mode.COALESCED && backlog.size() >= Backlog.LIMIT && !closed) {
            wait();
        }
    }

    private void drain() {
        try {
            for (Backlog.Item<T> item = next(null); item != null; item = next(item)) {
                Change<T> change = item.change;
                if (acknowledgements != null
                        && change instanceof Change.Added<T> added
                        && acknowledgements.needsOffer(added.object())) {
                    offer(acknowledgements, added.object());
                }
                if (change != null && !deliver(change)) {
                    continue;
                }
                if (acknowledgements != null) {
                    acknowledgements.acknowledge(change, item.namespace, item.position);
                    acknowledgements.awaitRoom();
                }
                if (change instanceof Change.Synced) {
                    synced.complete(true);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** One commit serves this add and all that are waiting behind it. */
    private void offer(Checkpointer<T> store, Snapshot<T> first) throws InterruptedException {
        List<Snapshot<T>> objects = new ArrayList<>(List.of(first));
        synchronized (this) {
            objects.addAll(backlog.upcomingAdds(Backlog.LIMIT * 4));
        }
        store.offer(objects);
        boolean stored = false;
        while (!stored && !closed) {
            stored = store.flush(Duration.ofMillis(200));
        }
    }

    private synchronized Backlog.@Nullable Item<T> next(Backlog.@Nullable Item<T> finished) {
        if (finished != null && finished.equals(lastInitial)) {
            hasInitial = false;
        }
        lingerInABurst();
        Backlog.Item<T> item = closed ? null : backlog.poll();
        draining = item != null;
        if (item == null || backlog.size() == Backlog.LIMIT / 2) {
            notifyAll();
        }
        return item;
    }

    /** Waking a thread costs a sixth of what an event does, so in a burst it stays for a millisecond's worth. */
    @SuppressWarnings("WaitNotInLoop") // A pause that releases the lock, with no condition to meet.
    private synchronized void lingerInABurst() {
        if (backlog.size() == 0 && burst == BURST_LENGTH && System.nanoTime() - lastQueuedAt < BURST_GAP) {
            try {
                wait(1);
            } catch (InterruptedException e) {
                // Only closing ends delivery, and that is checked next.
            }
        }
    }

    /** Returns false only if a durable change was still unhandled when the subscription closed. */
    private boolean deliver(Change<T> change) {
        busySince = System.nanoTime();
        try {
            for (int attempt = 1; !closed; attempt++) {
                try {
                    handler.handle(change);
                    failure = null;
                    // An interrupt that the handler left behind is not a reason to stop delivering.
                    if (!closed) {
                        Thread.interrupted();
                    }
                    return true;
                } catch (Exception | Error e) {
                    if (closed) {
                        break;
                    }
                    failureLog.warn(
                            "The handler '" + delivery.name() + "' of " + feed.spec() + " failed on " + change, e);
                    Thread.interrupted();
                    if (acknowledgements == null) {
                        return true;
                    }
                    failure = "the handler '" + delivery.name() + "' keeps failing: " + Text.of(e);
                    Threads.sleep(REDELIVERY.after(attempt));
                }
            }
            return false;
        } finally {
            busySince = 0;
        }
    }

    synchronized void scheduleResync() {
        if (!closed) {
            nextResync = Optional.ofNullable(delivery.resync())
                    .map(period -> threads.schedule(
                            Threads.jitter(period),
                            () -> threads.execute(() -> {
                                feed.resync(this);
                                scheduleResync();
                            })))
                    .orElse(null);
        }
    }

    /** Passes on being synced or refused, but not being closed. */
    void whenSynced(CompletableFuture<Boolean> listener) {
        var unused = synced.whenComplete((done, refusal) -> {
            if (refusal != null) {
                listener.completeExceptionally(refusal);
            } else if (done) {
                listener.complete(true);
            }
        });
    }

    void refuse(StateException refusal) {
        synced.completeExceptionally(refusal);
    }

    boolean isClosed() {
        return closed;
    }

    @Nullable
    String failure() {
        return failure;
    }

    synchronized FeedStatus.HandlerStatus status() {
        long since = busySince;
        return new FeedStatus.HandlerStatus(
                delivery.name(),
                backlog.size(),
                Duration.ofNanos(Math.max(backlog.oldestWaitNanos(), since == 0 ? 0 : System.nanoTime() - since)));
    }

    @Override
    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return Feed.await(synced, timeout);
    }

    /** Waits for the call under way, so that it can be acknowledged. */
    synchronized void awaitIdle(Duration within) throws InterruptedException {
        long deadline = System.nanoTime() + within.toNanos();
        while (draining && deadline - System.nanoTime() > 0) {
            NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }

    @Override
    public void close() {
        feed.unsubscribe(this);
        synchronized (this) {
            closed = true;
            backlog.clear();
            if (nextResync != null) {
                nextResync.cancel(false);
            }
            notifyAll();
        }
        synced.complete(false);
    }
}
