package dev.watchkeeper.informer.internal;

import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Subscription;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A subscriber with a feed to itself. A durable one runs only while this process leads, and restores on each term. */
final class OwnWatch<T extends HasMetadata> implements Subscription {
    private final Informers informers;
    private final WatchSpec<T> spec;
    private final DeliverySpec delivery;
    private final Handler<T> handler;
    private final CompletableFuture<Boolean> synced = new CompletableFuture<>();
    private volatile @Nullable Feed<T> feed;
    private volatile boolean closed;

    OwnWatch(Informers informers, WatchSpec<T> spec, DeliverySpec delivery, Handler<T> handler) {
        this.informers = informers;
        this.spec = spec;
        this.delivery = delivery;
        this.handler = handler;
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

    synchronized void start() {
        if (feed == null && !closed) {
            var started = new Feed<>(informers, spec, delivery);
            started.subscribe(delivery, handler, Backlog.Merging.NONE).whenSynced(synced);
            feed = started;
            started.start();
        }
    }

    synchronized void stop() {
        Feed<T> running = feed;
        feed = null;
        if (running != null) {
            running.stop();
        }
    }

    Optional<FeedStatus> status() {
        return Optional.ofNullable(feed)
                .map(running -> running.status(spec + " for " + delivery.name(), spec.has(WatchSpec.Flag.OPTIONAL)));
    }

    @Override
    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return Feed.await(synced, timeout);
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
            stop();
        }
        informers.forget(this);
        synced.complete(false);
    }
}
