package dev.watchkeeper.parts.internal.reference;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.site.SiteContext;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The objects that a controller's objects refer to by name. Each is followed for as long as anyone refers to it:
 * through a cache that the controller has anyway, by a watch of that name alone, or failing both by polling.
 * Thread-safe.
 */
public final class References<T extends HasMetadata> implements Part<T>, Scheduler.Step {
    /** For all the controllers of one cluster. Each watch holds a connection and a thread. */
    public static final int MOST_WATCHES = 1000;

    private static final Duration POLL_PERIOD = Duration.ofSeconds(10);
    private static final Duration BETWEEN_POLLS = Duration.ofMillis(50);
    private static final String ABSENT = "";

    private record Name(Kind<?> kind, Key key) {}

    private static final class Referent {
        /** The resourceVersion that each referrer has seen. */
        final Map<Key, String> seenBy = new HashMap<>(2);

        /** Null past the limit of watches. */
        volatile @Nullable InformerHandle<?> cache;

        boolean ownsCache;
    }

    private final CacheSet<?> caches;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Troubles troubles;
    private final DeliverySpec delivery;

    @GuardedBy("this")
    private final Map<Name, Referent> referents = new HashMap<>();

    @GuardedBy("this")
    private final Map<Key, Set<Name>> byReferrer = new HashMap<>();

    @GuardedBy("this")
    private final Set<InformerHandle<?>> listenedTo = new HashSet<>();

    @GuardedBy("this")
    private Scheduler.@Nullable Task poller;

    @GuardedBy("this")
    private boolean closed;

    private final Deque<Name> toPoll = new ArrayDeque<>();

    public References(Site<T> site, WorkQueue<Key, Trigger> queue, Periodic periodic) {
        caches = site.caches;
        services = site.services;
        this.queue = queue;
        troubles = site.troubles;
        delivery = DeliverySpec.COALESCED.named(site.spec.name + "/references");
    }

    /** What one reconcile refers to. */
    public final class Use {
        private final Key referrer;
        private final Set<Name> names = ConcurrentHashMap.newKeySet(0);

        private Use(Key referrer) {
            this.referrer = referrer;
        }

        /** Notes the state that the reconcile has read; null if there was no such object. */
        public void saw(Kind<?> kind, Key key, @Nullable String resourceVersion) {
            var name = new Name(kind, key);
            if (names.add(name)) {
                follow(referrer, name, requireNonNullElse(resourceVersion, ABSENT));
            }
        }

        /** After a reconcile that has come to its end, and so has read all that it needs. */
        public void dropOthers() {
            retain(referrer, names);
        }
    }

    private Use useBy(SiteContext<T> context) {
        return context.attachments.get(Use.class, () -> new Use(context.owner.key()));
    }

    public void follow(SiteContext<T> context, Kind<?> kind, Key key, @Nullable String version) {
        if (!services.isDryRun()) {
            useBy(context).saw(kind, key, version);
        }
    }

    public void followNoOthers(SiteContext<T> context) {
        useBy(context).dropOthers();
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        Outcome outcome = next.run(turn);
        followNoOthers(turn);
        return outcome;
    }

    public <S extends HasMetadata> Optional<S> read(Turn<T> turn, Kind<S> kind, Key given) {
        Key key = turn.client().target(kind, given).key();
        Observed known = cached(kind, key);
        Observed found = known != null ? known : turn.clients().read(kind, key);
        if (found == null) {
            throw new ApiException(
                    403,
                    "Forbidden",
                    "the controller " + turn.site.spec.name + " may not get " + kind.name() + " " + key
                            + "; grant it get and watch on that name, or declare needs(...)",
                    Duration.ZERO);
        }
        if (!turn.attempt.isReadOnly()) {
            follow(turn, kind, key, found.exists() ? found.metadata().resourceVersion() : null);
        }
        return found.exists()
                ? Optional.of(Codec.decode(services.classes(), kind, key, found.json()))
                : Optional.empty();
    }

    /** Null if the server has to be asked. */
    public @Nullable Observed cached(Kind<?> kind, Key key) {
        InformerHandle<?> cache = cacheOf(new Name(kind, key));
        if (cache == null) {
            return null;
        }
        Packed<?> object = cache.peek(key);
        return object == null ? Observed.absent(false) : Observed.cached(object);
    }

    private synchronized @Nullable InformerHandle<?> cacheOf(Name name) {
        Referent referent = referents.get(name);
        InformerHandle<?> cache = referent == null ? null : referent.cache;
        return cache != null
                        && !cache.isClosed()
                        && cache.coverage(name.key().namespace()).isFollowed()
                ? cache
                : null;
    }

    private synchronized void follow(Key referrer, Name name, String version) {
        if (closed) {
            return;
        }
        Referent referent = referents.computeIfAbsent(name, unused -> new Referent());
        referent.seenBy.put(referrer, version);
        byReferrer.computeIfAbsent(referrer, unused -> new HashSet<>(2)).add(name);
        if (referent.cache == null) {
            watch(name, referent);
        }
        if (poller == null) {
            poller = services.scheduler().loop(delivery.name(), this);
        }
        // A change between the read and now has been delivered to nobody.
        compareWithCache(name);
    }

