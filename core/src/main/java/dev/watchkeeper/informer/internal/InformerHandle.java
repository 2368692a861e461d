package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Indexes;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.cache.internal.Table;
import dev.watchkeeper.cache.internal.UserIndex;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Subscription;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.delivery.Backlog;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.informer.internal.delivery.Mailbox;
import dev.watchkeeper.informer.internal.reflector.NamespaceWatch;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One user's hold on a shared informer: its reads, and the subscriptions and indexes that end when it lets go. */
public final class InformerHandle<T extends HasMetadata> implements Cache<T> {
    private final InformerRegistry registry;
    private final InformerRegistry.Registration<T> registration;
    private final WatchSpec<T> spec;
    private final Queue<DedicatedSubscription<T>> dedicated = new ConcurrentLinkedQueue<>();
    private final Queue<Mailbox<T>> mailboxes = new ConcurrentLinkedQueue<>();
    private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();
    private volatile boolean closed;

    /** An entry for each time that this handle has acquired an index. */
    @GuardedBy("this")
    private final List<Index<T>> retained = new ArrayList<>();

    public InformerHandle(InformerRegistry registry, Watch<T> watch) {
        this.registry = registry;
        registration = registry.register(watch);
        spec = registration.spec;
    }

    public WatchSpec<T> spec() {
        return spec;
    }

    public Codec<T> codec() {
        return informer().codec();
    }

    public boolean isClosed() {
        return closed;
    }

    /** Makes sure that the cache fills. */
    public InformerHandle<T> filled() {
        informer();
        return this;
    }

    private SharedInformer<T> informer() {
        if (closed) {
            throw new IllegalStateException("the informer of " + spec + " is closed");
        }
        return registration.informer();
    }

    /** The informer, with our own writes all in place. */
    private SharedInformer<T> forReading() {
        SharedInformer<T> informer = informer();
        informer.overlay().flush();
        return informer;
    }

    public Subscription subscribe(DeliverySpec delivery, Handler<T> handler) {
        if (delivery.mode() == DeliverySpec.Mode.COALESCED) {
            return listen(delivery, handler, false);
        }
        DedicatedSubscription<T> subscription = registry.dedicate(registration, delivery, handler);
        dedicated.removeIf(DedicatedSubscription::isClosed);
        dedicated.add(subscription);
        return subscription;
    }

    /** With {@code everyDelete}, not even the delete of an object that the handler never saw is coalesced away. */
    public Mailbox<T> listen(DeliverySpec delivery, Handler<T> handler, boolean everyDelete) {
        Mailbox<T> mailbox = informer()
                .dispatcher()
                .subscribe(
                        delivery,
                        handler,
                        everyDelete ? Backlog.Merging.ALL_BUT_DELETES : Backlog.Merging.ALL,
                        Permit.ALWAYS);
        mailboxes.removeIf(Mailbox::isClosed);
        mailboxes.add(mailbox);
        return mailbox;
    }

    /** The listener runs on a watch's thread, and must not block. */
    public void onAvailabilityChange(Runnable listener) {
        List<Runnable> listeners = informer().availabilityListeners();
        listeners.add(listener);
        releases.add(() -> listeners.remove(listener));
    }

    /** Keeps an index until it is released as often, or this handle is closed. */
    public synchronized UserIndex<T> retain(Index<T> function) {
        UserIndex<T> index = informer().indexes().acquire(function);
        retained.add(function);
        return index;
    }

    public synchronized void release(Index<T> function) {
        if (retained.remove(function)) {
            registration.informer().indexes().release(function);
        }
    }

