package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.HttpTransport;
import dev.watchkeeper.transport.internal.RequestObserver;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All the informers of one manager. It shares feeds between their users, and ends each with its last user. */
public final class Informers implements AutoCloseable {
    /**
     * What a manager decides for all its informers.
     *
     * @param elected whether leadership decides who may write to the store
     * @param onRefusal hears that stored state cannot be used
     */
    public record Options(
            Namespaces namespaces, @Nullable StateStore store, boolean elected, Consumer<StateException> onRefusal) {}

    private record Shared<T extends HasMetadata>(String name, Feed<T> feed, Set<Handle<T>> users) {}

    private final RestClient server;
    private final Threads threads;
    private final Options options;
    private final Map<WatchSpec<?>, Shared<?>> shared = new ConcurrentHashMap<>();
    private final Set<Handle<?>> handles = ConcurrentHashMap.newKeySet();
    private final Set<OwnWatch<?>> ownWatches = new CopyOnWriteArraySet<>();
    private final Map<Selector, NamespaceChoice.Mutable> labelled = new HashMap<>();
    private final Set<Kind<?>> withoutStreaming = ConcurrentHashMap.newKeySet();
    private volatile boolean started;
    private volatile boolean leading;
    private boolean closed;

    private final Cluster cluster;

    public Cluster cluster() {
        return cluster;
    }

    public Informers(RestClient server, Cluster cluster, Threads threads, Options options) {
        this.cluster = cluster;
        this.server = server;
        this.threads = threads;
        this.options = options;
        this.leading = !options.elected();
    }

    public static <T extends HasMetadata> Informer<T> alone(
            Cluster cluster, Watch<T> watch, @Nullable StateStore store) {
        var scheduler = new ThreadScheduler();
        var server =
                RestClient.over(new HttpTransport(cluster, scheduler), cluster, RequestObserver.NONE, Clock.SYSTEM);
        var threads = new Threads();
        var informers =
                new Informers(server, cluster, threads, new Options(Namespaces.all(), store, false, refusal -> {}));
        informers.start();
        return informers.handle(watch, () -> {
            informers.close();
            server.close();
            threads.close();
            scheduler.close();
        });
    }

    public <T extends HasMetadata> Handle<T> handle(Watch<T> watch) {
        return handle(watch, () -> {});
    }

    private <T extends HasMetadata> Handle<T> handle(Watch<T> watch, Runnable onClose) {
        var handle = new Handle<>(this, complete(watch), onClose);
        handles.add(handle);
        return handle;
    }

    /** The watch with the manager's namespaces filled in. */
    public <T extends HasMetadata> WatchSpec<T> complete(Watch<T> watch) {
        var spec = (WatchSpec<T>) watch;
        return spec.namespaces() == null ? spec.in(options.namespaces()) : spec;
    }

    public List<WatchSpec<?>> watches() {
        return handles.stream().<WatchSpec<?>>map(Handle::spec).toList();
    }

    public void start() {
        handles.stream().filter(handle -> !handle.hasOwnWatches()).toList().forEach(Handle::filled);
        synchronized (this) {
            started = true;
            List.copyOf(shared.values()).forEach(each -> each.feed().start());
        }
        ownWatches.forEach(this::startIfDue);
    }

    /** Starts or stops the durable subscribers. */
    public void lead(boolean leads) {
        leading = leads;
        ownWatches.stream().filter(OwnWatch::isDurable).forEach(leads ? this::startIfDue : OwnWatch::stop);
    }

    private void startIfDue(OwnWatch<?> own) {
        if (started && (leading || !own.isDurable())) {
            own.start();
        }
    }

    synchronized <T extends HasMetadata> Feed<T> join(Handle<T> user) {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
        Shared<T> entry = sharedFor(user.spec());
        if (entry == null) {
            entry = new Shared<>(
                    uniqueName(user.spec().toString()),
                    new Feed<>(this, user.spec(), DeliverySpec.COALESCED),
                    ConcurrentHashMap.newKeySet());
            shared.put(user.spec().contents(), entry);
            if (started) {
                entry.feed().start();
            }
        }
        entry.users().add(user);
        return entry.feed();
    }

