package dev.watchkeeper.informer.internal.reflector;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Content;
import dev.watchkeeper.cache.internal.IndexedStore;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.delivery.Dispatcher;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Lock;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An informer's cache of one namespace, or of all. It turns what its {@link Reflector} reads into changes, and only
 * that reflector changes it.
 */
public final class NamespaceWatch<T extends HasMetadata> {
    private static final Duration CATCH_UP_POLL = Duration.ofMillis(10);

    /** A complete list, begun at {@code startedAt}. */
    record Listing<T extends HasMetadata>(Map<Key, Packed<T>> objects, String version, long startedAt, long shards) {}

    private final WatchSpec<T> spec;
    private final ListWatcher server;
    private final Codec<T> codec;
    private final Dispatcher<T>.Input input;
    private final IndexedStore<T> store;
    private final WatchHealth health;
    private final Clock clock;
    private final DepartureLookup departures;
    private final MetadataReader reader = new MetadataReader();
    private final Lock catchingUp;
    private final LongAdder relists = new LongAdder();

    /** Objects that the subscriber may have seen before a crash, and that have not turned up since. By UID. */
    private final Map<String, Packed<T>> unaccounted = new LinkedHashMap<>();

    private @Nullable Instant restoredUpTo;
    private volatile long currentAsOf;
    private final LongSupplier wanted;

    /** The shards whose objects are in the store, and follow the watch. */
    private volatile long kept;

    /** Those of them that may be read. A shard stops being so before its objects go. */
    private volatile long readable;

    public NamespaceWatch(
            WatchSpec<T> spec,
            ListWatcher server,
            Codec<T> codec,
            Dispatcher<T>.Input input,
            WatchHealth health,
            Partitioning partitioning,
            LongSupplier wanted,
            Clock clock) {
        this.wanted = wanted;
        kept = partitioning.cachedWith(List.of());
        readable = kept;
        this.spec = spec;
        this.server = server;
        this.codec = codec;
        this.input = input;
        this.health = health;
        this.clock = clock;
        store = input.store();
        departures = new DepartureLookup(server, clock);
        catchingUp = clock.newLock();
        currentAsOf = clock.nanos();
    }

    WatchSpec<T> spec() {
        return spec;
    }

    public String namespace() {
        return input.namespace();
    }

    public IndexedStore<T> store() {
        return store;
    }

    public WatchHealth health() {
        return health;
    }

    public boolean isSynced() {
        return input.isSynced();
    }

    public Coverage coverage(String namespace) {
        Coverage seen = health.coverage();
        return seen.isUnavailable()
                ? seen
                : !isSynced()
                        ? Coverage.LOADING
                        : Partitioning.includes(readable, namespace) ? seen : Coverage.NOT_HELD;
    }

    public boolean keeps(String namespace) {
        return Partitioning.includes(kept, namespace);
    }

    boolean hasOtherShards() {
        return kept != wanted.getAsLong() || readable != kept;
    }

    /**
     * The shards to keep from now on. A reconcile first wants its shard and then looks whether it is readable, and this
     * does the reverse, so no shard goes from under one.
     */
    private long nextShards() {
        long first = wanted.getAsLong();
        readable &= first;
        return first | wanted.getAsLong();
    }

    /** Lets go of the shards that are no longer wanted, without a word to the handlers. False if others need a list. */
    boolean narrow() {
        long shards = nextShards();
        if (!server.isNamespaced()) {
            kept = shards;
        } else if ((shards & ~kept) != 0) {
            return false;
        } else {
            kept = shards;
            input.publish(false, out -> store.replace(among(shards), position(), currentAsOf));
        }
        readable = shards;
        return true;
    }

    private List<Packed<T>> among(long shards) {
        List<Packed<T>> objects = store.watched();
        objects.removeIf(object -> !Partitioning.includes(shards, object.namespace()));
        return objects;
    }

    Inventory inventory() {
        return server.inventory(this::keeps);
    }

    boolean isClosed() {
        return input.isClosed();
    }

    public Optional<Trouble> trouble() {
        return health.trouble(isSynced())
                .map(found -> namespace().isEmpty() ? found : found.withCause(namespace() + ": " + found.cause()));
    }

