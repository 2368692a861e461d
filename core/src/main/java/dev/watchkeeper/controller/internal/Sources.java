package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.DeliverySpec;
import dev.watchkeeper.informer.internal.Handle;
import dev.watchkeeper.informer.internal.Informers;
import dev.watchkeeper.informer.internal.Mailbox;
import dev.watchkeeper.informer.internal.WatchSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A controller's informers, and the handlers that turn their changes into keys on its queue. */
final class Sources<T extends HasMetadata> implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Sources.class);
    static final Trigger START = new Trigger(Trigger.Type.START, "", "");
    private static final Trigger RESYNC = new Trigger(Trigger.Type.RESYNC, "", "");

    private record Binding<S extends HasMetadata>(
            Handle<S> cache, @Nullable Mailbox<S> mailbox) {}

    private final Blueprint<T> blueprint;
    private final Informers informers;
    private final Threads threads;
    private final AtomicBoolean resyncDue = new AtomicBoolean();
    private final WorkQueue<Key, Trigger> queue;
    private final Echoes echoes;
    private final ThrottledLog failureLog = new ThrottledLog(log, Clock.SYSTEM);
    private final List<Binding<?>> bindings = new CopyOnWriteArrayList<>();
    private final Map<SourceSpec<T, ?>, Binding<?>> bySource = new ConcurrentHashMap<>();
    final Handle<T> primaries;
    /**
     * With a finalizer and a selector: all objects' metadata, so that one that left the selector can still be let go.
     */
    final @Nullable Handle<T> unselected;

    Sources(Blueprint<T> blueprint, Services services, WorkQueue<Key, Trigger> queue, Echoes echoes) {
        this.blueprint = blueprint;
        this.informers = services.informers();
        this.threads = services.threads();
        this.queue = queue;
        this.echoes = echoes;
        primaries = informers.handle(blueprint.watch).filled();
        unselected = blueprint.finalizer != null && primaries.spec().canBeLeft()
                ? informers.handle(primaries.spec().unfilteredMetadata())
                : null;
    }

    /**
     * {@code observer} sees each change of the controller's own kind first, and returns true to let it pass any filter.
     */
    void bind(Predicate<Change.OfObject<T>> observer) {
        DeliverySpec delivery = DeliverySpec.COALESCED.named(blueprint.name);
        bindings.add(new Binding<>(
                primaries,
                primaries.listen(
                        delivery.withResync(blueprint.resync),
                        change -> {
                            if (change instanceof Change.OfObject<T> about) {
                                onPrimary(about, observer.test(about));
                            }
                        },
                        blueprint.onDeleted != null)));
        if (unselected != null) {
            bindings.add(new Binding<>(
                    unselected,
                    unselected.listen(
                            delivery,
                            change -> {
                                if (change instanceof Change.OfObject<T> about && awaitsCleanup(about.object())) {
                                    enqueue(about.object().key(), about, Duration.ZERO);
                                }
                            },
                            false)));
        }
        blueprint.sources.forEach(this::add);
        blueprint.reads.forEach(
                watch -> bindings.add(new Binding<>(informers.handle(watch).filled(), null)));
    }

    private void onPrimary(Change.OfObject<T> change, boolean forced) {
        Snapshot<T> object = change.object();
        Finalizer<T> finalizer = blueprint.finalizer;
        boolean structural = change instanceof Change.Deleted
                || change instanceof Change.Resynced
                || (finalizer != null
                        && change instanceof Change.Updated<T> update
                        && !finalizer.isCurrent(object)
                        && finalizer.isOn(update.previous().finalizers()))
                || awaitsCleanup(object);
        if (change instanceof Change.Deleted) {
            queue.add(object.key(), trigger(change), WorkQueue.Priority.URGENT, Duration.ZERO);
        } else if (forced || structural || passes(blueprint.filter, change)) {
            enqueue(object.key(), change, Duration.ZERO);
        }
    }

    boolean awaitsCleanup(Snapshot<T> object) {
        return blueprint.finalizer != null
                && object.deletionTime().isPresent()
                && blueprint.finalizer.isOn(object.finalizers());
    }

    synchronized <S extends HasMetadata> void add(Source<T, S> added) {
        var source = (SourceSpec<T, S>) added;
        if (bySource.containsKey(source)) {
            throw new IllegalArgumentException(
                    "the controller " + blueprint.name + " already has this source of " + source.watch.kind());
        }
        Mapping<T, S> mapping = source.mapping;
        if (mapping instanceof Mapping.ByReference<T, S> reference) {
            primaries.addIndex(reference.index());
        }
        Handle<S> cache = informers.handle(source.watch);
        var binding = new Binding<>(
                cache,
                cache.listen(
                        DeliverySpec.COALESCED.named(blueprint.name),
                        change -> {
                            if (hidesStates(change)) {
                                resyncSoon();
                            }
                            if (change instanceof Change.OfObject<S> about && passes(source.filter, change)) {
                                Set<Key> keys = new HashSet<>(keys(mapping, about.object()));
                                if (change instanceof Change.Updated<S> update) {
                                    keys.addAll(keys(mapping, update.previous()));
                                }
                                // An object that is not cached yet will be reconciled when it is.
                                keys.stream()
                                        .filter(key -> primaries.peek(key) != null)
                                        .forEach(key -> enqueue(key, about, source.delay));
                            }
                        },
                        false));
        bySource.put(source, binding);
        bindings.add(binding);
    }

    /**
     * A state that no handler saw may have concerned any object: a child that came and went, or a label that moved
     * twice.
     */
    private static boolean hidesStates(Change<?> change) {
        return change instanceof Change.Gap
                || (change instanceof Change.Added<?> added && added.coalesced())
                || (change instanceof Change.Updated<?> updated && updated.coalesced())
                || (change instanceof Change.Deleted<?> deleted && deleted.coalesced());
    }

    private void resyncSoon() {
        if (resyncDue.compareAndSet(false, true)) {
            var unused = threads.schedule(Duration.ofSeconds(1), () -> {
                resyncDue.set(false);
                if (!primaries.isClosed()) {
                    allKeys().forEach(key -> queue.add(key, RESYNC, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
                }
            });
        }
    }

    synchronized void remove(Source<T, ?> removed) {
        var source = (SourceSpec<T, ?>) removed;
        Binding<?> binding = bySource.remove(source);
        if (binding != null) {
            bindings.remove(binding);
            binding.cache().close();
            if (source.mapping instanceof Mapping.ByReference<T, ?> reference) {
                primaries.removeIndex(reference.index());
            }
        }
    }

    private <S extends HasMetadata> Collection<Key> keys(Mapping<T, S> mapping, Snapshot<S> object) {
        try {
            return mapping.keys(object, primaries);
        } catch (RuntimeException e) {
            failureLog.warn(
                    "A mapper of " + blueprint.name + " failed on " + object + ", so that change triggers nothing", e);
            return List.of();
        }
    }

    /** A filter that fails lets the change pass: a needless reconcile is harmless, and a missed one is not. */
    private <S extends HasMetadata> boolean passes(Predicate<Change<S>> filter, Change<S> change) {
        try {
            return filter.test(change);
        } catch (RuntimeException e) {
            failureLog.warn("A filter of " + blueprint.name + " failed on " + change, e);
            return true;
        }
    }

    private void enqueue(Key key, Change.OfObject<?> change, Duration delay) {
        if (change instanceof Change.Resynced) {
            queue.add(key, RESYNC, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
        } else if (change instanceof Change.Added<?> added && added.initial()) {
            queue.add(key, START, WorkQueue.Priority.BACKGROUND, Duration.ZERO);
        } else {
            echoes.unlessEcho(key, change, () -> queue.add(key, trigger(change), WorkQueue.Priority.URGENT, delay));
        }
    }

    private static Trigger trigger(Change.OfObject<?> change) {
        return new Trigger(
                Trigger.Type.CHANGE,
                change.object().kind().name(),
                change.object().key().toString());
    }

    /** Every cached key that may need work. */
    Stream<Key> allKeys() {

        return Stream.concat(
                        primaries.peekAll("").stream(),
                        Stream.ofNullable(unselected)
                                .flatMap(cache -> cache.peekAll("").stream())
                                .filter(this::awaitsCleanup))
                .map(Snapshot::key);
    }

    /** Whether every cache is usable for this namespace, and its first state has been turned into keys. */
    boolean areReadyFor(String namespace) {
        for (Binding<?> binding : bindings) {
            if (!binding.cache().isReadyFor(namespace)
                    || (binding.mailbox() != null && binding.mailbox().isStarting())) {
                return false;
            }
        }
        return true;
    }

    /** What keeps the controller from running in some namespace, if anything. */
    Optional<String> obstacle() {
        return bindings.stream()
                .map(Binding::cache)
                .filter(cache -> !cache.isReadyFor(""))
                .findFirst()
                .map(cache -> cache.spec().kind() + ": " + cache.problem().orElse("not synced yet"));
    }

    /** Brings the caches of one kind, or of all if it is null, up to a consistent read made after {@code since}. */
    void catchUp(@Nullable Kind<?> kind, String namespace, long since) throws InterruptedException {
        for (Binding<?> binding : bindings) {
            if (kind == null || binding.cache().spec().kind().name().equals(kind.name())) {
                binding.cache().catchUp(namespace, since);
            }
        }
    }

    /** Every cache of a kind that the user has declared; at least one. */
    @SuppressWarnings("unchecked") // Equal kinds have the same class.
    <S extends HasMetadata> List<Handle<S>> caches(Kind<S> kind) {
        List<Handle<S>> found = new ArrayList<>();
        for (Binding<?> binding : bindings) {
            if (binding.cache().spec().kind().equals(kind) && !binding.cache().equals(unselected)) {
                found.add((Handle<S>) binding.cache());
            }
        }
        if (found.isEmpty()) {
            throw new IllegalArgumentException("the controller " + blueprint.name + " does not cache " + kind
                    + ": declare it with reads(...), or make a live read with context.fetch(...)");
        }
        return found;
    }

    /** The cache of a kind that holds all that the others do. Any other would pass off a part as the whole. */
    <S extends HasMetadata> Handle<S> cache(Kind<S> kind) {
        List<Handle<S>> found = caches(kind);
        return found.size() == 1
                ? found.get(0)
                : found.stream()
                        .filter(cache ->
                                found.stream().allMatch(other -> cache.spec().includes(other.spec())))
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException("the controller " + blueprint.name
                                + " has different caches of " + kind + ", "
                                + found.stream().map(Handle::spec).toList() + ": name one with context.cache(watch)"));
    }

    <S extends HasMetadata> Handle<S> cache(Watch<S> watch) {
        WatchSpec<S> wanted = informers.complete(watch);
        return caches(watch.kind()).stream()
                .filter(cache -> cache.spec().equals(wanted))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("the controller " + blueprint.name + " does not cache "
                        + wanted + ": declare it with reads(...)"));
    }

    @SuppressWarnings("unchecked") // Filtered by its class.
    <S extends HasMetadata> Source<T, S> only(Class<S> type) {
        List<SourceSpec<T, ?>> found = bySource.keySet().stream()
                .filter(source -> source.watch.kind().type().equals(type))
                .toList();
        if (found.size() != 1) {
            throw new IllegalArgumentException(
                    "the controller " + blueprint.name + " has " + found.size() + " sources of " + type.getSimpleName()
                            + (found.isEmpty()
                                    ? ": add one with owns or watches, or make a live read with context.fetchAll(...)"
                                    : ": name one with related(source)"));
        }
        return (Source<T, S>) found.get(0);
    }

    @SuppressWarnings("unchecked") // add() files each binding under its own source.
    <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> named, Snapshot<T> primary) {
        var source = (SourceSpec<T, S>) named;
        var binding = (Binding<S>) bySource.get(source);
        if (binding == null) {
            throw new IllegalArgumentException("that source of " + source.watch.kind()
                    + " has not been added to the controller " + blueprint.name);
        }
        return source.mapping.related(primary, binding.cache());
    }

    @Override
    public void close() {
        for (int i = bindings.size() - 1; i >= 0; i--) {
            bindings.get(i).cache().close();
        }
    }
}
