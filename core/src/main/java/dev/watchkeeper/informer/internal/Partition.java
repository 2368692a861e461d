package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.IndexedStore;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.Threads;
import dev.watchkeeper.transport.internal.WatchStream;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One watch's share of a {@link Feed}: one namespace, or all. It turns what its reflector reads into changes. */
final class Partition<T extends HasMetadata> {
    private final Feed<T> feed;
    private final String namespace;
    private final Remote<T> remote;
    private final Duration stallTimeout;
    private final ReentrantLock catchingUp = new ReentrantLock();
    private final LongAdder relists = new LongAdder();
    final IndexedStore<T> store;
    final Vitals vitals;
    /** Objects that the subscriber may have seen before a crash, and that have not turned up since. By UID. */
    private final Map<String, Packed<T>> unaccounted = new HashMap<>();

    private @Nullable Thread thread;
    private @Nullable Instant restoredUpTo;
    private volatile boolean synced;
    private volatile long currentAsOf = System.nanoTime();

    Partition(Feed<T> feed, String namespace, Remote<T> remote, IndexedStore<T> store, Duration stallTimeout) {
        this.feed = feed;
        this.namespace = namespace;
        this.remote = remote;
        this.store = store;
        this.stallTimeout = stallTimeout;
        this.vitals = new Vitals(stallTimeout);
    }

    void start(Threads threads) {
        thread = threads.start("watch " + this, new Reflector<>(this, remote, vitals, stallTimeout));
    }

    void stop() {
        if (thread != null) {
            thread.interrupt();
        }
    }

    boolean isOptional() {
        return feed.spec().has(WatchSpec.Flag.OPTIONAL);
    }

    String namespace() {
        return namespace;
    }

    Kind<T> kind() {
        return feed.spec().kind();
    }

    boolean isSynced() {
        return synced;
    }

    String position() {
        return store.position();
    }

    long relists() {
        return relists.sum();
    }

    /** A cluster-scoped kind has one partition, whatever namespaces were asked for. */
    boolean fitsScope(boolean namespaced) {
        if (!namespaced) {
            feed.becomeClusterWide();
        }
        return namespaced || namespace.isEmpty();
    }

    void refuse(StateException refusal) {
        feed.refuse(refusal);
    }

    /** Loads what an earlier run stored, and says whether there was anything. */
    boolean restore() throws IOException {
        Checkpointer.Restored<T> stored = feed.restore(namespace);
        if (stored == null) {
            return false;
        }
        restoredUpTo = stored.time();
        stored.offered().forEach(object -> unaccounted.put(object.uid(), object));
        feed.publish(this, out -> store.replace(stored.objects(), stored.version(), System.nanoTime()));
        return true;
    }

    boolean hasHollowObjects() {
        return store.watched().stream().anyMatch(Partition::isHollow);
    }

    /** Puts back the values of restored Secrets that have not changed. */
    Inventory refill(Remote.Listing<T> listing) {
        List<Packed<T>> filled = store.watched().stream()
                .map(known -> {
                    Packed<T> listed = listing.objects().get(known.key());
                    return listed != null && isRefill(known, listed) ? listed : known;
                })
                .toList();
        feed.publish(this, out -> store.replace(filled, position(), listing.startedAt()));
        return listing.inventory();
    }

    /** Says whether the cache is what the server listed; if so, it counts as synced. */
    boolean confirm(Inventory listed) {
        if (!listed.matches(store.watched()) || !unaccounted.isEmpty()) {
            return false;
        }
        vitals.listed();
        restoredUpTo = null;
        feed.publish(this, out -> synced = true);
        return true;
    }

    Packed<T> packUnlessKnown(RawObject object, Metadata metadata) {
        Packed<T> known = store.watched(metadata.key());
        return known != null && !isHollow(known) && known.isState(metadata, object.checksum())
                ? known
                : feed.codec().pack(object, metadata, known);
    }

