package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which of a controller's objects were deleted with the orphan policy. The only sign is a finalizer that the garbage
 * collector soon removes, so it is noted as the changes go by.
 */
public final class DeletionPolicies {
    /** Holds the object's UID, so that a copy of the object is not affected. */
    public static final String NOTE = "watchkeeper.dev/orphan-children";

    private final Map<String, Boolean> orphaning = new ConcurrentHashMap<>();

    public void observe(Change.OfObject<?> change) {
        Snapshot<?> object = change.object();
        if (change instanceof Change.Deleted) {
            orphaning.remove(object.uid());
        } else if (object.deletionTime().isPresent()) {
            orphaning.merge(object.uid(), object.finalizers().contains("orphan"), Boolean::logicalOr);
        }
    }

    /** A cache runs ahead of its mailbox, and may already show a state after the one that tells. */
    public boolean isKnown(Snapshot<?> deleting) {
        return orphaning.containsKey(deleting.uid());
    }

    public boolean orphans(Snapshot<?> object) {
        return object.deletionTime().isPresent()
                && (object.finalizers().contains("orphan")
                        || orphaning.getOrDefault(object.uid(), false)
                        || isNoted(object));
    }

    /** A member cluster can be down for longer than this process lives, so then the object itself keeps the policy. */
    public static boolean isNoted(Snapshot<?> object) {
        return object.uid().equals(object.annotations().get(NOTE));
    }
}
