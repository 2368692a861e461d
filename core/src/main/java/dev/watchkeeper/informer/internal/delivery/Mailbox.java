package dev.watchkeeper.informer.internal.delivery;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.Subscription;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Delivers one handler's backlog, in order. It borrows a thread while there is something to deliver, at most one, and
 * none while it waits for a store or a retry. The handler runs under no lock.
 */
public final class Mailbox<T extends HasMetadata> implements Subscription {
    private static final Logger log = LoggerFactory.getLogger(Mailbox.class);
    private static final Backoff REDELIVERY = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(30));

    /** This many changes in a row, each within {@link #BURST_GAP} nanoseconds of the last, make a burst. */
    private static final int BURST_LENGTH = 32;

    private static final long BURST_GAP = 200_000;

    /** Waking a thread costs a sixth of what an event does, so in a burst it stays for this long. */
    private static final Duration LINGER = Duration.ofMillis(1);

    private final DeliverySpec delivery;
    private final Handler<T> handler;
    private final ProgressLog<T> progress;
    private final boolean durable;
    private final Permit permit;
    private final Scheduler scheduler;
    private final Clock clock;
    private final Consumer<Mailbox<T>> onClose;
    private final Troubles troubles;
    private final CompletableFuture<Boolean> synced = new CompletableFuture<>();
    private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();

    @GuardedBy("this")
    private final Backlog<T> backlog;

    /** Taken from the backlog, and not finished yet. */
    @GuardedBy("this")
    private Backlog.@Nullable Item<T> current;

    @GuardedBy("this")
    private long currentSince;

    /** Delivery is running, or waits for something that will resume it. */
    @GuardedBy("this")
    private boolean active;

    @GuardedBy("this")
    private int threads;

    @GuardedBy("this")
    private @Nullable Future<?> nextResync;

    @GuardedBy("this")
    private long lastQueuedAt;

    @GuardedBy("this")
    private int burst;

    @GuardedBy("this")
    private Backlog.@Nullable Item<T> lastInitial;

    private boolean storedBeforeSynced;
    private volatile boolean hasInitial;

    private volatile boolean closed;

    Mailbox(
            String subject,
            DeliverySpec delivery,
            Handler<T> handler,
            Backlog.Merging merging,
            ProgressLog<T> progress,
            Permit permit,
            Scheduler scheduler,
            Consumer<Mailbox<T>> onClose) {

        this.delivery = delivery;
        this.handler = handler;
        durable = delivery.mode() == DeliverySpec.Mode.DURABLE;
        this.progress = durable ? progress : ProgressLog.none();
        this.permit = permit;
        this.scheduler = scheduler;
        this.onClose = onClose;
        clock = scheduler.clock();
        backlog = new Backlog<>(merging, clock);
        troubles = new Troubles("The handler '" + delivery.name() + "' of " + subject, log, clock);
    }

    synchronized void post(@Nullable Change<T> change, String namespace, @Nullable String position) {
        if (!closed && (change != null || durable)) {
            enqueue(new Backlog.Item<>(change, namespace, position, clock.nanos()));
        }
    }

    /** A namespace's first state is about to be posted. */
    synchronized void expectInitial() {
        lastInitial = null;
        hasInitial = true;
    }

    /** A namespace's first state has been posted. */
    synchronized void postedInitial() {
        var marker = new Backlog.Item<T>(null, "", null, clock.nanos());
        lastInitial = marker;
        hasInitial = true;
        enqueue(marker);
    }

    @GuardedBy("this")
    private void enqueue(Backlog.Item<T> item) {
        backlog.add(item);
        burst = item.queuedAt - lastQueuedAt < BURST_GAP ? Math.min(BURST_LENGTH, burst + 1) : burst / 2;
        lastQueuedAt = item.queuedAt;
        if (!active) {
            active = true;
            scheduler.execute(this::drain);
        }
    }

    /** Whether the handler is still working through a namespace's first state. */
    public boolean isStarting() {
        return hasInitial;
    }

    synchronized void awaitRoom() throws InterruptedException {
        while (delivery.mode() != DeliverySpec.Mode.COALESCED && backlog.size() >= Backlog.LIMIT && !closed) {
            wait();
        }
    }

    private void drain() {
        synchronized (this) {
            threads++;
        }
        try {
            for (Backlog.Item<T> item = next(); item != null && process(item); item = next()) {
                boolean inBurst = finish(item);
                CompletableFuture<?> congestion = progress.congestion();
                if (congestion != null) {
                    resumeAfter(congestion);
                    return;
                }
                if (inBurst) {
                    linger();
                }
            }
        } finally {
            synchronized (this) {
                threads--;
            }
            noteIfStopped();
        }
    }

    private synchronized Backlog.@Nullable Item<T> next() {
        if (current == null && !closed) {
            current = backlog.poll();
            currentSince = clock.nanos();
            if (backlog.size() == Backlog.LIMIT / 2) {
                notifyAll();
            }
        }
        active = current != null;
        return closed ? null : current;
    }

    /** Says whether more is likely to come in a moment. */
    private synchronized boolean finish(Backlog.Item<T> item) {
        current = null;
        if (item.equals(lastInitial)) {
            hasInitial = false;
        }
        return backlog.size() == 0 && burst == BURST_LENGTH && clock.nanos() - lastQueuedAt < BURST_GAP;
    }

    private void linger() {
        try {
            clock.sleep(LINGER);
        } catch (InterruptedException e) {
            // Only closing ends delivery, and that is checked next.
        }
    }

    /** Returns false if the item has to wait. Whatever it waits for resumes delivery, unless delivery is over. */
    private boolean process(Backlog.Item<T> item) {
        Change<T> change = item.change;
        if (change instanceof Change.Added<T> added && progress.needsOffer(added.object())) {
            resumeAfter(progress.offer(withUpcomingAdds(added.object())));
            return false;
        }
        // A subscriber that has heard Synced relies on a restart to go on from here, so the position is stored first.
        if (durable && change instanceof Change.Synced && !storedBeforeSynced) {
            storedBeforeSynced = true;
            resumeAfter(progress.offer(List.of()));
            return false;
        }
        if (change != null && !deliver(change)) {
            return false;
        }
        progress.record(change, item.namespace, item.position);
        if (change instanceof Change.Synced) {
            synced.complete(true);
        }
        return true;
    }

    /** One commit serves this add and all that are waiting behind it. */
    private synchronized List<Snapshot<T>> withUpcomingAdds(Snapshot<T> first) {
        List<Snapshot<T>> objects = new ArrayList<>(List.of(first));
        objects.addAll(backlog.upcomingAdds(Backlog.LIMIT * 4));
        return objects;
    }

    private void resumeAfter(CompletableFuture<?> event) {
        var unused = event.thenRunAsync(this::drain, scheduler::execute);
    }

    private boolean deliver(Change<T> change) {
        if (!permit.enter()) {
            return false;
        }
        try {
            handler.handle(change);
            troubles.clear(this);
            return true;
        } catch (Throwable e) {
            return failed(change, e);
        } finally {
            permit.exit();
            // An interrupt that the handler left behind is not a reason to stop delivering.
            Thread.interrupted();
        }
    }

    /** Says whether to go on to the next change. */
    private boolean failed(Change<T> change, Throwable thrown) {
        if (closed || !permit.holds()) {
            return false;
        }
        Trouble trouble = troubles.report(this, Trouble.Sort.HANDLER, change.toString(), "", Text.of(thrown), thrown);
        troubles.log(this, trouble, thrown, false);
        if (!durable) {
            troubles.clear(this);
            return true;
        }
        var unused = scheduler.executeAfter(REDELIVERY.after(trouble.failures()), this::drain);
        return false;
    }

    /** Runs {@code resync} after each of the delivery's periods, if it has one. */
    synchronized void everyResync(Runnable resync) {
        Duration period = delivery.resync();
        if (period != null && !closed) {
            nextResync = scheduler.executeAfter(scheduler.jitter(period), () -> {
                resync.run();
                everyResync(resync);
            });
        }
    }

    /** Passes on being synced or refused, but not being closed. */
    public void whenSynced(CompletableFuture<Boolean> listener) {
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

    public boolean isClosed() {
        return closed;
    }

    /** Only a durable handler is held up by its failure. */
    Optional<Trouble> trouble() {
        return troubles.any()
                .filter(unused -> durable)
                .map(found -> found.withCause("the handler '" + delivery.name() + "' keeps failing: " + found.cause()));
    }

    public synchronized InformerStatus.HandlerStatus status() {
        return new InformerStatus.HandlerStatus(
                delivery.name(),
                backlog.size(),
                Duration.ofNanos(
                        Math.max(backlog.oldestWaitNanos(), current == null ? 0 : clock.nanos() - currentSince)));
    }

    @Override
    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return await(synced, timeout);
    }

    public static boolean await(Future<Boolean> synced, Duration timeout) throws InterruptedException {
        try {
            return synced.get(NANOSECONDS.convert(timeout), NANOSECONDS);
        } catch (TimeoutException e) {
            return false;
        } catch (ExecutionException e) {
            throw new StateException(Text.of(requireNonNullElse(e.getCause(), e)), e.getCause());
        }
    }

    /** Completes when the mailbox is closed, and the last call of its handler has been acknowledged. */
    CompletableFuture<?> stopped() {
        return stopped;
    }

    private void noteIfStopped() {
        synchronized (this) {
            if (!closed || threads > 0) {
                return;
            }
        }
        stopped.complete(true);
    }

    @Override
    public void close() {
        onClose.accept(this);
        synchronized (this) {
            closed = true;
            backlog.clear();
            if (nextResync != null) {
                nextResync.cancel(false);
            }
            notifyAll();
        }
        synced.complete(false);
        noteIfStopped();
    }
}
