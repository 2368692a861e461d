package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Table;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Subscription;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One user's hold on a shared feed, and the one implementation of {@link Informer}. */
public final class Handle<T extends HasMetadata> implements Informer<T> {
    private final Informers informers;
    private final WatchSpec<T> spec;
    private final Runnable onClose;
    private final Set<Index<T>> indexes = new CopyOnWriteArraySet<>();
    private final Queue<OwnWatch<T>> ownWatches = new ConcurrentLinkedQueue<>();
    private final Queue<Mailbox<T>> mailboxes = new ConcurrentLinkedQueue<>();
    private volatile @Nullable Feed<T> feed;
    private volatile boolean closed;

    Handle(Informers informers, WatchSpec<T> spec, Runnable onClose) {
        this.informers = informers;
        this.spec = spec;
        this.onClose = onClose;
    }

    public WatchSpec<T> spec() {
        return spec;
    }

    Set<Index<T>> indexes() {
        return indexes;
    }

    boolean hasOwnWatches() {
        return !ownWatches.isEmpty();
    }

    public boolean isClosed() {
        return closed;
    }

    /** Makes sure that the cache fills. */
    public Handle<T> filled() {
        feed();
        return this;
    }

    private Feed<T> feed() {
        if (closed) {
            throw new IllegalStateException("the informer of " + spec + " is closed");
        }
        Feed<T> known = feed;
        if (known == null) {
            known = informers.join(this);
            feed = known;
        }
        return known;
    }

    @Override
    public Subscription subscribe(Delivery chosen, Handler<T> handler) {
        var delivery = (DeliverySpec) chosen;
        if (delivery.mode() == DeliverySpec.Mode.COALESCED) {
            return listen(delivery, handler, false);
        }
        OwnWatch<T> own = informers.ownWatch(spec, delivery, handler);
        ownWatches.removeIf(OwnWatch::isClosed);
        ownWatches.add(own);
        return own;
    }

    /** With {@code everyDelete}, not even the delete of an object that the handler never saw is coalesced away. */
    public Mailbox<T> listen(DeliverySpec delivery, Handler<T> handler, boolean everyDelete) {
        Mailbox<T> mailbox = feed().subscribe(
                        delivery, handler, everyDelete ? Backlog.Merging.ALL_BUT_DELETES : Backlog.Merging.ALL);
        mailboxes.removeIf(Mailbox::isClosed);
        mailboxes.add(mailbox);
        return mailbox;
    }

    @Override
    public void addIndex(Index<T> index) {
        indexes.add(index);
        informers.reindex(feed());
    }

    public void removeIndex(Index<T> index) {
        indexes.remove(index);
        if (!closed) {
            informers.reindex(feed());
        }
    }