    public String position() {
        return store.position();
    }

    public long relists() {
        return relists.sum();
    }

    void refuse(StateException refusal) {
        input.refuse(refusal);
    }

    /** Tells the handlers that these objects have left the scope, and takes no more changes. */
    public void close() {
        input.close();
    }

    /** Loads what an earlier run stored, and says whether there was anything. */
    boolean restore() throws IOException {
        ProgressLog.Restored<T> stored = input.restore();
        if (stored == null) {
            return false;
        }
        restoredUpTo = stored.time();
        stored.offered().forEach(object -> unaccounted.put(object.uid(), object));
        input.publish(false, out -> store.replace(stored.objects(), stored.version(), clock.nanos()));
        return true;
    }

    /** Lists the server. An object that has not changed keeps its snapshot, so a relist needs little memory. */
    Listing<T> list() {
        long startedAt = clock.nanos();
        Map<Key, Packed<T>> objects = new LinkedHashMap<>();
        long shards = nextShards();
        if (shards == 0 && server.isNamespaced()) {
            return new Listing<>(objects, server.currentVersion(), startedAt, shards);
        }
        String version = server.list(new Pager.Items() {
            @Override
            public void accept(RawObject object) throws IOException {
                Metadata metadata = identified(object);
                if (!Partitioning.includes(shards, metadata.key().namespace())) {
                    return;
                }
                Packed<T> known = store.watched(metadata.key());
                Packed<T> packed =
                        known != null && known.content() != Content.HOLLOW && known.isState(metadata, object.checksum())
                                ? known
                                : pack(object, metadata, known);
                objects.put(packed.key(), packed);
            }

            @Override
            public void restart() {
                objects.clear();
            }
        });
        return new Listing<>(objects, version, startedAt, shards);
    }

    boolean hasHollowObjects() {
        return store.watched().stream().anyMatch(object -> object.content() == Content.HOLLOW);
    }

    /** Puts back the values of restored Secrets that have not changed. */
    Inventory refill(Listing<T> listing) {
        List<Packed<T>> filled = store.watched().stream()
                .map(known -> {
                    Packed<T> listed = listing.objects().get(known.key());
                    return listed != null && ListDiff.isRefill(known, listed) ? listed : known;
                })
                .toList();
        input.publish(false, out -> store.replace(filled, position(), listing.startedAt()));
        return new Inventory(
                listing.version(),
                listing.objects().values().stream()
                        .collect(Collectors.toMap(Packed::uid, Packed::resourceVersion, (first, second) -> second)));
    }

    /** Says whether the cache is what the server listed; if so, it counts as synced. The position stays. */
    boolean confirm(Inventory listed) {
        if (!listed.matches(store.watched()) || !unaccounted.isEmpty()) {
            return false;
        }
        health.listed();
        restoredUpTo = null;
        input.publish(true, out -> {});
        return true;
    }

    /** Moves to a list's version, unless there is any sign that something happened on the way. */
    boolean adopt(Inventory listed) {
        if (store.awaitsOwnWriteUpTo(listed.version()) || !confirm(listed)) {
            return false;
        }
        advance(listed.version());
        return true;
    }

    /** Swaps in a complete list, and reports exactly how it differs. */
    void replace(Listing<T> listing, @Nullable String gap) {
        List<Change<T>> changes = new ArrayList<>();
        long before = kept;
        if (gap != null && (before != 0 || !server.isNamespaced())) {
            relists.increment();
            Instant now = clock.now();
            changes.add(new Change.Gap<>(
                    namespace(), gap, requireNonNullElse(restoredUpTo, now.minus(health.sinceComplete())), now));
        }
        changes.addAll(ListDiff.between(
                among(listing.shards()),
                unaccounted.values(),
                listing.objects(),
                gap == null,
                object -> deletion(object, true)));
        changes.replaceAll(change -> change instanceof Change.Added<T> added
                        && !Partitioning.includes(before, added.object().namespace())
                ? new Change.Added<>(added.object(), true, false, false)
                : change);
        input.awaitRoom();
        kept = listing.shards();
        health.listed();
        restoredUpTo = null;
        input.publish(true, out -> {
            store.replace(listing.objects().values(), listing.version(), listing.startedAt());
            // Until the last of these is acknowledged, the stored objects belong to no one resourceVersion.
            changes.forEach(change -> out.accept(change, ""));
            out.accept(null, listing.version());
        });
        unaccounted.clear();
        currentAsOf = listing.startedAt();
        readable = listing.shards();
    }

