package dev.watchkeeper.manager.internal;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Subscription;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Fabric8;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Informer}. */
public final class ManagedInformer<T extends HasMetadata> implements Informer<T> {
    private static final Duration LAST_COMMIT = Duration.ofSeconds(5);

    private final InformerHandle<T> handle;
    private final Clock clock;
    private final Runnable onClose;

    public ManagedInformer(InformerRegistry registry, Watch<T> watch, Clock clock, Runnable onClose) {
        this.clock = clock;
        this.onClose = onClose;
        handle = new InformerHandle<>(registry, watch);
    }

    /** An informer with connections and threads of its own. */
    public static <T extends HasMetadata> Informer<T> standalone(
            Cluster cluster, Watch<T> watch, @Nullable StateStore store) {
        var scheduler = new ThreadScheduler();
        Fabric8.check(HasMetadata.class.getClassLoader());
        var runtime = ClusterRuntime.standalone(cluster, store, scheduler);
        runtime.informers().start();
        return new ManagedInformer<>(runtime.informers(), watch, scheduler.clock(), () -> {
            runtime.close();
            scheduler.close();
        });
    }

    public boolean isClosed() {
        return handle.isClosed();
    }

    @Override
    public Subscription subscribe(Delivery delivery, Handler<T> handler) {
        return handle.subscribe((DeliverySpec) delivery, handler);
    }

    @Override
    public void addIndex(Index<T> index) {
        handle.index(index).refresh();
    }

    @Override
    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return handle.awaitSync(timeout);
    }

    @Override
    public Optional<String> problem() {
        return handle.trouble().map(Trouble::cause);
    }

    @Override
    public Duration sinceContact() {
        return handle.statuses()
                .map(InformerStatus::sinceContact)
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
    }

    @Override
    public Duration sinceOutage() {
        return handle.statuses()
                .map(InformerStatus::unbrokenFor)
                .min(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
    }

    @Override
    public Optional<Snapshot<T>> get(Key key) {
        return handle.get(key);
    }

    @Override
    public List<Snapshot<T>> list(String namespace, Selector selector) {
        return handle.list(namespace, selector);
    }

    @Override
    public List<Snapshot<T>> list(Index<T> index, String value) {
        return handle.list(index, value);
    }

    @Override
    public List<Snapshot<T>> ownedBy(String uid) {
        return handle.ownedBy(uid);
    }

    @Override
    public void close() {
        Deadline.after(clock, LAST_COMMIT).await(handle.close());
        onClose.run();
    }
}
