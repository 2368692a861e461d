package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.parts.internal.sweep.Sweeps;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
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

    List<String> children(Key key) {
        return ControllerView.ifOpen(
                () -> Stream.ofNullable(kernel.primaries.peek(key))
                        .flatMap(owner -> kernel.sites.stream()
                                .flatMap(site -> site.caches.allChildren(owner, site.claimant(owner)).stream()
                                        .map(child -> child.kind().name() + " " + child.key() + site.suffix())))
                        .distinct()
                        .sorted()
                        .toList(),
                List.of());
    }

    /** What its reconciles have written, and no cache holds as its child. */
    List<String> uncachedChildren(Key key) {
        Set<String> cached = Set.copyOf(children(key));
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
    List<Key> keysElsewhere(String namespace, String name) {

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
                .flatMap(each -> kernel.services.clients().keysNamed(view.kind(), each, name).stream())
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
