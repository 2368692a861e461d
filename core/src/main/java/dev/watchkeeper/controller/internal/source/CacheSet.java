package dev.watchkeeper.controller.internal.source;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.CacheView;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.OwnerMark;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SourceSpec;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.informer.internal.delivery.Mailbox;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A controller's caches: which it has, whether they can be relied on, and which one answers a question. */
public final class CacheSet<T extends HasMetadata> {
    /** {@code source} is null for the controller's own kind, and {@code mailbox} for a cache that triggers nothing. */
    public record Member<T extends HasMetadata, S extends HasMetadata>(
            InformerHandle<S> cache,
            @Nullable SourceSpec<T, S> source,
            @Nullable Mailbox<S> mailbox) {}

    private final ControllerSpec<T> spec;
    private final InformerRegistry informers;
    private final List<Member<T, ?>> members = new CopyOnWriteArrayList<>();
    private final InformerHandle<T> primaries;
    private final boolean remote;
    private final @Nullable InformerHandle<T> unselected;

    public CacheSet(ControllerSpec<T> spec, InformerRegistry informers) {
        this.spec = spec;
        this.informers = informers;
        remote = false;
        primaries = open(spec.watch);
        unselected = spec.finalizer != null && primaries.spec().canBeLeft()
                ? open(primaries.spec().unfilteredMetadata())
                : null;
    }

    /** The caches in a member cluster, whose changes concern the objects at home. */
    public CacheSet(ControllerSpec<T> spec, InformerRegistry informers, InformerHandle<T> atHome) {
        this.spec = spec;
        this.informers = informers;
        primaries = atHome;
        unselected = null;
        remote = true;
    }

    <S extends HasMetadata> InformerHandle<S> open(Watch<S> watch) {
        return new InformerHandle<>(informers, watch).filled();
    }

    public InformerHandle<T> primaries() {
        return primaries;
    }

    /**
     * With a finalizer and a selector: all objects' metadata, so that one that left the selector can still be let go.
     */
    @Nullable
    public InformerHandle<T> unselected() {
        return unselected;
    }

    void add(Member<T, ?> member) {
        members.add(member);
    }

    @SuppressWarnings("unchecked") // A member is filed with its own source.
    public <S extends HasMetadata> Optional<Member<T, S>> find(Source<T, S> source) {
        return members.stream()
                .filter(member -> source.equals(member.source()))
                .findFirst()
                .map(member -> (Member<T, S>) member);
    }

    void remove(Member<T, ?> member) {
        members.remove(member);
        var unused = member.cache().close();
    }

    /** Every cached key that may need work. */
    public Stream<Key> allKeys() {
        return Stream.concat(
                        primaries.peekAll().stream(),
                        Stream.ofNullable(unselected)
                                .flatMap(cache -> cache.peekAll().stream())
                                .filter(spec::awaitsCleanup))
                .map(Snapshot::key);
    }

    /** Whether every cache is usable for this namespace, and its first state has been turned into keys. */
    public boolean areReadyFor(String namespace) {
        for (Member<T, ?> member : members) {
            if (!member.cache().isReadyFor(namespace)
                    || (member.mailbox() != null && member.mailbox().isStarting())) {
                return false;
            }
        }
        return true;
    }

    /** What keeps the controller from running in some namespace, if anything. */
    public Optional<String> obstacle() {
        return members.stream()
                .map(Member::cache)
                .filter(cache -> !cache.isReadyFor(""))
                .findFirst()
                .map(cache -> cache.spec().kind() + ": " + cache.problem().orElse("not synced yet"));
    }

    public Optional<String> problem() {
        return members.stream()
                .map(Member::cache)
                .filter(cache -> cache.equals(primaries)
                        || !cache.isOptional()
                        || cache.availability("") == Watch.Availability.SERVED)
                .flatMap(cache -> cache.problem().map(problem -> cache.spec().kind() + ": " + problem).stream())
                .findFirst();
    }

    public List<Snapshot<?>> allChildren(Snapshot<T> owner) {
        return members.stream()
                .filter(member -> member.source() != null && member.cache().isReadyFor(owner.namespace()))
                .<Snapshot<?>>flatMap(member -> childrenIn(member.cache(), owner).stream())
                .toList();
    }

    /** Brings every cache up to a consistent read made after {@code since}. */
    public void catchUp(String namespace, long since) throws InterruptedException {
        for (Member<T, ?> member : members) {
            member.cache().catchUp(namespace, since);
        }
    }

