package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerParts;
import dev.watchkeeper.controller.internal.reconcile.FailingObject;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What diagnostics may ask of a controller. Nothing here changes it. */
public final class ControllerView<T extends HasMetadata> {
    /** A reconcile under way. */
    public record Running(Key key, Duration elapsed, Thread thread) {}

    private final ControllerParts<T> parts;
    private final ControllerServices services;
    private final WorkQueue<Key, Trigger> queue;
    private final Workers workers;
    private final Map<Key, Attempt> running;
    private final LongAdder droppedTriggers;

    ControllerView(
            ControllerParts<T> parts,
            WorkQueue<Key, Trigger> queue,
            Workers workers,
            Map<Key, Attempt> running,
            LongAdder droppedTriggers) {
        this.parts = parts;
        this.queue = queue;
        this.workers = workers;
        this.running = running;
        this.droppedTriggers = droppedTriggers;
        services = parts.services();
    }

    public String name() {
        return services.qualified(parts.spec().name);
    }

    public Kind<T> kind() {
        return parts.spec().kind();
    }

    public int workerCount() {
        return parts.spec().workers;
    }

    public WorkQueue.Stats queueStats() {
        return queue.stats();
    }

    public long droppedTriggers() {
        return droppedTriggers.sum();
    }

    public List<Running> running() {
        return running.values().stream()
                .map(attempt -> new Running(attempt.key, services.clock().since(attempt.startedAt), attempt.thread))
                .toList();
    }

    public List<FailingObject> failingObjects() {
        return parts.states().failing();
    }

    public Optional<FailingObject> failure(Key key) {
        return Optional.ofNullable(parts.states().find(key)).map(state -> state.failure);
    }

    public List<Fights.Fight> fights(Duration patience) {
        return Stream.concat(
                        parts.fights().current(patience).stream(),
                        parts.members().fights(patience))
                .toList();
    }

    /** Why reconciles are waiting, in all namespaces or some. */
    public Optional<String> obstacle() {
        return parts.members().areKnown()
                ? ifOpen(parts.caches()::obstacle, Optional.empty())
                : Optional.of("the Secrets of the member clusters");
    }

    /** What is wrong with a cache that reconciles go on using. */
    public Optional<String> cacheProblem() {
        return ifOpen(parts.caches()::problem, Optional.empty());
    }

    public Optional<String> storeProblem() {
        return parts.deletes() == null ? Optional.empty() : parts.deletes().problem();
    }

    public List<String> brakes() {
        return parts.sweepers().stream()
                .flatMap(sweeper -> sweeper.braking().stream())
                .toList();
    }

    public List<Key> keys(Predicate<Key> wanted) {
        return ifOpen(() -> parts.caches().allKeys().filter(wanted).toList(), List.of());
    }

    public List<String> children(Key key) {
        return ifOpen(
                () -> {
                    Snapshot<T> owner = parts.caches().primaries().peek(key);
                    return owner == null
                            ? List.<String>of()
                            : Stream.concat(
                                            parts.caches().allChildren(owner).stream()
                                                    .map(child -> child.kind().name() + " " + child.key()),
                                            parts.members().children(owner))
                                    .distinct()
                                    .sorted()
                                    .toList();
                },
                List.of());
    }

    /** When a key runs again, in words. */
    public String next(Key key) {
        Attempt attempt = running.get(key);
        Optional<WorkQueue.Item<Key, Trigger>> pending = queue.pending(key);
        if (attempt != null) {
            return "running for " + Durations.text(services.clock().since(attempt.startedAt));
        }
        if (services.claimOn(key) == null) {
            return "not here: this process does not hold its Lease";
        }
        if (workers.isParked(key)) {
            return "waiting for " + obstacle().orElse("its caches");
        }
        if (pending.isPresent()) {
            Duration waited = Duration.ofNanos(pending.get().waited());
            return pending.get().reasons().stream().map(Trigger::toString).collect(Collectors.joining(", "))
                    + (waited.isNegative()
                            ? " in " + Durations.text(waited.negated())
                            : ", waiting for a worker for " + Durations.text(waited));
        }
        return ifOpen(() -> parts.caches().primaries().peek(key) != null, false)
                ? "not until it changes"
                : "nothing: the object is gone";
    }

    /** The controller may close at any moment. */
    private static <V> V ifOpen(Supplier<V> question, V otherwise) {
        try {
            return question.get();
        } catch (IllegalStateException closedOrNotSynced) {
            return otherwise;
        }
    }

    /** The member cluster that it runs in; empty at home. */
    public String member() {
        return parts.services().member();
    }
}
