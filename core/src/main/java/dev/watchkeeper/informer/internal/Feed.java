package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.IndexedStore;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * One cache, its partitions and its mailboxes.
 *
 * <p>A partition changes its store and posts the changes in one step under this object's lock, and a new mailbox is
 * filled under the same lock. So each handler sees every state once, whenever it joins. Readers never take the lock.
 */
final class Feed<T extends HasMetadata> {
    /** Where a partition puts a change, or a position to resume from, or both. */
    interface Outlet<T extends HasMetadata> {
        void accept(@Nullable Change<T> change, String position);
    }

    private final Informers informers;
    private final WatchSpec<T> spec;
    private final NamespaceChoice.Mutable namespaces;
    private final Undecodables undecodables = new Undecodables();
    private final Codec<T> codec;
    private final @Nullable Checkpointer<T> checkpointer;
    /** If so, the checkpoint is the one subscriber's acknowledged state; if not, only a copy of the cache. */
    private final boolean durable;

    private final Map<String, Partition<T>> partitions = new ConcurrentHashMap<>();
    private final Set<Index<T>> indexes = new CopyOnWriteArraySet<>();
    private final Set<Mailbox<T>> mailboxes = new CopyOnWriteArraySet<>();
    private final CompletableFuture<Boolean> synced = new CompletableFuture<>();
    private final Runnable namespacesChanged = this::arrangePartitions;
    private final LongAdder gaps = new LongAdder();
    private final LongAdder inferredDeletes = new LongAdder();
    private volatile @Nullable StateException refusal;
    private volatile boolean clusterWide;
    private boolean running;

    Feed(Informers informers, WatchSpec<T> spec, DeliverySpec delivery) {
        this.informers = informers;
        this.spec = spec;
        this.durable = delivery.mode() == DeliverySpec.Mode.DURABLE;
        namespaces = informers.resolve(spec.namespaces());
        codec = new Codec<>(spec.kind(), spec.has(WatchSpec.Flag.METADATA_ONLY), spec.transform(), undecodables::add);
        checkpointer = informers.checkpointer(spec, codec, delivery);
    }

    WatchSpec<T> spec() {
        return spec;
    }

    Codec<T> codec() {
        return codec;
    }

    synchronized void start() {
        running = true;
        namespaces.listeners().add(namespacesChanged);
        arrangePartitions();
    }

