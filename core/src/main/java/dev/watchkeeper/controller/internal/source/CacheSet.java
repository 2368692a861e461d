package dev.watchkeeper.controller.internal.source;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.CacheView;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.delivery.Mailbox;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A controller's caches in one cluster: which it has, whether they can be relied on, and which one answers a question.
 */
public final class CacheSet<T extends HasMetadata> {
    /** {@code source} is null for the controller's own kind, and {@code mailbox} for a cache that triggers nothing. */
    public record Entry<T extends HasMetadata, S extends HasMetadata>(
            InformerHandle<S> cache,
            @Nullable SourceSpec<T, S> source,
            @Nullable Mailbox<S> mailbox) {
        boolean isElsewhere() {
            return source != null && source.isOfChildrenElsewhere();
        }

        /** Children elsewhere may be in any namespace. So may what is watched only in namespaces other than this. */
        String namespaceFor(String owners) {
            return isElsewhere() || cache.coverage(owners) == Coverage.NOT_WATCHED ? "" : owners;
        }

        /** A namespace of children elsewhere that is forbidden holds up only the cleanups. */
        boolean isReadyFor(String namespace) {
            Coverage coverage = cache.coverage(namespaceFor(namespace));
            return coverage.isFollowed()
                    || (coverage.isUnavailable()
                            && (cache.isOptional()
                                    || (isElsewhere()
                                            && cache.coverage(namespace).isFollowed())));
        }
    }

    private final ControllerSpec<T> spec;
    private final InformerRegistry informers;
    private final List<Entry<T, ?>> entries = new CopyOnWriteArrayList<>();
    private final InformerHandle<T> primaries;
    private final List<Supplier<Stream<Key>>> moreKeys = new CopyOnWriteArrayList<>();
    private volatile Function<Key, @Nullable Snapshot<T>> unselected = key -> null;
    private final List<InformerHandle<?>> hidden = new CopyOnWriteArrayList<>();

    /** {@code primaries} are the controller's own objects, which are at home. */
    public CacheSet(ControllerSpec<T> spec, InformerRegistry informers, InformerHandle<T> primaries) {
        this.spec = spec;
        this.informers = informers;
        this.primaries = primaries;
    }

    <S extends HasMetadata> InformerHandle<S> open(Watch<S> watch) {
        return new InformerHandle<>(informers, watch).filled();
    }

    /** A cache for the runtime's own use. Reconciles wait for it as for any other, and users cannot read it. */
    public <S extends HasMetadata> InformerHandle<S> openPrivate(
            Watch<S> watch, Handler<S> handler, boolean everyDelete) {
        InformerHandle<S> cache = open(watch);
        hidden.add(cache);
        add(new Entry<>(cache, null, cache.listen(DeliverySpec.COALESCED.named(spec.name), handler, everyDelete)));
        return cache;
    }

    public InformerHandle<T> primaries() {
        return primaries;
    }

    /** A cache that has every object of a kind in a namespace, whole, for as long as the controller runs. */
    public Optional<InformerHandle<?>> holdingAll(Kind<?> kind, String namespace) {
        return entries.stream()
                .filter(entry -> entry.source() == null || spec.home.sources.contains(entry.source()))
                .<InformerHandle<?>>map(Entry::cache)
                .filter(cache -> cache.spec().kind().equals(kind)
                        && cache.spec().isWhole()
                        && cache.coverage(namespace).isFollowed())
                .findFirst();
    }

    public Stream<Entry<T, ?>> entries() {
        return entries.stream();
    }

    void add(Entry<T, ?> entry) {
        entries.add(entry);
    }

    @SuppressWarnings("unchecked") // An entry is filed with its own source.
    <S extends HasMetadata> Optional<Entry<T, S>> find(Source<T, S> source) {
        return entries.stream()
                .filter(entry -> source.equals(entry.source()))
                .findFirst()
                .map(entry -> (Entry<T, S>) entry);
    }

    void remove(Entry<T, ?> entry) {
        entries.remove(entry);
        var unused = entry.cache().close();
    }

    /** For keys that need a turn although the controller's watch has no object there. */
    public void addKeys(Supplier<Stream<Key>> keys) {
        moreKeys.add(keys);
    }

    /** For objects that need a turn although the controller's watch no longer selects them. */
    public void findUnselectedBy(Function<Key, @Nullable Snapshot<T>> lookup) {
        unselected = lookup;
    }

    public @Nullable Snapshot<T> unselected(Key key) {
        return unselected.apply(key);
    }