    /** An index to read, which this handle retains if it has not yet. */
    public UserIndex<T> index(Index<T> function) {
        Indexes<T> shared = forReading().indexes();
        synchronized (this) {
            UserIndex<T> index = retained.contains(function) ? shared.find(function) : null;
            return index != null ? index : retain(function);
        }
    }

    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return informer().dispatcher().awaitSync(timeout);
    }

    public Optional<Trouble> trouble() {
        return statuses().flatMap(status -> status.trouble().stream()).findFirst();
    }

    public Stream<InformerStatus> statuses() {
        Stream<InformerStatus> shared = registration.needsSharedCache()
                ? Stream.of(informer().status(spec.kind().toString(), false))
                : Stream.empty();
        return Stream.concat(shared, dedicated.stream().flatMap(subscription -> subscription.status("").stream()));
    }

    /** For the empty name, the worst of the namespaces that this replica is to cache. */
    public Coverage coverage(String namespace) {
        return informer().coverage(namespace);
    }

    /** Whether it can answer for a namespace on this replica. The empty name stands for all. */
    public boolean holds(String namespace) {
        return informer().holds(namespace);
    }

    /**
     * A divided cache has no answer about another replica's namespace, and so none about all. It is asked after a read
     * as well as before, since a shard may come or go meanwhile.
     */
    private void requireHeld(String namespace) {
        if (!holds(namespace)) {
            throw new IllegalStateException("the cache of " + spec + " is divided, and this replica does not hold "
                    + (namespace.isEmpty() ? "every namespace" : "the namespace " + namespace)
                    + "; watch it with everywhere()");
        }
    }

    /** Returns once the cache reflects a consistent read made after {@code since}, a {@link Clock#nanos()}. */
    public void catchUp(String namespace, long since) throws InterruptedException {
        if (namespace.isEmpty() && !coverage("").isUnavailable()) {
            requireHeld(namespace);
        }
        for (NamespaceWatch<T> watch : watchesFor(namespace)) {
            if (!watch.coverage("").isUnavailable()) {
                watch.catchUp(since, registry.options().stallTimeout());
            }
        }
    }

    private Collection<NamespaceWatch<T>> watchesFor(String namespace) {
        return requireNonNullElse(informer().watchesFor(namespace), List.of());
    }

    /** Asks the server for the UID of the object at a key, if there is one, whatever the selectors. */
    public Set<String> uidsLive(Key key) {
        return registry.options().servers().create(spec, key.namespace()).uidsAt(key);
    }

    /** The same for all objects of a namespace. */
    public Set<String> uidsLive(String namespace) {
        return registry.options().servers().create(spec, namespace).allUids();
    }

    @Override
    public Optional<Snapshot<T>> get(Key key) {
        NamespaceWatch<T> home = forReading().home(key);
        if (home == null && coverage(key.namespace()) == Coverage.LOADING) {
            throw notSynced();
        }
        // No namespaced object lacks a namespace, so a divided cache knows that answer too.
        if (home == null || !isReadable(home) || (key.namespace().isEmpty() && !holds(""))) {
            return Optional.empty();
        }
        requireHeld(key.namespace());
        Snapshot<T> found = home.store().get(key);
        requireHeld(key.namespace());
        return Optional.ofNullable(found);
    }

    @Override
    public List<Snapshot<T>> list(String namespace, Selector selector) {
        NamespaceChoice.requireNameOrAll(namespace);
        return coverage(namespace) != Coverage.NOT_WATCHED
                ? query(namespace, table -> table.select(namespace, selector))
                : new ArrayList<>();
    }

    @Override
    public List<Snapshot<T>> list(Index<T> function, String value) {
        UserIndex<T> index = informer().indexes().find(function);
        if (index == null) {
            throw new IllegalArgumentException("that index has not been added to the informer of " + spec);
        }
        List<NamespaceWatch<T>> readable = readable("");
        requireHeld("");
        List<Snapshot<T>> found = index.list(value);
        if (readable.size() < informer().watches().size()) {
            found.removeIf(object -> !readable.contains(informer().home(object.key())));
        }
        return found;
    }

    @Override
    public List<Snapshot<T>> ownedBy(String uid) {
        return ownedBy("", uid);
    }

    /** Looks only where objects of that namespace can be, so that trouble in another is no obstacle. */
    public List<Snapshot<T>> ownedBy(String namespace, String uid) {
        return query(namespace, table -> table.ownedBy(uid));
    }

    /**
     * The key that an object of this kind would have; for a cluster-scoped kind, once that is known, without the
     * namespace.
     */
    public Key keyOf(String namespace, String name) {
        return new Key(informer().isClusterScoped() ? "" : namespace, name);
    }

    /** Like {@link #get}, but null while that part of the cache is not synced. */
    public @Nullable Packed<T> peek(Key key) {
        return forReading().peek(key);
    }

    /** What has arrived so far, for callers that also listen for the rest. */
    public List<Snapshot<T>> peekAll() {
        return forReading().watches().stream()
                .filter(NamespaceWatch::isSynced)
                .flatMap(watch -> watch.store().query(table -> table.select("", Selector.everything())).stream())
                .toList();
    }

    private List<Snapshot<T>> query(String namespace, Function<Table<T>, List<Snapshot<T>>> query) {
        List<Snapshot<T>> found = new ArrayList<>();
        for (NamespaceWatch<T> watch : readable(namespace)) {
            requireHeld(namespace);
            found.addAll(watch.store().query(query));
            requireHeld(namespace);
        }
        return found;
    }

    private List<NamespaceWatch<T>> readable(String namespace) {
        Collection<NamespaceWatch<T>> watches = forReading().watchesFor(namespace);
        if (watches == null) {
            throw notSynced();
        }
        List<NamespaceWatch<T>> readable = new ArrayList<>(watches.size());
        for (NamespaceWatch<T> watch : watches) {
            // One forbidden namespace among several hurts only itself.
            if (!(watches.size() > 1 && !watch.isSynced() && watch.coverage("").isUnavailable()) && isReadable(watch)) {
                readable.add(watch);
            }
        }
        return readable;
    }

    /** What an optional cache holds of a kind that it can no longer watch is out of date, and is not shown. */
    private boolean isReadable(NamespaceWatch<T> watch) {
        if (!watch.isSynced() && !isOptional()) {
            throw notSynced();
        }
        return watch.isSynced() && !(isOptional() && watch.coverage("").isUnavailable());
    }

    public boolean isOptional() {
        return spec.has(WatchSpec.Flag.OPTIONAL);
    }

    private IllegalStateException notSynced() {
        return new IllegalStateException("the cache of " + spec + " cannot be read before it is synced: "
                + trouble().map(Trouble::cause).orElse("call awaitSync first"));
    }

    /** Completes when the informer has stopped, if this was its last user. */
    public CompletableFuture<?> close() {
        closed = true;
        dedicated.forEach(DedicatedSubscription::close);
        mailboxes.forEach(Mailbox::close);
        for (Runnable release = releases.poll(); release != null; release = releases.poll()) {
            release.run();
        }
        synchronized (this) {
            List.copyOf(retained).forEach(this::release);
        }
        return registry.unregister(registration);
    }
}