    void stop() {
        List<Mailbox<T>> open = List.copyOf(mailboxes);
        synchronized (this) {
            running = false;
            namespaces.listeners().remove(namespacesChanged);
            partitions.values().forEach(Partition::stop);
            partitions.clear();
            open.forEach(Mailbox::close);
        }
        synced.complete(false);
        if (checkpointer != null) {
            try {
                for (Mailbox<T> mailbox : durable ? open : List.<Mailbox<T>>of()) {
                    mailbox.awaitIdle(Duration.ofSeconds(1));
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            checkpointer.close();
        }
        codec.close();
    }

    private Set<String> wanted() {
        return clusterWide ? Set.of("") : namespaces.names();
    }

    boolean isClusterScoped() {
        return clusterWide;
    }

    synchronized void becomeClusterWide() {
        clusterWide = true;
        arrangePartitions();
    }

    private synchronized void arrangePartitions() {
        if (!running) {
            return;
        }
        Set<String> wanted = Set.copyOf(wanted());
        for (Partition<T> partition : List.copyOf(partitions.values())) {
            if (!wanted.contains(partition.namespace())) {
                partitions.remove(partition.namespace());
                partition.stop();
                if (partition.isSynced()) {
                    partition
                            .store
                            .watched()
                            .forEach(object -> post(
                                    new Change.Deleted<>(object, Change.Cause.LEFT_SCOPE, true, false),
                                    partition.namespace(),
                                    null));
                }
            }
        }
        for (String namespace : wanted) {
            if (!partitions.containsKey(namespace)) {
                var partition = new Partition<>(
                        this,
                        namespace,
                        informers.remote(spec, namespace),
                        new IndexedStore<>(indexes),
                        informers.stallTimeout());
                partitions.put(namespace, partition);
                partition.start(informers.threads());
            }
        }
        announceIfSynced();
    }

    Checkpointer.@Nullable Restored<T> restore(String namespace) throws IOException {
        return checkpointer == null ? null : checkpointer.restore(namespace);
    }

    void refuse(StateException e) {
        refusal = e;
        synced.completeExceptionally(e);
        mailboxes.forEach(mailbox -> mailbox.refuse(e));
        informers.refused(e);
    }

    void awaitRoom() {
        try {
            for (Mailbox<T> mailbox : mailboxes) {
                mailbox.awaitRoom();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Runs a partition's update, unless the partition has been dropped. */
    synchronized void publish(Partition<T> partition, Consumer<Outlet<T>> update) {
        if (!partition.equals(partitions.get(partition.namespace()))) {
            return;
        }
        boolean wasSynced = partition.isSynced();
        if (!wasSynced) {
            mailboxes.forEach(Mailbox::expectInitial);
        }
        update.accept((change, position) -> {
            if (checkpointer != null && !durable) {
                checkpointer.acknowledge(change, partition.namespace(), position);
            }
            // What leads up to the first proven state concerns only a subscriber that knew the state before.
            if (wasSynced || durable) {
                post(change, partition.namespace(), position);
            }
        });
        if (!wasSynced) {
            mailboxes.forEach(mailbox -> {
                if (partition.isSynced() && !durable) {
                    postInitial(partition, mailbox);
                }
                mailbox.postedInitial();
            });
            announceIfSynced();
        }
    }

    private void post(@Nullable Change<T> change, String namespace, @Nullable String position) {
        if (change instanceof Change.Gap) {
            gaps.increment();
        }
        if (change instanceof Change.Deleted<T> deleted) {
            inferredDeletes.add(deleted.inferred() && deleted.cause() != Change.Cause.LEFT_SCOPE ? 1 : 0);
            undecodables.changed(deleted.object().key(), null);
        } else if (change instanceof Change.Updated<T> updated) {
            undecodables.changed(updated.object().key(), updated.object());
        }
        for (Mailbox<T> mailbox : mailboxes) {
            mailbox.post(change, namespace, position);
        }
    }

    private void postInitial(Partition<T> partition, Mailbox<T> mailbox) {
        List<Packed<T>> objects = partition.store.watched();
        objects.sort(Comparator.comparing(Packed::key));
        objects.forEach(
                object -> mailbox.post(new Change.Added<>(object, true, false, false), partition.namespace(), null));
    }

    private void announceIfSynced() {
        if (!synced.isDone()
                && namespaces.isKnown()
                && partitions.values().stream().allMatch(Partition::isSynced)) {
            post(new Change.Synced<>(size()), "", null);
            synced.complete(true);
        }
    }

    private int size() {
        return partitions.values().stream()
                .mapToInt(partition -> partition.store.size())
                .sum();
    }

    synchronized Mailbox<T> subscribe(DeliverySpec delivery, Handler<T> handler, Backlog.Merging merging) {
        var mailbox =
                new Mailbox<>(this, delivery, handler, merging, durable ? checkpointer : null, informers.threads());
        mailboxes.add(mailbox);
        partitions.values().stream().filter(Partition::isSynced).forEach(partition -> postInitial(partition, mailbox));
        mailbox.postedInitial();
        if (isSynced()) {
            mailbox.post(new Change.Synced<>(size()), "", null);
        }
        mailbox.scheduleResync();
        return mailbox;
    }

    void unsubscribe(Mailbox<T> mailbox) {
        mailboxes.remove(mailbox);
    }

    synchronized void resync(Mailbox<T> mailbox) {
        partitions.values().stream()
                .filter(Partition::isSynced)
                .forEach(partition -> partition
                        .store
                        .watched()
                        .forEach(object -> mailbox.post(new Change.Resynced<>(object), "", null)));
    }

    synchronized void setIndexes(Set<Index<T>> wanted) {
        if (!indexes.equals(wanted)) {
            indexes.retainAll(wanted);
            indexes.addAll(wanted);
            partitions.values().forEach(partition -> partition.store.reindex());
        }
    }

    boolean hasIndex(Index<T> index) {
        return indexes.contains(index);
    }

    private boolean isSynced() {
        return refusal == null && synced.getNow(false);
    }

    boolean awaitSync(Duration timeout) throws InterruptedException {
        return await(synced, timeout);
    }

    static boolean await(Future<Boolean> synced, Duration timeout) throws InterruptedException {
        try {
            return synced.get(NANOSECONDS.convert(timeout), NANOSECONDS);
        } catch (TimeoutException e) {
            return false;
        } catch (ExecutionException e) {
            throw new StateException(Text.of(requireNonNullElse(e.getCause(), e)), e.getCause());
        }
    }

    Collection<Partition<T>> partitions() {
        return partitions.values();
    }

    boolean covers(String namespace) {
        return wanted().contains("") || wanted().contains(namespace);
    }

    /** The partitions that bear on a namespace: its own if it has one, otherwise all. Null if one is yet to be made. */
    @Nullable
    Collection<Partition<T>> partitionsFor(String namespace) {
        if (!clusterWide && !namespaces.isKnown()) {
            return null;
        }
        if (wanted().contains(namespace)) {
            Partition<T> own = partitions.get(namespace);
            return own == null ? null : List.of(own);
        }
        return partitions.keySet().containsAll(wanted()) ? partitions.values() : null;
    }

    FeedStatus status(String name, boolean optional) {
        List<Partition<T>> all = List.copyOf(partitions.values());
        List<Partition<T>> troubled = all.stream()
                .filter(partition -> partition.vitals.problem(partition.isSynced()) != null)
                .toList();
        Stream<String> watches = troubled.stream()
                .limit(3)
                .map(partition -> (partition.namespace().isEmpty() ? "" : partition.namespace() + ": ")
                        + partition.vitals.problem(partition.isSynced()));
        Stream<@Nullable String> others = Stream.concat(
                mailboxes.stream().map(Mailbox::failure),
                Stream.of(
                        checkpointer == null ? null : checkpointer.problem(),
                        clusterWide || namespaces.isKnown() ? null : "the namespaces are not known yet"));
        StateException refused = refusal;
        String problem = refused != null
                ? Text.of(refused)
                : Stream.concat(others.filter(Objects::nonNull), watches).collect(Collectors.joining("; "));
        return new FeedStatus(
                name,
                size(),
                all.stream().mapToLong(partition -> partition.store.bytes()).sum(),
                isSynced(),
                problem.isEmpty() ? null : problem,
                !troubled.isEmpty() && troubled.stream().allMatch(partition -> partition.vitals.isWaiting()),
                optional,
                all.stream()
                        .map(partition -> partition.vitals.sinceProof())
                        .max(Comparator.naturalOrder())
                        .orElse(Duration.ZERO),
                all.stream().mapToLong(Partition::relists).sum(),
                gaps.sum(),
                inferredDeletes.sum(),
                undecodables.messages(key -> all.stream()
                        .map(partition -> partition.store.watched(key))
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null)),
                mailboxes.stream().map(Mailbox::status).toList());
    }

    /** Shows one of our own writes to readers before the watch does. */
    void written(byte[] json) {
        RawObject raw = RawObject.of(json, spec.has(WatchSpec.Flag.MANAGED_FIELDS));
        Metadata metadata = Metadata.of(raw);
        Partition<T> partition = home(metadata.key());
        if (partition == null || ResourceVersions.reached(partition.position(), metadata.resourceVersion())) {
            return;
        }
        boolean inScope =
                spec.labels().matches(metadata.labels()) && spec.fields().matches(raw::tree);
        RawObject kept = spec.has(WatchSpec.Flag.METADATA_ONLY)
                ? RawObject.of(Json.bytes(((ObjectNode) raw.tree()).retain("metadata")), true)
                : raw;
        partition.store.written(codec.pack(kept, metadata, partition.store.watched(metadata.key())), inScope);
    }

    @Nullable
    Partition<T> home(Key key) {
        Partition<T> whole = partitions.get("");
        return whole != null ? whole : partitions.get(key.namespace());
    }
}