    /** Swaps in a complete list, and reports exactly how it differs. */
    void replace(Remote.Listing<T> listing, @Nullable String gap) {
        List<Packed<T>> gone = Stream.concat(store.watched().stream(), unaccounted.values().stream())
                .filter(known -> {
                    Packed<T> listed = listing.objects().get(known.key());
                    return listed == null || !listed.uid().equals(known.uid());
                })
                .toList();
        Function<Snapshot<T>, Change.Cause> causes = remote.causes(gone);
        boolean inferred = gap != null;
        relists.add(inferred ? 1 : 0);
        List<Change<T>> changes = new ArrayList<>();
        if (gap != null) {
            changes.add(new Change.Gap<>(
                    namespace,
                    gap,
                    requireNonNullElse(restoredUpTo, Instant.now().minus(vitals.sinceProof())),
                    Instant.now()));
        }
        gone.forEach(object -> changes.add(new Change.Deleted<>(object, causes.apply(object), true, false)));
        for (Packed<T> listed : listing.objects().values()) {
            Packed<T> known = store.watched(listed.key());
            if (known == null || !known.uid().equals(listed.uid())) {
                changes.add(new Change.Added<>(listed, !inferred, inferred, false));
            } else if (!known.equals(listed) && !isRefill(known, listed)) {
                changes.add(new Change.Updated<>(known, listed, true, false));
            }
        }
        feed.awaitRoom();
        vitals.listed();
        restoredUpTo = null;
        feed.publish(this, out -> {
            store.replace(listing.objects().values(), listing.version(), listing.startedAt());
            // Until the last of these is acknowledged, the stored objects belong to no one resourceVersion.
            changes.forEach(change -> out.accept(change, ""));
            out.accept(null, listing.version());
            synced = true;
        });
        unaccounted.clear();
        currentAsOf = listing.startedAt();
    }

    void apply(WatchStream.Type type, RawObject raw) throws IOException {
        Metadata metadata = type == WatchStream.Type.BOOKMARK ? Metadata.of(raw) : remote.identified(raw);
        String version = metadata.resourceVersion();
        if (version.isEmpty() || ResourceVersions.before(version, position())) {
            return;
        }
        Packed<T> known = store.watched(metadata.key());
        Packed<T> same = known != null && known.uid().equals(metadata.uid()) ? known : null;
        if (type == WatchStream.Type.BOOKMARK || (type == WatchStream.Type.DELETED && same == null)) {
            advance(version);
            return;
        }
        unaccounted.remove(metadata.uid());
        Packed<T> object = feed.codec().pack(raw, metadata, known);
        Change<T> change = type == WatchStream.Type.DELETED
                ? new Change.Deleted<>(object, remote.causes(List.of(object)).apply(object), false, false)
                : same == null
                        ? new Change.Added<>(object, false, false, false)
                        : new Change.Updated<>(same, object, false, false);
        feed.awaitRoom();
        feed.publish(this, out -> {
            String before = position();
            if (type == WatchStream.Type.DELETED) {
                store.remove(object.key(), version);
            } else {
                store.put(object);
            }
            if (known != null && same == null) {
                out.accept(new Change.Deleted<>(known, Change.Cause.DELETED, true, false), before);
            }
            out.accept(change, version);
        });
    }

    void advance(String version) {
        feed.awaitRoom();
        feed.publish(this, out -> {
            store.advance(version);
            out.accept(null, version);
        });
    }

    /** Returns once the cache holds everything that the server held at some time after {@code since}. */
    void catchUp(long since) throws InterruptedException {
        if (currentAsOf - since >= 0) {
            return;
        }
        catchingUp.lockInterruptibly();
        try {
            long startedAt = System.nanoTime();
            if (currentAsOf - since >= 0) {
                return;
            }
            if (!ResourceVersions.reached(position(), remote.currentVersion())) {
                awaitState(remote.inventory(), startedAt + stallTimeout.toNanos());
            }
            currentAsOf = startedAt;
        } finally {
            catchingUp.unlock();
        }
    }

    private void awaitState(Inventory listed, long deadline) throws InterruptedException {
        for (String compared = ""; !ResourceVersions.reached(position(), listed.version()); Thread.sleep(10)) {
            if (!compared.equals(position())) {
                compared = position();
                if (listed.matches(store.watched())) {
                    return;
                }
            }
            if (System.nanoTime() - deadline > 0) {
                throw new ApiException(
                        0, "", "the cache of " + this + " has not caught up with the server", Duration.ZERO);
            }
        }
    }

    private static boolean isHollow(Packed<?> object) {
        return object.content() == Packed.Content.HOLLOW;
    }

    private static boolean isRefill(Packed<?> known, Packed<?> listed) {
        return isHollow(known)
                && known.uid().equals(listed.uid())
                && known.resourceVersion().equals(listed.resourceVersion());
    }

    @Override
    public String toString() {
        return kind() + (namespace.isEmpty() ? "" : " in " + namespace);
    }
}