    /** Every key that may need work. */
    public Stream<Key> allKeys() {
        return Stream.concat(
                primaries.peekAll().stream().map(Snapshot::key),
                moreKeys.stream().flatMap(Supplier::get));
    }

    /** Whether every cache is usable for this namespace, and its first state has been turned into keys. */
    public boolean areReadyFor(String namespace) {
        for (Entry<T, ?> entry : entries) {
            if (!entry.isReadyFor(namespace)
                    || (entry.mailbox() != null && entry.mailbox().isStarting())) {
                return false;
            }
        }
        return true;
    }

    /** What keeps the controller from running in some namespace, if anything. */
    public Optional<String> obstacle() {
        return entries.stream()
                .filter(entry -> !entry.isReadyFor(""))
                .map(Entry::cache)
                .findFirst()
                .map(cache ->
                        cache.trouble().map(Trouble::line).orElse(cache.spec().kind() + ": not synced yet"));
    }

    /** What is wrong with a cache that it needs, even if reconciles go on using that. */
    public Optional<Trouble> trouble() {
        return entries.stream()
                .map(Entry::cache)
                .filter(cache -> cache.equals(primaries)
                        || !cache.isOptional()
                        || !cache.coverage("").isUnavailable())
                .flatMap(cache -> cache.trouble().stream())
                .findFirst();
    }

    /** Brings every cache up to a consistent read made after {@code since}. */
    public void catchUp(String namespace, long since) throws InterruptedException {
        for (Entry<T, ?> entry : entries) {
            entry.cache().catchUp(entry.isElsewhere() ? "" : namespace, since);
        }
    }

    /** The caches on which a reconcile of this object may base its writes. */
    public CacheView viewFor(Snapshot<T> reconciled, Predicate<Target<?>> isReconciled) {
        return (target, labels) -> {
            boolean self = isReconciled.test(target);
            Packed<?> found = self ? ownState(target) : null;
            for (int i = 0; found == null && i < entries.size(); i++) {
                found = ifTriggering(entries.get(i), target, reconciled);
            }
            if (found != null) {
                return Observed.cached(found);
            }
            return !self && isKnownAbsent(target, labels) ? Observed.absent(false) : null;
        };
    }

    /**
     * A filter may drop a change, which is no different from its coming a moment later, unless another source saw it
     * first.
     */
    private @Nullable Packed<T> ownState(Target<?> target) {
        boolean overtaken = spec.filter != null
                && entries.stream()
                        .anyMatch(entry ->
                                entry.source() != null && entry.cache().spec().isOf(target.kind()));
        return overtaken ? null : whole(primaries, target);
    }

    private <S extends HasMetadata> @Nullable Packed<S> ifTriggering(
            Entry<T, S> entry, Target<?> target, Snapshot<T> reconciled) {
        SourceSpec<T, S> source = entry.source();
        Packed<S> object = source == null || source.filter != null ? null : whole(entry.cache(), target);
        try {
            return object != null && requireNonNull(source).mapping.concerns(object, reconciled, primaries)
                    ? object
                    : null;
        } catch (Throwable mapperFailed) {
            return null; // It triggers nothing then, and the router has said so.
        }
    }

    private static boolean follows(InformerHandle<?> cache, Target<?> target) {
        return cache.spec().isOf(target.kind())
                && cache.coverage(target.key().namespace()).isFollowed();
    }

    private static <S extends HasMetadata> @Nullable Packed<S> whole(InformerHandle<S> cache, Target<?> target) {
        Packed<S> object = follows(cache, target) ? cache.peek(target.key()) : null;
        return object == null || object.isPartial() ? null : object;
    }

    /** This only saves a read: the server holds the apply to it. */
    private boolean isKnownAbsent(Target<?> target, Supplier<Map<String, String>> labels) {
        return informers.cached(target.kind(), target.key()).isEmpty()
                && entries.stream()
                        .map(Entry::cache)
                        .anyMatch(cache -> follows(cache, target)
                                && cache.spec().fields().text().isEmpty()
                                && cache.spec().labels().matches(labels.get()));
    }

    /** Every cache of a kind that the user has declared; at least one. */
    @SuppressWarnings("unchecked") // Equal kinds have the same class.
    public <S extends HasMetadata> List<InformerHandle<S>> all(Kind<S> kind) {
        List<InformerHandle<S>> found = new ArrayList<>();
        for (Entry<T, ?> entry : entries) {
            if (entry.cache().spec().kind().equals(kind) && !hidden.contains(entry.cache())) {

                found.add((InformerHandle<S>) entry.cache());
            }
        }
        if (found.isEmpty()) {
            throw new IllegalArgumentException("the controller " + spec.name + " does not cache " + kind
                    + ": declare it with reads(...), or make a live read with context.fetch(...)");
        }
        return found;
    }