    private String uniqueName(String wanted) {
        Set<String> taken = shared.values().stream().map(Shared::name).collect(Collectors.toSet());
        String name = wanted;
        for (int number = 2; taken.contains(name); number++) {
            name = wanted + " #" + number;
        }
        return name;
    }

    <T extends HasMetadata> void leave(Handle<T> user) {
        Feed<T> unused = null;
        synchronized (this) {
            handles.remove(user);
            Shared<T> entry = sharedFor(user.spec());
            if (entry == null || !entry.users().remove(user)) {
                return;
            }
            if (entry.users().isEmpty()) {
                shared.remove(user.spec().contents());
                unused = entry.feed();
            } else {
                reindex(entry.feed());
            }
        }
        // Its last commit may wait for the store, and other informers must not.
        if (unused != null) {
            unused.stop();
        }
    }

    synchronized <T extends HasMetadata> void reindex(Feed<T> feed) {
        Shared<T> entry = sharedFor(feed.spec());
        if (entry != null) {
            feed.setIndexes(entry.users().stream()
                    .flatMap(user -> user.indexes().stream())
                    .collect(Collectors.toSet()));
        }
    }

    @SuppressWarnings("unchecked") // The key holds the class.
    private <T extends HasMetadata> @Nullable Shared<T> sharedFor(WatchSpec<T> spec) {
        return (Shared<T>) shared.get(spec.contents());
    }

    <T extends HasMetadata> OwnWatch<T> ownWatch(WatchSpec<T> spec, DeliverySpec delivery, Handler<T> handler) {
        var own = new OwnWatch<>(this, spec, delivery, handler);
        synchronized (this) {
            if (closed) {
                throw new IllegalStateException("the informer is closed");
            }
            if (own.isDurable()) {
                String subscriber = "the durable subscriber '" + own.name() + "'";
                if (options.store() == null) {
                    throw new IllegalStateException(subscriber + " needs a store: give the manager or informer one");
                }
                if (!(spec.namespaces() instanceof NamespaceChoice.Fixed)) {
                    throw new IllegalArgumentException(
                            subscriber
                                    + " needs all namespaces or a fixed set, as it could not report on one that went while it was stopped");
                }
                if (ownWatches.stream()
                        .anyMatch(other -> other.isDurable() && other.name().equals(own.name()))) {
                    throw new IllegalArgumentException(subscriber + " exists already");
                }
            }
            ownWatches.add(own);
        }
        startIfDue(own);
        return own;
    }

    void forget(OwnWatch<?> own) {
        ownWatches.remove(own);
    }

    synchronized NamespaceChoice.Mutable resolve(@Nullable NamespaceChoice choice) {
        if (choice instanceof NamespaceChoice.Fixed fixed) {
            return NamespaceChoice.Mutable.copyOf(fixed);
        }
        if (choice instanceof NamespaceChoice.Labelled by) {
            return labelled.computeIfAbsent(by.selector(), this::follow);
        }
        return (NamespaceChoice.Mutable) requireNonNull(choice);
    }

    private NamespaceChoice.Mutable follow(Selector selector) {
        var names = new NamespaceChoice.Mutable(false);
        handle(Watch.of(Namespace.class)
                        .in(Namespaces.all())
                        .withLabels(selector)
                        .metadataOnly())
                .subscribe(Delivery.coalesced().named("namespaces"), change -> {
                    if (change instanceof Change.Added<Namespace> added) {
                        names.add(added.object().name());
                    } else if (change instanceof Change.Deleted<Namespace> deleted) {
                        names.remove(deleted.object().name());
                    } else if (change instanceof Change.Synced) {
                        names.markKnown();
                    }
                });
        return names;
    }

