package dev.watchkeeper.parts.internal.deleted;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Departed;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The deletes that are owed to {@code onDeleted}. With a store they survive a crash, a hand-over and a change of mode.
 */
public final class Tombstones<T extends HasMetadata> implements Part<T>, Claims.Listener, Trouble.Source {

    /** A standby keeps recent deletes, since the leader may be dead without anyone knowing yet. */
    private static final Duration STANDBY_MEMORY = Duration.ofMinutes(2);

    private static final Duration EXPIRY_CHECK = Duration.ofSeconds(30);

    /** How sure it is that an object is gone. The server is asked about all but the first. */
    private enum Evidence {
        DELETED,
        LEFT_CACHE,
        IN_LEDGER
    }

    private record Tombstone<T extends HasMetadata>(Snapshot<T> object, Evidence evidence, long madeAt) {}

    private final Action<Snapshot<T>> callback;
    private final InformerHandle<T> primaries;
    private final ControllerServices services;
    private final Periodic periodic;

    private final Map<Key, List<Tombstone<T>>> pending = new ConcurrentHashMap<>();
    private final Ledgers<T> ledgers;

    /** The UID at each key, as far as the controller's mailbox has come. */
    private final Map<Key, String> observed = new ConcurrentHashMap<>();

    public Tombstones(ControllerKernel<T> kernel, Action<Snapshot<T>> callback) {
        this.callback = callback;
        primaries = kernel.primaries;
        services = kernel.services;
        periodic = kernel.periodic;
        var storage = (Ledgers.Factory) services.storage();
        ledgers = storage == null
                ? new Ledgers<>() {}
                : storage.ledgers(kernel.spec.name, primaries.spec(), primaries.codec(), services.claims(), object -> {
                    add(object, Evidence.IN_LEDGER);
                    kernel.queue.add(object.key(), Triggers.START, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
                });
        kernel.caches.addKeys(() -> pending.keySet().stream());
    }

    @Override
    public Optional<Trouble> trouble() {
        return ledgers.trouble();
    }

    @Override
    public void start() {
        periodic.every(EXPIRY_CHECK, Trouble.Sort.UPKEEP, "its memory of deletes", this::expireOthers);
    }

    @Override
    public boolean observe(Change.OfObject<T> change) {
        Snapshot<T> object = change.object();
        ledgers.note(change);
        if (!(change instanceof Change.Deleted<T> deleted)) {
            observed.put(object.key(), object.uid());

            return false;
        }
        observed.remove(object.key(), object.uid());
        // A worker finds out why an object left, so that the mailbox never waits for the server. That goes for a
        // dropped namespace too: it may have been dropped because it was deleted, before its objects' watch said so.
        boolean certain = !(object instanceof Departed) && deleted.cause() == Change.Cause.DELETED;

        add(object, certain ? Evidence.DELETED : Evidence.LEFT_CACHE);
        return false;
    }

    /**
     * Every delete before this state of a key must be known. A cache runs ahead of its mailbox, and shows our own
     * writes before its watch does, so a successor can be read while the delete before it is still on its way.
     */
    @Override
    public @Nullable Refusal refusal(Key key, @Nullable Snapshot<T> object) {
        return ledgers.areLoadedFor(key) && (object == null || object.uid().equals(observed.get(key)))
                ? null
                : Refusal.BEHIND;
    }

    private void add(Snapshot<T> object, Evidence evidence) {
        pending.compute(object.key(), (key, old) -> {
            List<Tombstone<T>> list = new ArrayList<>(requireNonNullElse(old, List.of()));
            list.removeIf(other -> other.object().uid().equals(object.uid())
                    && other.evidence().compareTo(evidence) >= 0);
            if (list.stream().noneMatch(other -> other.object().uid().equals(object.uid()))) {
                list.add(
                        evidence == Evidence.IN_LEDGER ? 0 : list.size(),
                        new Tombstone<>(object, evidence, services.clock().nanos()));
            }
            return list;
        });
    }

    @Override
    public void begin(Attempt attempt) throws Exception {
        handle(attempt.key, false, attempt);
    }

    @Override
    public void prepare(Attempt attempt, @Nullable Snapshot<T> object) throws Exception {
        handle(attempt.key, true, attempt);
    }

    /** Handles a key's deletes in order; without {@code synced} caches, only as far as they are certain. */
    private void handle(Key key, boolean synced, Permit permit) throws Exception {
        for (Tombstone<T> tombstone : pending.getOrDefault(key, List.of())) {
            boolean certain = tombstone.evidence() == Evidence.DELETED;
            if (!ledgers.areLoadedFor(key) || (!certain && !synced)) {
                return;
            }
            Snapshot<T> object = tombstone.object();
            Snapshot<T> cached = primaries.peek(key);
            if (certain || cached == null || !cached.uid().equals(object.uid())) {
                if (certain || !stillExists(object)) {
                    permit.require();
                    callback.run(object);
                }
                ledgers.remove(object);
            }
            pending.computeIfPresent(key, (unused, list) -> without(list, tombstone::equals));
        }
    }

    private boolean stillExists(Snapshot<T> object) {
        Optional<Boolean> shared = object instanceof Departed<T> departed ? departed.stillExists() : Optional.empty();
        try {
            return shared.orElseGet(() -> primaries.uidsLive(object.key()).contains(object.uid()));
        } catch (ApiException e) {
            // The permission for a namespace may go with the duty to watch it.
            if (e.code() == 403 && primaries.coverage(object.namespace()) == Coverage.NOT_WATCHED) {
                return true;
            }
            throw e;
        }
    }

    private @Nullable List<Tombstone<T>> without(List<Tombstone<T>> list, Predicate<Tombstone<T>> unwanted) {
        List<Tombstone<T>> rest = list.stream().filter(unwanted.negate()).toList();
        return rest.isEmpty() ? null : rest;
    }

    /** The object's delete is sure to be noticed before its reconcile leaves anything outside. */
    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        ledgers.enter(turn.owner);
        return next.run(turn);
    }

    @Override
    public void acquired(ShardClaim claim) {
        ledgers.acquired(claim);
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        return ledgers.lost(claim);
    }

    /** Drops old deletes of keys that are not ours. */
    private void expireOthers() {
        // A divided cache lets another replica's objects go without a word.
        observed.keySet().stream()
                .filter(key -> !primaries.holds(key.namespace()))
                .forEach(key ->
                        observed.computeIfPresent(key, (unused, uid) -> primaries.peek(key) == null ? null : uid));
        pending.keySet().stream()
                .filter(key -> !services.isOurs(key))
                .forEach(key -> pending.computeIfPresent(
                        key,
                        (unused, list) -> without(
                                list,
                                old -> services.clock().since(old.madeAt()).compareTo(STANDBY_MEMORY) > 0)));
    }

    @Override
    public CompletableFuture<?> close() {
        return CompletableFuture.allOf(
                services.claims().held().stream().map(ledgers::lost).toArray(CompletableFuture<?>[]::new));
    }
}
