package dev.watchkeeper.parts.internal.finalizer;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * Keeps objects in sight that have left the controller's labels or namespaces, or their finalizer could never be
 * removed.
 */
public final class Unselected<T extends HasMetadata> {
    final NamespaceScope scope;
    private final Finalizer<T> finalizer;
    private final InformerHandle<T> primaries;
    private final Troubles troubles;

    /** Caches of metadata, the narrowest first. */
    private final List<InformerHandle<T>> wider = new CopyOnWriteArrayList<>();

    /** {@code observer} sees the changes of those objects too. */
    public Unselected(ControllerKernel<T> kernel, Finalizer<T> finalizer, Consumer<Change.OfObject<T>> observer) {
        this.finalizer = finalizer;
        primaries = kernel.primaries;
        troubles = kernel.troubles;
        WatchSpec<T> own = primaries.spec();
        scope = new NamespaceScope(own.namespaces());
        Handler<T> handler = change -> {
            if (change instanceof Change.OfObject<T> about) {
                observer.accept(about);
                if (finalizer.holdsUp(about.object())) {
                    kernel.router.enqueue(about.object().key(), about, Duration.ZERO);
                }
            }
        };
        if (own.canBeLeft()) {
            wider.add(kernel.caches.openPrivate(own.unfilteredMetadata(), handler, false));
        }
        if (!(own.namespaces() instanceof NamespaceChoice.Fixed)) {
            wider.add(kernel.caches.openPrivate(
                    own.unfilteredMetadata().in(Namespaces.all()).optional(), handler, false));
        }
        wider.forEach(cache -> cache.onAvailabilityChange(
                () -> kernel.services.scheduler().execute(() -> scope.left().forEach(this::reportIfOutOfSight))));
        kernel.caches.addKeys(() -> wider.stream()
                .flatMap(cache -> cache.peekAll().stream())
                .filter(finalizer::holdsUp)
                .map(Snapshot::key));
        kernel.caches.findUnselectedBy(key -> {
            Snapshot<T> object = widestFor(key.namespace()).peek(key);
            return object != null && finalizer.holdsUp(object) ? object : null;
        });
    }

    /** The cache of the controller's own kind that holds most of a namespace. */
    public InformerHandle<T> widestFor(String namespace) {
        if (primaries.coverage(namespace) == Coverage.NOT_WATCHED && !wider.isEmpty()) {
            return wider.get(wider.size() - 1);
        }
        return primaries.spec().canBeLeft() ? wider.get(0) : primaries;
    }

    boolean hasBeenOurs(Snapshot<T> object) {
        return primaries.coverage(object.namespace()) != Coverage.NOT_WATCHED || scope.wasInside(object);
    }

    void followNamespace(Change.OfObject<T> change) {
        String namespace = change.object().namespace();
        if (change instanceof Change.Added && scope.left().remove(namespace)) {
            troubles.clear(List.of(this, namespace));
        } else if (change instanceof Change.Deleted
                && finalizer.isOn(change.object().finalizers())
                && primaries.coverage(namespace) == Coverage.NOT_WATCHED
                && scope.left().add(namespace)) {
            reportIfOutOfSight(namespace);
        }
    }

    private void reportIfOutOfSight(String namespace) {
        List<Object> id = List.of(this, namespace);
        if (widestFor(namespace).coverage(namespace) != Coverage.FORBIDDEN) {
            troubles.clear(id);
        } else {
            troubles.log(
                    id,
                    troubles.report(
                            id,
                            Trouble.Sort.OUT_OF_SIGHT,
                            "the namespace " + namespace,
                            "",
                            "it has left the selection, and its objects of the kind "
                                    + primaries.spec().kind().name() + " keep a finalizer that nothing will remove",
                            null),
                    null,
                    true);
        }
    }
}
