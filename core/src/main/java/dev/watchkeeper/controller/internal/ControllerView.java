package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.deletion.Orphan;
import dev.watchkeeper.controller.internal.member.MemberLinks;
import dev.watchkeeper.controller.internal.member.Site;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerParts;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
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

    private final Map<Key, Attempt> running;
    private final LongAdder droppedTriggers;

    ControllerView(
            ControllerParts<T> parts,
            WorkQueue<Key, Trigger> queue,
            Map<Key, Attempt> running,
            LongAdder droppedTriggers) {
        this.parts = parts;
        this.queue = queue;

        this.running = running;
        this.droppedTriggers = droppedTriggers;
        services = parts.home().services();
    }

    public String name() {
        return services.qualified(parts.home().spec().name);
    }

    public Kind<T> kind() {
        return parts.home().spec().kind();
    }

    public int workerCount() {
        return parts.home().spec().workers;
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

    public List<Trouble> troubles() {
        return Stream.concat(parts.troubles().all().stream(), parts.members().troubles())
                .toList();
    }

    public Optional<Trouble> trouble(Key key) {
        return Optional.ofNullable(parts.troubles().find(key));
    }

    private Stream<Site<T>> sites() {
        return Stream.concat(Stream.of(parts.home()), parts.members().sites());
    }

    /** By the object that is fought over. */
    public Map<String, List<Fights.Fight>> fights(Duration patience) {
        Map<String, List<Fights.Fight>> found = new TreeMap<>();
        sites().forEach(site -> site.fights()
                .current(patience)
                .forEach(fight -> found.computeIfAbsent(fight.object() + site.suffix(), unused -> new ArrayList<>())
                        .add(fight)));
        return found;
    }

    /** Why reconciles are waiting, in all namespaces or some. */
    public Optional<String> obstacle() {
        return parts.members().areKnown()
                ? ifOpen(parts.home().caches()::obstacle, Optional.empty())
                : Optional.of("the Secrets of the member clusters");
    }

    /** What is wrong with a cache that reconciles go on using. */
    public Optional<String> cacheProblem() {
        return ifOpen(parts.home().caches()::problem, Optional.empty());
    }

    public Optional<String> storeProblem() {
        return parts.deletes().storeProblem();
    }

    public List<Key> keys(Predicate<Key> wanted) {
        return ifOpen(() -> parts.home().caches().allKeys().filter(wanted).toList(), List.of());
    }

    public List<String> children(Key key) {
        return ifOpen(
                () -> Stream.ofNullable(parts.home().caches().primaries().peek(key))
                        .flatMap(owner -> sites().flatMap(
                                        site -> site.caches().allChildren(owner, site.claimant(owner)).stream()
                                                .map(child -> child.kind().name() + " " + child.key() + site.suffix())))
                        .distinct()
                        .sorted()
                        .toList(),
                List.of());
    }

    /** What its reconciles have written, and no cache holds as its child. */
    public List<String> uncachedChildren(Key key) {
        Set<String> cached = Set.copyOf(children(key));
        return parts.states().applied(key).stream()
                .filter(child -> !cached.contains(child) && !child.equals(kind().name() + " " + key))
                .sorted()
                .toList();
    }

    public List<String> references(Key key) {
        return parts.home().references().of(key);
    }

    /** The finalizers that hold an object which is being deleted; empty if it is not. */
    public Optional<List<String>> deletion(Key key) {
        return ifOpen(
                () -> Optional.<Snapshot<T>>ofNullable(
                                parts.home().caches().primaries().peek(key))
                        .filter(object -> object.deletionTime().isPresent())
                        .map(Snapshot::finalizers),
                Optional.empty());
    }

    public long count(String state) {
        return parts.troubles().count(state);
    }

    public List<Orphan> orphans() {
        return parts.sweepers().orphans();
    }

    /** Whether {@link #orphans()} rests on a complete listing of every outside system. */
    public boolean knowsAllOrphans() {
        return parts.sweepers().areFullyKnown()
                && (parts.home().spec().systems.isEmpty() || obstacle().isEmpty());
    }

    public Optional<String> removalFailure(Sweep.Entry entry) {
        return parts.sweepers().failure(entry);
    }

    public List<MemberLinks.Absence> absences() {
        return parts.members().absences();
    }

    public int shardOf(Key key) {
        return services.shardOf(key);
    }

    /** Whether its own kind is optional, and not there. */
    public boolean isDormant() {
        InformerHandle<T> primaries = parts.home().caches().primaries();
        return ifOpen(() -> primaries.isOptional() && primaries.coverage("").isUnavailable(), false);
    }

    /** With divided caches, only the server knows whether another replica has an object. The namespace may be empty. */
    public List<Key> keysElsewhere(String namespace, String name) {
        if (!services.claims().partitioning().dividesCaches()) {
            return List.of();
        }
        Set<String> namespaces = !namespace.isEmpty()
                ? Set.of(namespace)
                : parts.home().caches().primaries().spec().namespaces() instanceof NamespaceChoice.Fixed fixed
                                && !fixed.names().isEmpty()
                        ? fixed.names()
                        : parts.home().caches().primaries().spec().namespaces()
                                        instanceof NamespaceChoice.Mutable chosen
                                ? chosen.names()
                                : Set.of("");
        return namespaces.stream()
                .limit(20)
                .flatMap(each -> services.clients().keysNamed(kind(), each, name).stream())
                .filter(key -> !services.isOurs(key))
                .toList();
    }

    /** When a key runs again, in words. */
    public String next(Key key) {
        Attempt attempt = running.get(key);
        Optional<WorkQueue.Item<Key, Trigger>> pending = queue.pending(key);
        if (attempt != null) {
            return "running for " + Durations.text(services.clock().since(attempt.startedAt));
        }
        Refusal refusal = ifOpen(() -> Optional.ofNullable(parts.refusal(key)), Optional.<Refusal>empty())
                .orElse(null);
        if (refusal != null) {
            return (refusal.reason().isWait() ? "" : "not here: ") + refusal.message();
        }
        if (pending.isPresent()) {
            Duration waited = Duration.ofNanos(pending.get().waited());
            return pending.get().reasons().stream().map(Trigger::toString).collect(Collectors.joining(", "))
                    + (waited.isNegative()
                            ? " in " + Durations.text(waited.negated())
                            : ", waiting for a worker for " + Durations.text(waited));
        }
        return ifOpen(() -> parts.home().caches().primaries().peek(key) != null, false)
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
        return parts.home().services().member();
    }
}
