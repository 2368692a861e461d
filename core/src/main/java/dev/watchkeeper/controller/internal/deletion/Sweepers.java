package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SweepSpec;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A controller's sweeps: one for each that it has declared, and one for all the outside systems that its objects name.
 */
public final class Sweepers<T extends HasMetadata> {
    private static final Duration AGE_EVERY = Duration.ofMinutes(10);

    /** A system that objects name may be swept only much later, once another object names it, or by another replica. */
    private static final Duration RETENTION_FOR_NAMED = Duration.ofDays(1);

    private final ControllerSpec<T> spec;
    private final SweepServices<T> parts;
    private final List<Sweeper<T>> sweepers = new ArrayList<>();
    private final List<Scheduler.Task> loops = new CopyOnWriteArrayList<>();

    public Sweepers(ControllerSpec<T> spec, Supplier<Set<ControllerSpec.OutsideSystem>> named, SweepServices<T> parts) {
        this.spec = spec;
        this.parts = parts;
        for (SweepSpec sweep : spec.sweeps) {
            Set<ControllerSpec.OutsideSystem> only = Set.of(new ControllerSpec.OutsideSystem(unused -> sweep, ""));
            sweepers.add(new Sweeper<>(() -> only, true, parts));
        }
        if (!spec.systems.isEmpty()) {
            sweepers.add(new Sweeper<>(named, false, parts));
        }
    }

    public void start() {
        Scheduler scheduler = parts.services().scheduler();
        sweepers.forEach(sweeper -> loops.add(scheduler.loop(spec.name + "-sweeps", sweeper)));
        if (spec.needsReceipts()) {
            loops.add(scheduler.loop(spec.name + "-receipts", this::ageReceipts));
        }
    }

    public void sweepSoon() {
        sweepers.forEach(Sweeper::sweepSoon);
    }

    private List<SweptSystem<T>> systems() {
        return sweepers.isEmpty()
                ? List.of()
                : sweepers.stream()
                        .flatMap(sweeper -> sweeper.systems().stream())
                        .toList();
    }

    /**
     * On the worker that holds the key, before its reconcile: a successor of the same name then restores what it needs.
     */
    public void takeTurn(Key key, Supplier<Deletions> deletions) throws InterruptedException {
        for (SweptSystem<T> system : systems()) {
            system.takeTurn(key, deletions);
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

    private Duration ageReceipts() {
        Duration retention = Stream.concat(
                        spec.sweeps.stream().map(sweep -> sweep.period().multipliedBy(2)),
                        Stream.of(spec.systems.isEmpty() ? AGE_EVERY : RETENTION_FOR_NAMED))
                .reduce(Backoff::longer)
                .orElseThrow();
        List<SweptSystem<T>> systems = systems();
        for (OwnerLease receipt : parts.receipts().all().toList()) {
            Key key = receipt.owner().key();
            Snapshot<T> owner = parts.primaries().peek(key);
            try {
                if ((owner == null || !owner.uid().equals(receipt.ownerUid()))
                        && parts.services().isOurs(key)
                        && systems.stream().noneMatch(system -> system.mayHaveEntriesOf(key))) {
                    parts.receipts().age(receipt, retention, parts.permit());
                }
            } catch (ApiException | Refusal.Thrown e) {
                parts.deletions().log().debug("The receipt of {} stays for now", key, e);
            }
        }
        return AGE_EVERY;
    }

    public void stop() {
        loops.forEach(Scheduler.Task::cancel);
        systems().forEach(SweptSystem::stop);
    }
}
