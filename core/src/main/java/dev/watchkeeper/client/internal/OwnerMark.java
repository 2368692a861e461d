package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Map;
import java.util.Optional;
import tools.jackson.databind.node.ObjectNode;

/**
 * Stands in for an owner reference where Kubernetes allows none: on a child in another namespace, or a cluster-scoped
 * one. The label and the annotation are stored on users' objects, so their form is fixed.
 */
public final class OwnerMark {
    /** Holds the owner's UID. */
    public static final String LABEL = "watchkeeper.dev/owner-uid";

    /** Holds {@code GROUP/KIND/NAMESPACE/NAME}; the group and the namespace may be empty. */
    private static final String ANNOTATION = "watchkeeper.dev/owner";

    private OwnerMark() {}

    static void add(ObjectNode body, Snapshot<?> owner) {
        body.withObject("/metadata/labels").put(LABEL, owner.uid());
        body.withObject("/metadata/annotations")
                .put(
                        ANNOTATION,
                        String.join("/", owner.kind().group(), owner.kind().name(), owner.namespace(), owner.name()));
    }

    /** A merge patch that removes the mark. */
    public static ObjectNode removal() {
        ObjectNode patch = Json.object();
        patch.withObject("/metadata/labels").putNull(LABEL);
        patch.withObject("/metadata/annotations").putNull(ANNOTATION);
        return patch;
    }

    public static Optional<Target.Id> owner(Map<String, String> annotations) {
        String[] parts = annotations.getOrDefault(ANNOTATION, "").split("/", -1);
        return parts.length == 4
                ? Optional.of(new Target.Id(parts[0], parts[1], new Key(parts[2], parts[3])))
                : Optional.empty();
    }

    /** Whether an object controls a child, by a reference or by a mark. */
    public static boolean controls(Snapshot<?> owner, Metadata child) {
        return owner.uid().equals(child.labels().get(LABEL))
                || child.owners().stream()
                        .anyMatch(each -> each.controller() && each.uid().equals(owner.uid()));
    }
}
