package dev.watchkeeper.informer.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Subscription;
import dev.watchkeeper.informer.internal.delivery.Backlog;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.informer.internal.delivery.Mailbox;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Permit;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A subscriber with an informer to itself, which waits for it. A durable one runs only with a leader's permit, and
 * restores its progress in each term.
 */
final class DedicatedSubscription<T extends HasMetadata> implements Subscription {
    private static final Duration LONGEST_CLOSE = Duration.ofSeconds(5);

    private final WatchSpec<T> spec;
    private final DeliverySpec delivery;
    private final Handler<T> handler;
    private final Supplier<SharedInformer<T>> informers;
    private final Clock clock;
    private final Consumer<DedicatedSubscription<T>> onClose;
    private final CompletableFuture<Boolean> synced = new CompletableFuture<>();
    private volatile @Nullable SharedInformer<T> informer;
    private volatile boolean closed;

    @GuardedBy("this")
    private @Nullable Permit term;

    @GuardedBy("this")
    private CompletableFuture<?> stopped = CompletableFuture.completedFuture(true);

    @GuardedBy("this")
    private CompletableFuture<?> idle = stopped;

    DedicatedSubscription(
            WatchSpec<T> spec,
            DeliverySpec delivery,
            Handler<T> handler,
            Supplier<SharedInformer<T>> informers,
            Clock clock,
            Consumer<DedicatedSubscription<T>> onClose) {
        this.spec = spec;
        this.delivery = delivery;
        this.handler = handler;
        this.informers = informers;
        this.clock = clock;
        this.onClose = onClose;
    }

    boolean isDurable() {
        return delivery.mode() == DeliverySpec.Mode.DURABLE;
    }

    boolean isClosed() {
        return closed;
    }

    String name() {
        return delivery.name();
    }

    /** Starts as soon as the previous term has let go of the store, and its last call of the handler has returned. */
    synchronized void start(Permit permit) {
        if (term == null && !closed) {
            term = permit;
            var unused = CompletableFuture.allOf(stopped, idle).thenRun(() -> run(permit));
        }
    }

    private synchronized void run(Permit permit) {
        if (permit.equals(term) && informer == null) {
            SharedInformer<T> started = informers.get();
            started.dispatcher()
                    .subscribe(delivery, handler, Backlog.Merging.NONE, permit)
                    .whenSynced(synced);
            informer = started;
            started.start();
        }
    }

    synchronized CompletableFuture<?> stop() {
        SharedInformer<T> running = informer;
        informer = null;
        term = null;
        if (running != null) {
            stopped = running.stop();
            idle = running.idle();
        }
        return stopped;
    }

    Optional<InformerStatus> status(String suffix) {
        return Optional.ofNullable(informer)
                .map(running ->
                        running.status(spec + " for " + delivery.name() + suffix, spec.has(WatchSpec.Flag.OPTIONAL)));
    }

    @Override
    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return Mailbox.await(synced, timeout);
    }

    /** Stops for good, without waiting. */
    CompletableFuture<?> end() {
        closed = true;
        synced.complete(false);
        return stop();
    }

    @Override
    public void close() {
        Deadline.after(clock, LONGEST_CLOSE).await(end());
        onClose.accept(this);
    }
}
