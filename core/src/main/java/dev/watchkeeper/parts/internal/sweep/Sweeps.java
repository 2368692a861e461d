package dev.watchkeeper.parts.internal.sweep;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Probe;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.HomeSite;
import dev.watchkeeper.parts.internal.evidence.OwnerLease;
import dev.watchkeeper.runtime.internal.Backoff;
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
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A controller's sweeps: one for each that it has declared, and one for all the outside systems that its objects name.
 */
public final class Sweeps<T extends HasMetadata> implements Part<T>, Claims.Listener {
    private static final Duration AGE_EVERY = Duration.ofMinutes(10);

    /** A system that objects name may be swept only much later, once another object names it, or by another replica. */
    private static final Duration RETENTION_FOR_NAMED = Duration.ofDays(1);

    private final List<SweepSpec> declared;
    private final List<Probe<T, OutsideSystem>> probes;
    private final HomeSite<T> home;
    private final Map<Key, List<OutsideSystem>> named = new ConcurrentHashMap<>();
    private final SweepServices<T> parts;
    private final List<Sweeper<T>> sweepers = new ArrayList<>();

    public Sweeps(
            ControllerKernel<T> kernel,
            List<SweepSpec> declared,
            List<Probe<T, OutsideSystem>> probes,
            @Nullable Receipts<T> receipts) {
        this.declared = declared;
        this.probes = probes;
        home = kernel.home;
        parts = new SweepServices<>(
                kernel.spec.name,
                kernel.primaries,
                receipts,
                kernel.services,
                kernel.queue,
                kernel.troubles,
                kernel.periodic);
        for (SweepSpec sweep : declared) {
            Set<OutsideSystem> only = Set.of(new OutsideSystem(unused -> sweep, ""));
            sweepers.add(new Sweeper<>(() -> only, true, parts));
        }
        if (!probes.isEmpty()) {
            sweepers.add(new Sweeper<>(
                    () -> named.values().stream().flatMap(List::stream).collect(Collectors.toSet()), false, parts));
        }
    }

    @Override
    public void start() {
        sweepers.forEach(Sweeper::start);
        if (parts.receipts() != null) {
            parts.periodic()
                    .every(AGE_EVERY, Trouble.Sort.UPKEEP, "its removal of old receipts", this::ageReceipts)
                    .runWithin(Duration.ZERO);
        }
    }

    @Override
    public CompletableFuture<?> lost(ShardClaim claim) {
        sweepers.forEach(Sweeper::lookSoon);
        return CompletableFuture.completedFuture(true);
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        Outcome outcome = next.run(turn);
        if (outcome.isDone() && !probes.isEmpty()) {
            T object = turn.owner.decode();
            List<OutsideSystem> systems = new ArrayList<>();
            for (Probe<T, OutsideSystem> probe : probes) {
                Optional.ofNullable(probe.read(object, turn)).ifPresent(systems::add);
            }
            if (!systems.equals(named.put(turn.owner.key(), systems))) {
                sweepers.forEach(Sweeper::lookInAMoment);
            }
        }
        return outcome;
    }

    @Override
    public void forget(Key key) {
        if (named.remove(key) != null) {
            sweepers.forEach(Sweeper::lookInAMoment);
        }
    }

    public boolean areNamedByObjects() {
        return !probes.isEmpty();
    }

    @Override
    public void acquired(ShardClaim claim) {
        sweepers.forEach(Sweeper::listSoon);
    }

    private List<SweptSystem<T>> systems() {
        return sweepers.stream().flatMap(sweeper -> sweeper.systems().stream()).toList();
    }

    /**
     * On the worker that holds the key, before its reconcile: a successor of the same name then restores what it needs.
     */
    @Override
    public void prepare(Attempt attempt, @Nullable Snapshot<T> object) throws InterruptedException {
        for (Sweeper<T> sweeper : sweepers) {
            for (SweptSystem<T> system : sweeper.withOrphans) {
                system.takeTurn(attempt.key, () -> home.deletions(attempt, attempt.requests::deleted));
            }
        }
    }

    /** The entries without an owner, as of the last listings. */
    public List<Orphan> orphans() {
        return systems().stream().flatMap(SweptSystem::orphans).distinct().toList();
    }

    public boolean areFullyKnown() {
        return sweepers.stream().allMatch(Sweeper::isFullyKnown);
    }

    /** Why the last removal of an entry failed, if it did. */
    public Optional<String> failure(Sweep.Entry entry) {
        return systems().stream()
                .flatMap(system -> system.failure(entry).stream())
                .findFirst();
    }

    /** Has an entry removed on a person's word. */
    public void approve(Sweep.Entry entry) {
        for (SweptSystem<T> system : systems()) {
            system.orphans()
                    .filter(orphan -> orphan.entry().equals(entry))
                    .forEach(orphan -> system.remove(orphan.as(Orphan.Standing.APPROVED)));
        }
    }

    private void ageReceipts() {
        Duration retention = Stream.concat(
                        declared.stream().map(sweep -> sweep.period().multipliedBy(2)),
                        Stream.of(probes.isEmpty() ? AGE_EVERY : RETENTION_FOR_NAMED))
                .reduce(Backoff::longer)
                .orElseThrow();
        List<SweptSystem<T>> systems = systems();
        for (OwnerLease receipt : parts.requiredReceipts().all().toList()) {
            Key key = receipt.owner().key();
            Snapshot<T> owner = parts.primaries().peek(key);
            try {
                if ((owner == null || !owner.uid().equals(receipt.ownerUid()))
                        && parts.services().isOurs(key)
                        && systems.stream().noneMatch(system -> system.mayHaveEntriesOf(key))) {
                    parts.requiredReceipts().age(receipt, retention, parts.permit());
                }
            } catch (ApiException | Refusal.Thrown e) {
                parts.deletions().log().debug("The receipt of {} stays for now", key, e);
            }
        }
    }

    @Override
    public CompletableFuture<?> close() {

        systems().forEach(SweptSystem::stop);
        return CompletableFuture.completedFuture(true);
    }
}
