package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.write.Fights;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** What diagnostics may ask of a controller. Nothing here changes it. */
public final class ControllerView<T extends HasMetadata> {
    /** A reconcile under way. */
    public record Running(Key key, Duration elapsed, Thread thread) {}

    private final ControllerKernel<T> kernel;
    private final ControllerServices services;

    private final Map<Key, Attempt> running;
    private final LongAdder droppedTriggers;

    ControllerView(ControllerKernel<T> kernel, Map<Key, Attempt> running, LongAdder droppedTriggers) {
        this.kernel = kernel;
        this.running = running;
        this.droppedTriggers = droppedTriggers;
        services = kernel.services;
    }

    public ControllerKernel<T> kernel() {
        return kernel;
    }

    public String name() {
        return services.qualified(kernel.spec.name);
    }

    public Kind<T> kind() {
        return kernel.spec.kind();
    }

    public int workerCount() {
        return kernel.spec.workers;
    }

    public WorkQueue.Stats queueStats() {
        return kernel.queue.stats();
    }

    public long droppedTriggers() {
        return droppedTriggers.sum();
    }

    public List<Running> running() {
        return running.values().stream()
                .map(attempt -> new Running(attempt.key, services.clock().since(attempt.startedAt), attempt.thread))
                .toList();
    }

    public List<Trouble> troubles() {
        return kernel.sites.stream()
                .flatMap(site -> site.troubles.all().stream())
                .map(trouble -> trouble.sort().isCleanup() ? sinceDeletion(trouble) : trouble)
                .toList();
    }

    /** Of a trouble that is an object's. */
    public static Key keyOf(Trouble trouble) {
        String[] parts = trouble.subject().split("/", 2);
        return parts.length == 2 ? new Key(parts[0], parts[1]) : new Key("", parts[0]);
    }

    /** A deletion may be older than this process. */
    public Trouble sinceDeletion(Trouble trouble) {
        Clock clock = services.clock();
        return ifOpen(
                () -> Optional.<Snapshot<T>>ofNullable(kernel.primaries.peek(keyOf(trouble)))
                        .flatMap(Snapshot::deletionTime)
                        .map(time -> Duration.between(time, clock.now()))
                        .filter(age -> age.compareTo(clock.since(trouble.since())) > 0)
                        .map(age -> trouble.startingAt(clock.nanos() - age.toNanos()))
                        .orElse(trouble),
                trouble);
    }

    /** By the object that is fought over. */
    public Map<String, List<Fights.Fight>> fights(Duration patience) {
        Map<String, List<Fights.Fight>> found = new TreeMap<>();
        kernel.sites.forEach(site -> site.fights
                .current(patience)
                .forEach(fight -> found.computeIfAbsent(fight.object() + site.suffix(), unused -> new ArrayList<>())
                        .add(fight)));
        return found;
    }

    /** What one of its parts cannot do without, such as a store. */
    public Optional<Trouble> failedCheck() {
        return kernel.parts(Trouble.Source.class)
                .flatMap(part -> part.trouble().stream())
                .map(found -> Trouble.of(Trouble.Sort.CHECK, name(), found.cause(), found.since()))
                .findFirst();
    }

    public List<Key> keys(Predicate<Key> wanted) {
        return ifOpen(() -> kernel.caches.allKeys().filter(wanted).distinct().toList(), List.of());
    }

    public long count(String state) {
        return kernel.troubles.count(state);
    }

    /** The controller may close at any moment. */
    public static <V> V ifOpen(Supplier<V> question, V otherwise) {
        try {
            return question.get();
        } catch (IllegalStateException closedOrNotSynced) {
            return otherwise;
        }
    }

    /** The member cluster that it runs in; empty at home. */
    public String member() {
        return services.member();
    }
}