    @Override
    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return feed().awaitSync(timeout);
    }

    @Override
    public Optional<String> problem() {
        Stream<FeedStatus> shared =
                feed == null && hasOwnWatches() ? Stream.empty() : Stream.of(feed().status("", false));
        return Stream.concat(shared, ownWatches.stream().flatMap(own -> own.status().stream()))
                .map(FeedStatus::problem)
                .filter(Objects::nonNull)
                .findFirst();
    }

    /** Whether objects of this namespace are watched at all. */
    public boolean covers(String namespace) {
        return feed().covers(namespace);
    }

    /** Whether a reconcile in this namespace can rely on the cache. */
    public boolean isReadyFor(String namespace) {
        Collection<Partition<T>> partitions = feed().partitionsFor(namespace);
        if (partitions == null) {
            return false;
        }
        for (Partition<T> partition : partitions) {
            if (partition.vitals.isWaiting() ? !isOptional() : !partition.isSynced()) {
                return false;
            }
        }
        return true;
    }

    /** Returns once the cache reflects a consistent read made after {@code since}, a {@link System#nanoTime()}. */
    public void catchUp(String namespace, long since) throws InterruptedException {
        for (Partition<T> partition : requireNonNullElse(feed().partitionsFor(namespace), List.<Partition<T>>of())) {
            if (!partition.vitals.isWaiting()) {
                partition.catchUp(since);
            }
        }
    }

    /** Asks the server whether this very object exists, whatever the selectors. */
    public boolean existsLive(Key key, String uid) {
        return informers.remote(spec, key.namespace()).uidsAt(key).contains(uid);
    }

    /** A checkpoint for this informer's objects, under a name of the caller's; null if there is no store. */
    public @Nullable Checkpointer<T> checkpointer(String name) {
        return informers.ledger(spec, feed().codec(), name);
    }

    @Override
    public Optional<Snapshot<T>> get(Key key) {
        Partition<T> home = feed().home(key);
        if (home == null && covers(key.namespace())) {
            throw notSynced();
        }
        return home != null && isReadable(home) ? Optional.ofNullable(home.store.get(key)) : Optional.empty();
    }

    @Override
    public List<Snapshot<T>> list(String namespace, Selector selector) {
        NamespaceChoice.requireNameOrAll(namespace);
        return covers(namespace) || namespace.isEmpty()
                ? query(namespace, table -> table.select(namespace, selector))
                : new ArrayList<>();
    }

    @Override
    public List<Snapshot<T>> list(Index<T> index, String value) {
        return list("", index, value);
    }

    @Override
    public List<Snapshot<T>> ownedBy(String uid) {
        return ownedBy("", uid);
    }

    /** Looks only where objects of that namespace can be, so that trouble in another is no obstacle. */
    public List<Snapshot<T>> ownedBy(String namespace, String uid) {
        return query(namespace, table -> table.ownedBy(uid));
    }

    public List<Snapshot<T>> list(String namespace, Index<T> index, String value) {
        if (!feed().hasIndex(index)) {
            throw new IllegalArgumentException("that index has not been added to the informer of " + spec);
        }
        return query(namespace, table -> table.filed(index, value));
    }

    /**
     * The key that an object of this kind would have; for a cluster-scoped kind, once that is known, without the
     * namespace.
     */
    public Key keyOf(String namespace, String name) {
        return new Key(feed().isClusterScoped() ? "" : namespace, name);
    }

    /** Like {@link #get}, but null while that part of the cache is not synced. */
    public @Nullable Snapshot<T> peek(Key key) {
        Partition<T> home = feed().home(key);
        return home != null && home.isSynced() ? home.store.get(key) : null;
    }

    /** What has arrived so far, for callers that also listen for the rest. */
    public List<Snapshot<T>> peekAll(Function<Table<T>, List<Snapshot<T>>> query) {
        return feed().partitions().stream()
                .filter(Partition::isSynced)
                .flatMap(partition -> partition.store.query(query).stream())
                .toList();
    }

    /** The same for every object in a namespace, or in all if that is empty. */
    public List<Snapshot<T>> peekAll(String namespace) {
        return peekAll(table -> table.select(namespace, Selector.everything()));
    }

    private List<Snapshot<T>> query(String namespace, Function<Table<T>, List<Snapshot<T>>> query) {
        Collection<Partition<T>> partitions = feed().partitionsFor(namespace);
        if (partitions == null) {
            throw notSynced();
        }
        List<Snapshot<T>> found = new ArrayList<>();
        for (Partition<T> partition : partitions) {
            // One forbidden namespace among several hurts only itself.
            if (!(partitions.size() > 1 && !partition.isSynced() && partition.vitals.isWaiting())
                    && isReadable(partition)) {
                found.addAll(partition.store.query(query));
            }
        }
        return found;
    }

    private boolean isReadable(Partition<T> partition) {
        if (!partition.isSynced() && !isOptional()) {
            throw notSynced();
        }
        return partition.isSynced();
    }

    private boolean isOptional() {
        return spec.has(WatchSpec.Flag.OPTIONAL);
    }

    private IllegalStateException notSynced() {
        return new IllegalStateException("the cache of " + spec + " cannot be read before it is synced: "
                + problem().orElse("call awaitSync first"));
    }

    @Override
    public void close() {
        closed = true;
        ownWatches.forEach(OwnWatch::close);
        mailboxes.forEach(Mailbox::close);
        informers.leave(this);
        onClose.run();
    }
}