    /**
     * A durable subscriber's checkpoint, or one that gives a shared cache a warm start. The latter is of no use to
     * standbys, whose caches are warm, and cannot be trusted after a transform, whose code may have changed.
     */
    <T extends HasMetadata> @Nullable Checkpointer<T> checkpointer(
            WatchSpec<T> spec, Codec<T> codec, DeliverySpec delivery) {
        if (delivery.mode() == DeliverySpec.Mode.DURABLE) {
            return ledger(spec, codec, "subscriber/" + delivery.name());
        }
        StateStore store = options.store();
        boolean worthKeeping = delivery.mode() == DeliverySpec.Mode.COALESCED
                && !options.elected()
                && spec.transform() == null
                && spec.namespaces() instanceof NamespaceChoice.Fixed;
        return store == null || !worthKeeping
                ? null
                : new Checkpointer<>(
                        this,
                        store,
                        "cache/" + spec + " as " + spec.kind().type().getName(),
                        spec,
                        codec,
                        true);
    }

    <T extends HasMetadata> @Nullable Checkpointer<T> ledger(WatchSpec<T> spec, Codec<T> codec, String name) {
        StateStore store = options.store();
        return store == null ? null : new Checkpointer<>(this, store, name, spec, codec, false);
    }

    <T extends HasMetadata> Remote<T> remote(WatchSpec<T> spec, String namespace) {
        return new Remote<>(server, spec, namespace, withoutStreaming);
    }

    public void refused(StateException refusal) {
        options.onRefusal().accept(refusal);
    }

    public boolean hasStore() {
        return options.store() != null;
    }

    boolean isElected() {
        return options.elected();
    }

    RestClient server() {
        return server;
    }

    Threads threads() {
        return threads;
    }

    Duration stallTimeout() {
        return cluster.stallTimeout();
    }

    /** Lays the server's answer to one of our writes over every cache of that kind. */
    public void written(Kind<?> kind, byte[] json) {
        feedsOf(kind).forEach(feed -> feed.written(json));
    }

    /** Whether the kind is watched, and yet no watch takes in this object's namespace and labels. */
    public boolean overlook(Kind<?> kind, Metadata object) {
        List<Feed<?>> feeds = feedsOf(kind);
        return !feeds.isEmpty()
                && feeds.stream()
                        .noneMatch(feed -> feed.covers(object.key().namespace())
                                && feed.spec().labels().matches(object.labels()));
    }

    public void deleted(Kind<?> kind, Key key, String uid, String existedAt) {
        feedsOf(kind).stream()
                .map(feed -> feed.home(key))
                .filter(Objects::nonNull)
                .forEach(partition -> partition.store.deleted(key, uid, existedAt));
    }

    /**
     * The newest state of an object in any cache; with {@code whole}, only one that is neither transformed nor cut
     * down.
     */
    public Optional<Packed<?>> cached(Kind<?> kind, Key key, boolean whole) {
        Packed<?> newest = null;
        for (Feed<?> feed : feedsOf(kind)) {
            Partition<?> home = feed.home(key);
            Packed<?> object = home == null || !home.isSynced() ? null : home.store.get(key);
            if (object != null
                    && !(whole && object.isPartial())
                    && (newest == null
                            || ResourceVersions.before(newest.resourceVersion(), object.resourceVersion()))) {
                newest = object;
            }
        }
        return Optional.ofNullable(newest);
    }

    private List<Feed<?>> feedsOf(Kind<?> kind) {
        List<Feed<?>> feeds = new ArrayList<>(2);
        for (Shared<?> each : shared.values()) {
            Kind<?> watched = each.feed().spec().kind();
            if (watched.name().equals(kind.name()) && watched.apiVersion().equals(kind.apiVersion())) {
                feeds.add(each.feed());
            }
        }
        return feeds;
    }

    public List<FeedStatus> statuses() {
        return Stream.concat(
                        shared.values().stream()
                                .map(each -> each.feed()
                                        .status(
                                                each.name(),
                                                each.users().stream()
                                                        .allMatch(user ->
                                                                user.spec().has(WatchSpec.Flag.OPTIONAL)))),
                        ownWatches.stream().flatMap(own -> own.status().stream()))
                .sorted(Comparator.comparing(FeedStatus::name))
                .toList();
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        ownWatches.forEach(OwnWatch::close);
        shared.values().forEach(each -> each.feed().stop());
        shared.clear();
    }
}