    /** The caches on which a reconcile of this object may base its writes. */
    public CacheView viewFor(Snapshot<T> reconciled) {
        return (target, labels) -> {
            boolean self = !remote && target.is(reconciled);
            Packed<?> found = self ? ownState(target) : null;
            for (int i = 0; found == null && i < members.size(); i++) {
                found = ifTriggering(members.get(i), target, reconciled);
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
                && members.stream()
                        .anyMatch(member ->
                                member.source() != null && member.cache().spec().isOf(target.kind()));
        return overtaken ? null : whole(primaries, target);
    }

    private <S extends HasMetadata> @Nullable Packed<S> ifTriggering(
            Member<T, S> member, Target<?> target, Snapshot<T> reconciled) {
        SourceSpec<T, S> source = member.source();
        Packed<S> object = source == null || source.filter != null ? null : whole(member.cache(), target);
        try {
            return object != null && requireNonNull(source).mapping.concerns(object, reconciled, primaries)
                    ? object
                    : null;
        } catch (Throwable mapperFailed) {
            return null; // It triggers nothing then, and the router has said so.
        }
    }

    private static <S extends HasMetadata> @Nullable Packed<S> whole(InformerHandle<S> cache, Target<?> target) {
        Packed<S> object =
                cache.spec().isOf(target.kind()) && cache.follows(target.key()) ? cache.peek(target.key()) : null;
        return object == null || object.isPartial() ? null : object;
    }

    /** This only saves a read: the server holds the apply to it. */
    private boolean isKnownAbsent(Target<?> target, Supplier<Map<String, String>> labels) {
        return informers.cached(target.kind(), target.key()).isEmpty()
                && members.stream()
                        .map(Member::cache)
                        .anyMatch(cache -> cache.spec().isOf(target.kind())
                                && cache.follows(target.key())
                                && cache.spec().fields().text().isEmpty()
                                && cache.spec().labels().matches(labels.get()));
    }

    /** Every cache of a kind that the user has declared; at least one. */
    @SuppressWarnings("unchecked") // Equal kinds have the same class.
    public <S extends HasMetadata> List<InformerHandle<S>> all(Kind<S> kind) {
        List<InformerHandle<S>> found = new ArrayList<>();
        for (Member<T, ?> member : members) {
            if (member.cache().spec().kind().equals(kind) && !member.cache().equals(unselected)) {
                found.add((InformerHandle<S>) member.cache());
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
        List<InformerHandle<S>> declared = all(kind);
        // Children elsewhere are found through related(), unless they are all that there is of the kind.
        List<InformerHandle<S>> found =
                declared.size() == 1 || declared.stream().allMatch(this::isOfChildrenElsewhere)
                        ? declared
                        : declared.stream()
                                .filter(cache -> !isOfChildrenElsewhere(cache))
                                .toList();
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

    public boolean isOfChildrenElsewhere(InformerHandle<?> cache) {
        return !spec.elsewhere.isEmpty()
                && members.stream()
                        .anyMatch(member -> member.cache().equals(cache) && spec.elsewhere.contains(member.source()));
    }

    /** What one cache has of an object's children. */
    public List<? extends Snapshot<?>> childrenIn(InformerHandle<?> cache, Snapshot<T> owner) {
        return isOfChildrenElsewhere(cache)
                ? cache.list(Selector.of(OwnerMark.LABEL, owner.uid()))
                : cache.ownedBy(owner.namespace(), owner.uid());
    }

    /** The sources of a class: its one ordinary source, and those of children elsewhere. */
    @SuppressWarnings("unchecked") // Filtered by its class.
    public <S extends HasMetadata> List<Source<T, S>> sourcesOf(Class<S> type) {
        List<Source<T, S>> far = spec.elsewhere.stream()
                .filter(source -> source.watch.kind().type().equals(type))
                .map(source -> (Source<T, S>) source)
                .toList();
        List<Source<T, S>> found = new ArrayList<>();
        for (Member<T, ?> member : members) {
            if (member.source() != null
                    && member.cache().spec().kind().type().equals(type)
                    && !spec.elsewhere.contains(member.source())) {
                found.add((Source<T, S>) member.source());
            }
        }
        if (found.size() > 1 || found.size() + far.size() == 0) {
            throw new IllegalArgumentException(
                    "the controller " + spec.name + " has " + found.size() + " sources of " + type.getSimpleName()
                            + (found.isEmpty()
                                    ? ": add one with owns or watches, or make a live read with context.fetchAll(...)"
                                    : ": name one with related(source)"));
        }
        found.addAll(far);
        return found;
    }

    public <S extends HasMetadata> InformerHandle<S> named(Watch<S> watch) {
        WatchSpec<S> wanted = informers.complete(watch);
        return all(watch.kind()).stream()
                .filter(cache -> cache.spec().equals(wanted))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the controller " + spec.name + " does not cache " + wanted + ": declare it with reads(...)"));
    }

    public <S extends HasMetadata> List<Snapshot<S>> related(Source<T, S> named, Snapshot<T> primary) {
        var source = (SourceSpec<T, S>) named;
        return source.mapping.related(
                primary,
                find(source)
                        .orElseThrow(() -> new IllegalArgumentException("that source of " + source.watch.kind()
                                + " has not been added to the controller " + spec.name))
                        .cache());
    }

    /** Completes when the informers that nobody else uses have stopped. */
    public CompletableFuture<?> close() {
        List<Member<T, ?>> lastFirst = new ArrayList<>(members);
        Collections.reverse(lastFirst);
        return CompletableFuture.allOf(
                lastFirst.stream().map(member -> member.cache().close()).toArray(CompletableFuture<?>[]::new));
    }
}