    @GuardedBy("this")
    private void watch(Name name, Referent referent) {
        InformerHandle<?> covering =
                caches.holdingAll(name.kind(), name.key().namespace()).orElse(null);
        if (covering != null) {
            referent.cache = covering;
            if (listenedTo.add(covering)) {
                listen(covering, () -> {});
            }
        } else if (services.references().size() < MOST_WATCHES) {
            // A list that is streamed needs no right but to watch.
            Watch<?> one = Watch.of(name.kind())
                    .in(
                            name.key().namespace().isEmpty()
                                    ? Namespaces.all()
                                    : Namespaces.of(name.key().namespace()))
                    .withFields("metadata.name=" + name.key().name().replaceAll("[\\\\,=]", "\\\\$0"))
                    .withStreamingLists()
                    .optional();
            var own = new InformerHandle<>(services.references(), one);
            referent.cache = own;
            referent.ownsCache = true;
            listen(own, () -> compareWithCache(name));
        }
    }

    private <S extends HasMetadata> void listen(InformerHandle<S> cache, Runnable onSynced) {
        Handler<S> handler = change -> {
            if (change instanceof Change.OfObject<S> about) {
                compareWithCache(new Name(cache.spec().kind(), about.object().key()));
            } else {
                onSynced.run();
            }
        };
        cache.listen(delivery, handler, false);
    }

    private synchronized void compareWithCache(Name name) {
        Observed now = cached(name.kind(), name.key());
        if (now != null) {
            compare(name, now.exists() ? now.metadata().resourceVersion() : ABSENT);
        }
    }

    private synchronized void compare(Name name, String version) {
        Referent referent = referents.get(name);
        if (referent != null) {
            var trigger = new Trigger(
                    Trigger.Type.CHANGE, name.kind().name(), name.key().toString());
            referent.seenBy.replaceAll((referrer, seen) -> {
                if (!seen.equals(version)) {
                    queue.add(referrer, trigger, WorkQueue.Priority.URGENT, Duration.ZERO);
                }
                return version;
            });
            troubles.clear(name);
        }
    }

    /** Polls, one at a time, those that no watch follows. */
    @Override
    public Duration run() {
        Name name = toPoll.poll();
        if (name == null) {
            synchronized (this) {
                toPoll.addAll(referents.keySet());
            }
            return POLL_PERIOD;
        }
        if (!needsPoll(name)) {
            return Duration.ZERO;
        }
        try {
            Kind<?> untyped = Kind.of(name.kind().apiVersion(), name.kind().name());
            compare(
                    name,
                    services.clients()
                            .plain()
                            .fetch(untyped, name.key())
                            .map(object -> object.getMetadata().getResourceVersion())
                            .orElse(ABSENT));
        } catch (RuntimeException e) {
            failed(name, e);
        }
        return BETWEEN_POLLS;
    }

    private synchronized boolean needsPoll(Name name) {
        return referents.containsKey(name) && cacheOf(name) == null;
    }

    private synchronized void failed(Name name, RuntimeException cause) {
        if (referents.containsKey(name)) {
            troubles.failed(
                    name, Trouble.Sort.POLL, "the reference to " + name.kind().name() + " " + name.key(), cause);
        }
    }

    public synchronized void forgetAll(Predicate<Key> referrers) {
        byReferrer.keySet().stream().filter(referrers).toList().forEach(this::forget);
    }

    @Override
    public void forget(Key referrer) {
        retain(referrer, Set.of());
    }

    private synchronized void retain(Key referrer, Set<Name> wanted) {
        Set<Name> held = byReferrer.get(referrer);
        for (Name name : held == null ? List.<Name>of() : List.copyOf(held)) {
            if (!wanted.contains(name)) {
                requireNonNull(held).remove(name);
                Referent referent = requireNonNull(referents.get(name));
                referent.seenBy.remove(referrer);
                if (referent.seenBy.isEmpty()) {
                    referents.remove(name);
                    troubles.clear(name);
                    if (referent.ownsCache) {
                        var unused = requireNonNull(referent.cache).close();
                    }
                }
            }
        }
        byReferrer.remove(referrer, Set.of());
    }

    /** As {@code KIND NAMESPACE/NAME}. */
    public synchronized List<String> of(Key referrer) {
        return byReferrer.getOrDefault(referrer, Set.of()).stream()
                .map(name -> name.kind().name() + " " + name.key())
                .sorted()
                .toList();
    }

    public synchronized int watched() {
        return (int) referents.keySet().stream()
                .filter(name -> cacheOf(name) != null)
                .count();
    }

    public synchronized int polled() {
        return referents.size() - watched();
    }

    @Override
    public synchronized CompletableFuture<?> close() {
        closed = true;
        forgetAll(key -> true);
        if (poller != null) {
            poller.cancel();
        }
        return CompletableFuture.completedFuture(true);
    }
}