    void apply(WatchStream.Type type, RawObject raw) throws IOException {
        Metadata metadata = type == WatchStream.Type.BOOKMARK ? MetadataReader.of(raw) : identified(raw);
        String version = metadata.resourceVersion();
        if (version.isEmpty() || ResourceVersions.before(version, position())) {
            return;
        }
        Packed<T> known = store.watched(metadata.key());
        Packed<T> same = known != null && known.uid().equals(metadata.uid()) ? known : null;
        if (type == WatchStream.Type.BOOKMARK
                || !keeps(metadata.key().namespace())
                || (type == WatchStream.Type.DELETED && same == null)) {
            advance(version);
            return;
        }
        unaccounted.remove(metadata.uid());
        // The echo of our own write was packed when its answer came. A transform that failed then gets another try.
        Packed<T> written = store.get(metadata.key());
        Packed<T> object =
                written != null && written.content() == Content.WHOLE && written.isState(metadata, raw.checksum())
                        ? written
                        : pack(raw, metadata, known);
        Change<T> change = type == WatchStream.Type.DELETED
                ? deletion(object, false)
                : same == null
                        ? new Change.Added<>(object, false, false, false)
                        : new Change.Updated<>(same, object, false, false);
        health.whileHeldUp(input::awaitRoom);
        input.publish(false, out -> {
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
        health.whileHeldUp(input::awaitRoom);
        input.publish(false, out -> {
            store.advance(version);
            out.accept(null, version);
        });
    }

    private Change<T> deletion(Packed<T> lastState, boolean inferred) {
        return spec.canBeLeft()
                ? new Change.Deleted<>(departures.departed(lastState), Change.Cause.UNKNOWN, inferred, false)
                : new Change.Deleted<>(lastState, Change.Cause.DELETED, inferred, false);
    }

    /** A transform may swallow the interrupt that stops this watch, or leave one behind that would break its socket. */
    private Packed<T> pack(RawObject object, Metadata metadata, @Nullable Packed<T> known) throws IOException {
        Packed<T> packed = codec.pack(object, metadata, known);
        if (spec.transform() != null) {
            Thread.interrupted();
            if (isClosed()) {
                throw new InterruptedIOException("the watch is closed");
            }
        }
        return packed;
    }

    private Metadata identified(RawObject object) throws IOException {
        Metadata metadata = reader.read(object);
        if (metadata.key().name().isEmpty() || metadata.resourceVersion().isEmpty()) {
            throw new IOException("the answer holds an object without a name or resourceVersion");
        }
        return metadata;
    }

    /** Returns once the cache holds everything that the server held at some time after {@code since}. On any thread. */
    public void catchUp(long since, Duration patience) throws InterruptedException {
        if (currentAsOf - since >= 0) {
            return;
        }
        catchingUp.lockInterruptibly();
        try {
            long startedAt = clock.nanos();
            if (currentAsOf - since >= 0) {
                return;
            }
            Deadline deadline = Deadline.after(clock, patience);
            if (!ResourceVersions.reached(position(), server.currentVersion())) {
                awaitState(inventory(), deadline);
            }
            currentAsOf = startedAt;
        } finally {
            catchingUp.unlock();
        }
    }

    private void awaitState(Inventory listed, Deadline deadline) throws InterruptedException {
        for (String compared = "";
                !ResourceVersions.reached(position(), listed.version());
                clock.sleep(CATCH_UP_POLL)) {
            if (!compared.equals(position())) {
                compared = position();
                if (listed.matches(store.watched())) {
                    return;
                }
            }
            if (deadline.hasPassed()) {
                throw new ApiException(
                        0, "", "the cache of " + this + " has not caught up with the server", Duration.ZERO);
            }
        }
    }

    @Override
    public String toString() {
        return spec.kind() + (namespace().isEmpty() ? "" : " in " + namespace());
    }
}
