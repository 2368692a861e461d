package dev.watchkeeper.controller.internal.source;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.Mapping;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns changes into keys on a controller's queue. Filters and mappers run here, on each source's own mailbox. */
public final class EventRouter<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(EventRouter.class);

    /** A burst of gaps makes one pass over all objects. */
    private static final Duration RESYNC_DELAY = Duration.ofSeconds(1);

    private final ControllerSpec<T> spec;
    private final CacheSet<T> caches;
    private final InformerHandle<T> primaries;
    private final WorkQueue<Key, Trigger> queue;
    private final Echoes echoes;
    private final Scheduler scheduler;
    private final DeliverySpec delivery;
    private final ThrottledLog failureLog;
    private final Troubles troubles;
    private final AtomicBoolean resyncDue = new AtomicBoolean();

    public EventRouter(
            ControllerSpec<T> spec,
            CacheSet<T> caches,
            WorkQueue<Key, Trigger> queue,
            Echoes echoes,
            Troubles troubles,
            Scheduler scheduler) {
        this.troubles = troubles;
        this.spec = spec;
        this.caches = caches;
        this.queue = queue;
        this.echoes = echoes;
        this.scheduler = scheduler;
        primaries = caches.primaries();
        delivery = DeliverySpec.COALESCED.named(spec.name);
        failureLog = ThrottledLog.perSubject(log, scheduler.clock());
    }

    /**
     * {@code observer} sees each change of the controller's own kind first, and returns true to let it pass any filter.
     */
    public void start(Predicate<Change.OfObject<T>> observer) {
        Handler<T> own = change -> {
            if (change instanceof Change.OfObject<T> about) {
                onPrimary(about, observer.test(about));
            }
        };
        caches.add(new CacheSet.Entry<>(
                primaries, null, primaries.listen(delivery.withResync(spec.resync), own, spec.seesEveryDelete)));
        if (primaries.isOptional()) {
            primaries.onAvailabilityChange(this::resyncSoon);
        }

        spec.home.sources.forEach(this::add);
        spec.home.reads.forEach(watch -> caches.add(new CacheSet.Entry<>(open(watch), null, null)));
    }

    private <S extends HasMetadata> InformerHandle<S> open(Watch<S> watch) {
        InformerHandle<S> cache = caches.open(watch);
        if (cache.isOptional()) {
            cache.onAvailabilityChange(this::resyncSoon);
        }
        return cache;
    }

    public synchronized <S extends HasMetadata> void add(Source<T, S> added) {
        var source = (SourceSpec<T, S>) added;
        if (caches.find(source).isPresent()) {
            throw new IllegalArgumentException(
                    "the controller " + spec.name + " already has this source of " + source.watch.kind());
        }
        Index<T> index = source.mapping.primaryIndex();
        if (index != null) {
            primaries.retain(index);
        }
        InformerHandle<S> cache = open(source.watch);
        caches.add(new CacheSet.Entry<>(cache, source, cache.listen(delivery, new SourceHandler<>(source), false)));
    }

    public synchronized <S extends HasMetadata> void remove(Source<T, S> removed) {
        caches.find(removed).ifPresent(entry -> {
            caches.remove(entry);
            Index<T> index = ((SourceSpec<T, S>) removed).mapping.primaryIndex();
            if (index != null) {
                primaries.release(index);
            }
        });
    }

    private void onPrimary(Change.OfObject<T> change, boolean forced) {
        Key key = change.object().key();

        if (change instanceof Change.Deleted) {
            forget(change.object(), spec.filter);
            queue.add(key, trigger(change), WorkQueue.Priority.URGENT, Duration.ZERO);
        } else if (forced
                || change instanceof Change.Resynced
                || movesDeletion(change)
                || passes(spec.filter, change)) {
            enqueue(key, change, Duration.ZERO);
        }
    }

    private static boolean movesDeletion(Change.OfObject<?> change) {
        return change instanceof Change.Updated<?> update
                && update.previous().deletionTime().isPresent()
                && OwnerCheck.State.of(Packed.of(update.previous()).metadata())
                        != OwnerCheck.State.of(Packed.of(update.object()).metadata());
    }

    private final class SourceHandler<S extends HasMetadata> implements Handler<S> {
        private final SourceSpec<T, S> source;

        /** The namespace of the last change, if that was part of a first state and concerned every object. */
        private @Nullable String startingIn;

        SourceHandler(SourceSpec<T, S> source) {
            this.source = source;
        }

        @Override
        public void handle(Change<S> change) {
            if (hidesStates(change)) {
                resyncSoon();
            }
            if (change instanceof Change.OfObject<S> about && passes(source.filter, about) && !repeatsStart(about)) {
                Set<Key> keys = new LinkedHashSet<>();
                if (change instanceof Change.Updated<S> update) {
                    addKeys(update.previous(), keys);
                }
                addKeys(about.object(), keys);
                warnIfUnseen(about.object(), keys);
                for (Key key : keys) {
                    // An object that is not cached yet will be reconciled when it is.
                    if (primaries.peek(key) != null) {
                        enqueue(key, about, source.delay);
                    }
                }
            }
            if (change instanceof Change.Deleted<S> gone) {
                forget(gone.object(), source.mapping, source.filter);
            }
        }

        /** Only one replica sees this object, so the keys of the others are never told. */
        private void warnIfUnseen(Snapshot<S> object, Set<Key> keys) {
            if (!primaries.holds("")
                    && !object.namespace().isEmpty()
                    && !((WatchSpec<S>) source.watch).has(WatchSpec.Flag.EVERYWHERE)
                    && (source.mapping instanceof Mapping.ToAll
                            || keys.stream().anyMatch(key -> !key.namespace().equals(object.namespace())))) {
                failureLog.warn(
                        object.kind().toString(),
                        spec.name + " maps " + object
                                + " to other namespaces, whose replicas do not see it; watch that kind with everywhere()",
                        null);
            }
        }

        /** No reconcile runs until a first state has been handled, so it need not enqueue every key for each object. */
        private boolean repeatsStart(Change.OfObject<S> change) {
            String before = startingIn;
            startingIn = source.mapping instanceof Mapping.ToAll
                            && change instanceof Change.Added<S> added
                            && added.initial()
                    ? added.object().namespace()
                    : null;
            return startingIn != null && startingIn.equals(before);
        }

        private void addKeys(Snapshot<S> object, Set<Key> keys) {
            keys.addAll(ask(
                    source.mapping,
                    "mapper",
                    object,
                    () -> List.copyOf(source.mapping.keys(object, primaries)),
                    List.of()));
        }
    }

    /**
     * A state that no handler saw may have concerned any object: a child that came and went, or a label that moved
     * twice.
     */
    private static boolean hidesStates(Change<?> change) {
        return change instanceof Change.Gap
                || (change instanceof Change.Added<?> added && added.coalesced())
                || (change instanceof Change.Updated<?> updated && updated.coalesced())
                || (change instanceof Change.Deleted<?> deleted && deleted.coalesced());
    }

    /** Has every object reconciled, as something may have happened unseen. */
    public void resyncSoon() {
        if (resyncDue.compareAndSet(false, true)) {
            var unused = scheduler.executeAfter(RESYNC_DELAY, () -> {
                resyncDue.set(false);
                if (!primaries.isClosed()) {
                    caches.allKeys()
                            .forEach(key ->
                                    queue.add(key, Triggers.RESYNC, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
                }
            });
        }
    }

    /** A filter that fails lets the change pass: a needless reconcile is harmless, and a missed one is not. */
    private <S extends HasMetadata> boolean passes(@Nullable Predicate<Change<S>> filter, Change.OfObject<S> change) {
        return filter == null || ask(filter, "filter", change.object(), () -> filter.test(change), true);
    }

    /**
     * Runs one of the user's functions. Its failure on an object stands until it succeeds there, or the object goes.
     */
    private <V> V ask(Object function, String role, Snapshot<?> object, Supplier<V> call, V otherwise) {
        try {
            V answer = call.get();
            forget(object, function);
            return answer;
        } catch (Throwable e) {
            troubles.failed(
                    Arrays.asList(function, object.key()),
                    Trouble.Sort.MAPPER,
                    "its " + role + " for " + object.kind().name() + " " + object.key(),
                    e);
            return otherwise;
        }
    }

    private void forget(Snapshot<?> object, @Nullable Object... functions) {
        for (Object function : functions) {
            troubles.clear(Arrays.asList(function, object.key()));
        }
    }

    public void enqueue(Key key, Change.OfObject<?> change, Duration delay) {
        if (change instanceof Change.Resynced) {
            queue.add(key, Triggers.RESYNC, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
        } else if (change instanceof Change.Added<?> added && added.initial()) {
            queue.add(key, Triggers.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
        } else {
            echoes.unlessEcho(key, change, () -> queue.add(key, trigger(change), WorkQueue.Priority.URGENT, delay));
        }
    }

    private static Trigger trigger(Change.OfObject<?> change) {
        return new Trigger(
                Trigger.Type.CHANGE,
                change.object().kind().name(),
                change.object().key().toString());
    }
}
