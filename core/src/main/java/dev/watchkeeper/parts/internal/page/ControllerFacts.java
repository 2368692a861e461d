package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.parts.internal.sweep.Sweeps;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.internal.http.Request;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the page tells of a controller and its objects, beyond its metrics. Nothing here changes the controller. */
record ControllerFacts<T extends HasMetadata>(ControllerView<T> view, ControllerKernel<T> kernel) {
    static <T extends HasMetadata> ControllerFacts<T> of(ControllerView<T> view) {
        return new ControllerFacts<>(view, view.kernel());
    }

    List<String> references(Key key) {
        return kernel.parts.stream()
                .flatMap(part ->
                        part instanceof References<T> references ? references.of(key).stream() : Stream.<String>empty())
                .toList();
    }

    Optional<Sweeps<?>> sweeps() {
        return kernel.parts.stream()
                .<Sweeps<?>>flatMap(part -> part instanceof Sweeps<T> sweeps ? Stream.of(sweeps) : Stream.empty())
                .findFirst();
    }

    Optional<MemberLinks<?>> members() {
        return kernel.parts.stream()
                .<MemberLinks<?>>flatMap(
                        part -> part instanceof MemberLinks<T> links ? Stream.of(links) : Stream.empty())
                .findFirst();
    }

    record Child(Snapshot<?> object, Site<?> site) {
        @Override
        public String toString() {
            return object.kind().name() + " " + object.key() + site.suffix();
        }
    }

    List<Child> children(Key key) {
        Map<String, Child> byName = new TreeMap<>();
        return ControllerView.ifOpen(
                () -> {
                    Stream.ofNullable(kernel.primaries.peek(key))
                            .flatMap(owner -> kernel.sites.stream()
                                    .flatMap(site -> site.caches.allChildren(owner, site.claimant(owner)).stream()
                                            .map(child -> new Child(child, site))))
                            .forEach(child -> byName.putIfAbsent(child.toString(), child));
                    return List.copyOf(byName.values());
                },
                List.of());
    }

    /** A trouble for each object that is not done. That includes those which only finalizers keep from going. */
    List<Trouble> notDone() {
        List<Trouble> reported = view.troubles().stream()
                .filter(trouble -> trouble.sort().isOfObject())
                .toList();
        return Stream.concat(
                        reported.stream(),
                        ControllerView.ifOpen(kernel.primaries::peekAll, List.<Snapshot<T>>of()).stream()
                                .filter(object -> isHeld(object) && kernel.troubles.find(object.key()) == null)
                                .map(this::held))
                .toList();
    }

    Optional<Trouble> trouble(Key key) {
        return Optional.ofNullable(kernel.troubles.find(key))
                .map(trouble -> trouble.sort().isCleanup() ? view.sinceDeletion(trouble) : trouble)
                .or(() -> ControllerView.ifOpen(
                        () -> Optional.<Snapshot<T>>ofNullable(kernel.primaries.peek(key))
                                .filter(this::isHeld)
                                .map(this::held),
                        Optional.empty()));
    }

    private boolean isHeld(Snapshot<T> object) {
        return object.deletionTime().isPresent()
                && !object.finalizers().isEmpty()
                && kernel.services.isOurs(object.key());
    }

    private Trouble held(Snapshot<T> object) {
        return view.sinceDeletion(Trouble.of(
                Trouble.Sort.HELD,
                object.key().toString(),
                "no cleanup of this controller is holding it up",
                kernel.services.clock().nanos()));
    }

    /** What its kind answers to, in lower case. */
    Stream<String> kindNames() {
        return Stream.concat(
                Stream.of(
                        view.kind().name().toLowerCase(Locale.ROOT), view.kind().plural()),
                kernel.services.clients().server().discovery().known(view.kind()).stream()
                        .flatMap(resource ->
                                Stream.concat(Stream.of(resource.plural()), resource.shortNames().stream())));
    }

    /** What its reconciles have written, and no cache holds as its child. */
    List<String> uncachedChildren(Key key) {
        Set<String> cached = children(key).stream().map(Child::toString).collect(Collectors.toSet());
        return Stream.ofNullable(kernel.states.find(key))
                .flatMap(state -> state.writes.children().stream())
                .filter(child ->
                        !cached.contains(child) && !child.equals(view.kind().name() + " " + key))
                .sorted()
                .toList();
    }

    /** The finalizers that hold an object which is being deleted; empty if it is not. */
    Optional<List<String>> deletion(Key key) {
        return ControllerView.ifOpen(
                () -> Optional.<Snapshot<T>>ofNullable(kernel.primaries.peek(key))
                        .filter(object -> object.deletionTime().isPresent())
                        .map(Snapshot::finalizers),
                Optional.empty());
    }

    /** Whether its own kind is optional, and not there. */
    boolean isDormant() {
        InformerHandle<T> primaries = kernel.primaries;
        return ControllerView.ifOpen(
                () -> primaries.isOptional() && primaries.coverage("").isUnavailable(), false);
    }

    /** With divided caches, only the server knows whether another replica has an object. The namespace may be empty. */
    List<Key> keysElsewhere(Lookups lookups, String namespace, String name) {

        Set<String> namespaces = !namespace.isEmpty()
                ? Set.of(namespace)
                : kernel.primaries.spec().namespaces() instanceof NamespaceChoice.Fixed fixed
                                && !fixed.names().isEmpty()
                        ? fixed.names()
                        : kernel.primaries.spec().namespaces() instanceof NamespaceChoice.Mutable chosen
                                ? chosen.names()
                                : Set.of("");
        return namespaces.stream()
                .filter(each -> !kernel.primaries.holds(each))
                .limit(20)
                .flatMap(each -> lookups
                        .list(
                                kernel.services,
                                view.kind(),
                                each + "/" + name,
                                resource -> resource.listOfOne(each, name).accepting(Request.METADATA_LIST),
                                items -> items.valueStream()
                                        .map(item ->
                                                item.at("/metadata/namespace").asString(""))
                                        .toList())
                        .stream())
                .map(found -> new Key(found, name))
                .filter(key -> !kernel.services.isOurs(key))
                .toList();
    }

    /** When a key runs again, in words. */
    String next(Key key) {
        Optional<ControllerView.Running> running =
                view.running().stream().filter(each -> each.key().equals(key)).findFirst();
        Optional<WorkQueue.Item<Key, Trigger>> pending = kernel.queue.pending(key);
        if (running.isPresent()) {
            return "running for " + Durations.text(running.get().elapsed());
        }
        Refusal refusal = ControllerView.ifOpen(
                        () -> Optional.ofNullable(kernel.toBegin(key).refusal()), Optional.<Refusal>empty())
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
        return ControllerView.ifOpen(() -> kernel.primaries.peek(key) != null, false)
                ? "not until it changes"
                : "nothing: the object is gone";
    }

    /** What is wrong with a cache that reconciles go on using. */
    Optional<Trouble> cacheTrouble() {
        return ControllerView.ifOpen(kernel.caches::trouble, Optional.empty());
    }

    /** Why reconciles are waiting, in all namespaces or some. */
    Optional<String> obstacle() {
        return members().stream().allMatch(MemberLinks::areKnown)
                ? ControllerView.ifOpen(kernel.caches::obstacle, Optional.empty())
                : Optional.of("the Secrets of the member clusters");
    }
}
