package dev.watchkeeper.parts.internal.finalizer;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether an object outside a controller's namespaces was once inside them. Two installs with different
 * namespaces share a finalizer's name, and neither may run the cleanup of the other's objects.
 */
public final class NamespaceScope {
    /** On users' objects, so its form is fixed: the selector of the namespaces under which the finalizer went on. */
    private static final String ANNOTATION = "watchkeeper.dev/namespace-selector";

    private final @Nullable String selector;

    /** A set that the program changes has no name, so only this process knows what has left it. */
    private final Set<String> left = ConcurrentHashMap.newKeySet();

    NamespaceScope(@Nullable NamespaceChoice namespaces) {
        selector = namespaces instanceof NamespaceChoice.Labelled by
                ? by.selector().toString()
                : null;
    }

    /** The annotations that go with the finalizer. */
    public Map<String, String> stamp() {
        return selector == null ? Map.of() : Map.of(ANNOTATION, selector);
    }

    private boolean isStamped(Snapshot<?> object) {
        return selector == null
                || object.namespace().isEmpty()
                || selector.equals(object.annotations().get(ANNOTATION));
    }

    Set<String> left() {
        return left;
    }

    boolean wasInside(Snapshot<?> object) {
        return selector == null ? left.contains(object.namespace()) : isStamped(object);
    }
}