    /** The cache of a kind that holds all that the others do. Any other would pass off a part as the whole. */
    public <S extends HasMetadata> InformerHandle<S> widest(Kind<S> kind) {
        List<InformerHandle<S>> found = all(kind);
        // Children elsewhere are found through related(), unless they are all that there is of the kind.
        if (found.size() > 1 && !elsewhere().containsAll(found)) {
            found.removeAll(elsewhere());
        }
        return found.size() == 1
                ? found.get(0)
                : found.stream()
                        .filter(cache ->
                                found.stream().allMatch(other -> cache.spec().includes(other.spec())))
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException("the controller " + spec.name
                                + " has different caches of " + kind + ", "
                                + found.stream().map(InformerHandle::spec).toList()
                                + ": name one with context.cache(watch)"));
    }

    public <S extends HasMetadata> InformerHandle<S> named(Watch<S> watch) {
        WatchSpec<S> wanted = informers.complete(watch);
        return all(watch.kind()).stream()
                .filter(cache -> cache.spec().equals(wanted))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the controller " + spec.name + " does not cache " + wanted + ": declare it with reads(...)"));
    }

    /** The caches of children elsewhere. */
    public List<InformerHandle<?>> elsewhere() {
        return entries.stream()
                .filter(Entry::isElsewhere)
                .<InformerHandle<?>>map(Entry::cache)
                .toList();
    }

    /** The caches of children that have a reference to their owner. */
    public List<InformerHandle<?>> beside() {
        return entries.stream()
                .filter(entry -> entry.source() != null && entry.source().isOfChildren() && !entry.isElsewhere())
                .<InformerHandle<?>>map(Entry::cache)
                .toList();
    }

    /** What one cache has of an object's children, as far as a cache can tell. */
    public List<? extends Snapshot<?>> childrenIn(InformerHandle<?> cache, Snapshot<T> owner, Claimant we) {
        return entries.stream()
                .filter(entry -> entry.cache().equals(cache) && entry.isElsewhere())
                .findFirst()
                .<List<? extends Snapshot<?>>>map(entry -> related(requireNonNull(entry.source()), owner, we))
                .orElseGet(() -> cache.ownedBy(owner.namespace(), owner.uid()));
    }

    public List<Snapshot<?>> allChildren(Snapshot<T> owner, Claimant we) {
        return entries.stream()
                .filter(entry -> entry.source() != null && entry.isReadyFor(owner.namespace()))
                .<Snapshot<?>>flatMap(entry -> childrenIn(entry.cache(), owner, we).stream())
                .filter(child -> Ownership.of(we, child.kind(), Observed.cached(Packed.of(child)))
                        .mayBeOurs())
                .toList();
    }

    /** What the sources of a class map to an object: its one ordinary source, and those of children elsewhere. */
    @SuppressWarnings("unchecked") // Filtered by its class.
    public <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type, Snapshot<T> primary, Claimant we) {
        List<Entry<T, ?>> found = entries.stream()
                .filter(entry -> entry.source() != null
                        && entry.cache().spec().kind().type().equals(type))
                .toList();
        long ordinary = found.stream().filter(entry -> !entry.isElsewhere()).count();
        if (ordinary > 1 || found.isEmpty()) {
            throw new IllegalArgumentException(
                    "the controller " + spec.name + " has " + ordinary + " sources of " + type.getSimpleName()
                            + (found.isEmpty()
                                    ? ": add one with owns or watches, or make a live read with context.fetchAll(...)"
                                    : ": name one with related(source)"));
        }
        return found.stream()
                .flatMap(entry -> related((Source<T, S>) requireNonNull(entry.source()), primary, we).stream())
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> named, Snapshot<T> primary, Claimant we) {
        var source = (SourceSpec<T, S>) named;
        InformerHandle<S> cache = find(source)
                .orElseThrow(() -> new IllegalArgumentException(
                        "that source of " + source.watch.kind() + " has not been added to the controller " + spec.name))
                .cache();
        return source.mapping.related(primary, cache).stream()
                .filter(object -> !source.isOfChildren() || Ownership.isDependent(we, object))
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    /** Completes when the informers that nobody else uses have stopped. */
    public CompletableFuture<?> close() {
        List<Entry<T, ?>> lastFirst = new ArrayList<>(entries);
        Collections.reverse(lastFirst);
        return CompletableFuture.allOf(
                lastFirst.stream().map(entry -> entry.cache().close()).toArray(CompletableFuture<?>[]::new));
    }
}
