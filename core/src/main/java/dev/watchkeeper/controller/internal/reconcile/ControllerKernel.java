package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.site.HomeSite;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.EventRouter;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What every controller has, and lends to its parts. */
public final class ControllerKernel<T extends HasMetadata> {
    public final ControllerSpec<T> spec;
    public final ControllerServices services;
    public final HomeSite<T> home;
    public final CacheSet<T> caches;
    public final InformerHandle<T> primaries;
    public final Troubles troubles;
    public final WorkQueue<Key, Trigger> queue;
    public final Echoes echoes = new Echoes();
    public final EventRouter<T> router;
    public final ObjectStates states;
    public final Periodic periodic;

    /** In their order. They are all added before the controller is made. */
    public final List<Part<T>> parts = new ArrayList<>();

    /** Home, and whichever others the parts add. */
    public final List<Site<T>> sites = new CopyOnWriteArrayList<>();

    /** They hear how each reconcile went, on its worker. */
    public final List<Consumer<ReconcileRecord>> listeners = new CopyOnWriteArrayList<>();

    /** The keys on which a closed controller of the same name is still at work. */
    public final Predicate<Key> stillRunning;

    public ControllerKernel(HomeSite<T> home, Predicate<Key> stillRunning) {
        this.home = home;
        this.stillRunning = stillRunning;
        spec = home.spec;
        services = home.services;
        caches = home.caches;
        primaries = caches.primaries();
        troubles = home.troubles;
        Clock clock = services.clock();
        ControllerSpec.RateLimit limit = spec.rateLimit;
        queue = new WorkQueue<>(
                clock::nanos,
                spec.backoff,
                limit == null ? null : new TokenBucket(limit.perSecond(), limit.burst(), clock::nanos),
                clock.newLock());
        router = new EventRouter<>(spec, caches, queue, echoes, troubles, services.scheduler());
        states = new ObjectStates(troubles, key -> {
            queue.forget(key);
            parts.forEach(part -> part.forget(key));
        });
        periodic = new Periodic(spec.name, spec.workers, services.scheduler(), services.secretReads(), troubles);
        sites.add(home);
    }

    public <P> Stream<P> parts(Class<P> type) {
        return parts.stream().filter(type::isInstance).map(type::cast);
    }

    /** The right to begin a key's turn now. */
    public Permit toBegin(Key key) {
        return () -> {
            Refusal unclaimed = services.claims().refusal(key.namespace(), key.name());
            if (unclaimed != null) {
                return unclaimed;
            }
            if (stillRunning.test(key)) {
                return Refusal.Reason.STILL_RUNNING.because(
                        "an earlier reconcile or its long work ignores its interrupt, and is still running");
            }
            return primaries.coverage(key.namespace()) == Coverage.NOT_WATCHED || caches.areReadyFor(key.namespace())
                    ? refusalOfParts(key, primaries.peek(key))
                    : Refusal.Reason.NOT_CURRENT.because(
                            "waiting for " + caches.obstacle().orElse("its caches"));
        };
    }

    @Nullable
    Refusal refusalOfParts(Key key, @Nullable Snapshot<T> object) {
        for (Part<T> part : parts) {
            Refusal refusal = part.refusal(key, object);
            if (refusal != null) {
                return refusal;
            }
        }
        return null;
    }
}
