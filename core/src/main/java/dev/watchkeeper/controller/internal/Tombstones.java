package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.Checkpointer;
import dev.watchkeeper.informer.internal.Handle;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes that {@code onDeleted} has yet to handle. With a store, each object is written to its shard's ledger before
 * its first reconcile and struck out when the callback has succeeded, so after a crash a ledger entry without an object
 * is a tombstone.
 */
final class Tombstones<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Tombstones.class);
    /** A standby keeps recent deletes, since the leader may be dead without anyone knowing yet. */
    private static final long STANDBY_MEMORY = Duration.ofMinutes(2).toNanos();

    private static final Trigger RESTORED = Sources.START;

    /** One that is not {@code certain} may be of an object that still exists. */
    private record Tombstone<T extends HasMetadata>(Snapshot<T> object, boolean certain, long madeAt) {}

    private final class Ledger {
        final ShardClaim grant;
        final Checkpointer<T> checkpointer;
        final Set<String> stored = ConcurrentHashMap.newKeySet();
        volatile boolean loaded;
        volatile @Nullable String problem;

        Ledger(ShardClaim grant, Checkpointer<T> checkpointer) {
            this.grant = grant;
            this.checkpointer = checkpointer;
        }
    }

    private final String controller;
    private final Action<Snapshot<T>> callback;
    private final Handle<T> primaries;
    private final Services services;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<Key, List<Tombstone<T>>> pending = new ConcurrentHashMap<>();
    private final Map<Integer, Ledger> ledgers = new ConcurrentHashMap<>();

    Tombstones(
            String controller,
            Action<Snapshot<T>> callback,
            Handle<T> primaries,
            Services services,
            WorkQueue<Key, Trigger> queue) {
        this.controller = controller;
        this.callback = callback;
        this.primaries = primaries;
        this.services = services;
        this.queue = queue;
    }

    void observe(Change.OfObject<T> change) {
        Snapshot<T> object = change.object();
        Ledger ledger = loadedLedger(object.key());
        if (change instanceof Change.Deleted<T> deleted) {
            if (deleted.cause() == Change.Cause.LEFT_SCOPE) {
                strikeOut(object);
                return;
            }
            if (ledger != null) {
                ledger.checkpointer.put(object);
            }
            add(object, deleted.cause() == Change.Cause.DELETED);
        } else if (ledger != null && ledger.stored.contains(object.uid()) && !(change instanceof Change.Resynced)) {
            ledger.checkpointer.put(object);
        }
    }

    private void add(Snapshot<T> object, boolean certain) {
        pending.compute(object.key(), (key, old) -> {
            List<Tombstone<T>> list = new ArrayList<>(requireNonNullElse(old, List.of()));
            list.removeIf(other -> other.object().uid().equals(object.uid()) && !other.certain());
            if (list.stream().noneMatch(other -> other.object().uid().equals(object.uid()))) {
                list.add(certain ? list.size() : 0, new Tombstone<>(object, certain, System.nanoTime()));
            }
            return list;
        });
    }

    Set<Key> keys() {
        return pending.keySet();
    }

    /** Handles a key's tombstones in order; without {@code synced} caches, only as far as they are certain. */
    void bury(Key key, boolean synced) throws Exception {
        for (Tombstone<T> tombstone : pending.getOrDefault(key, List.of())) {
            if (!tombstone.certain() && !synced) {
                return;
            }
            Snapshot<T> object = tombstone.object();
            Snapshot<T> cached = primaries.peek(key);
            if (tombstone.certain() || cached == null || !cached.uid().equals(object.uid())) {
                if (tombstone.certain() || !primaries.existsLive(key, object.uid())) {
                    callback.run(object);
                }
                strikeOut(object);
            }
            pending.computeIfPresent(key, (unused, list) -> without(list, tombstone::equals));
        }
    }

    private @Nullable List<Tombstone<T>> without(List<Tombstone<T>> list, Predicate<Tombstone<T>> unwanted) {
        List<Tombstone<T>> rest = list.stream().filter(unwanted.negate()).toList();
        return rest.isEmpty() ? null : rest;
    }

    private void strikeOut(Snapshot<T> object) {
        Ledger ledger = loadedLedger(object.key());
        if (ledger != null) {
            ledger.stored.remove(object.uid());
            ledger.checkpointer.remove(object.uid());
        }
    }

    /** Makes sure that this object's delete will be noticed, before a reconcile leaves anything outside. */
    void enrol(Snapshot<T> object) throws IOException, InterruptedException {
        Ledger ledger = loadedLedger(object.key());
        if (ledger != null && !ledger.stored.contains(object.uid())) {
            ledger.checkpointer.put(object);
            if (!ledger.checkpointer.flush(Duration.ofSeconds(10))) {
                throw new IOException("the store has not accepted " + object + ", so its delete could be lost");
            }
            ledger.stored.add(object.uid());
        }
    }

    boolean isReadyFor(Key key) {
        Ledger ledger = ledgers.get(services.grants().shardOf(key.namespace(), key.name()));
        return ledger == null ? !services.informers().hasStore() : ledger.loaded;
    }

    private @Nullable Ledger loadedLedger(Key key) {
        Ledger ledger = ledgers.get(services.grants().shardOf(key.namespace(), key.name()));
        return ledger != null && ledger.loaded ? ledger : null;
    }

    void open(ShardClaim grant) {
        Checkpointer<T> checkpointer = primaries.checkpointer(
                "controller/" + controller + (services.grants().shards() == 1 ? "" : "/" + grant.shard()));
        if (checkpointer != null) {
            var ledger = new Ledger(grant, checkpointer);
            Ledger former = ledgers.put(grant.shard(), ledger);
            services.threads().execute(() -> {
                if (former != null) {
                    former.checkpointer.close();
                }
                load(ledger, grant);
            });
        }
    }

    private void load(Ledger ledger, ShardClaim grant) {
        while (ledger.equals(ledgers.get(grant.shard()))) {
            try {
                for (Snapshot<T> object : ledger.checkpointer.restoreAll()) {
                    ledger.stored.add(object.uid());
                    add(object, false);
                    queue.add(object.key(), RESTORED, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
                }
                ledger.problem = null;
                ledger.loaded = true;
                return;
            } catch (StateException e) {
                ledger.problem = Text.of(e);
                services.informers().refused(e);
                return;
            } catch (IOException | RuntimeException e) {
                if (ledger.problem == null) {
                    log.warn("Cannot load the ledger of {}; retrying: {}", controller, Text.of(e));
                }
                ledger.problem = "cannot load the ledger: " + Text.of(e);
                if (!Threads.sleep(Duration.ofSeconds(1))) {
                    return;
                }
            }
        }
    }

    void close(ShardClaim grant) {
        Ledger ledger = ledgers.get(grant.shard());
        if (ledger != null && ledger.grant.equals(grant) && ledgers.remove(grant.shard(), ledger)) {
            ledger.checkpointer.close();
        }
    }

    void closeAll() {
        List.copyOf(ledgers.values()).forEach(ledger -> close(ledger.grant));
    }

    void expireOthers() {
        long now = System.nanoTime();
        pending.keySet().stream()
                .filter(key -> services.grants().claimOn(key.namespace(), key.name()) == null)
                .forEach(key -> pending.computeIfPresent(
                        key, (unused, list) -> without(list, old -> now - old.madeAt() > STANDBY_MEMORY)));
    }

    Optional<String> problem() {
        return ledgers.values().stream()
                .map(ledger -> ledger.loaded ? ledger.checkpointer.problem() : ledger.problem)
                .filter(Objects::nonNull)
                .findFirst();
    }
}
