package dev.watchkeeper.memory.internal;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * What the garbage collector does next to an object, with all three propagations. Unlike the real one, it spares the
 * dependents of an owner that it never saw, so that a test can give a child without its owner. Pure.
 *
 * @param living every object, by its UID
 * @param gone the UIDs of those that have been deleted
 */
public record Garbage(Map<String, JsonNode> living, Set<String> gone) {
    private static final String ORPHAN = "orphan";
    private static final String FOREGROUND = "foregroundDeletion";

    /** One write. */
    public sealed interface Step {}

    /** Sets a list in the object's metadata. */
    public record Keep(String field, List<JsonNode> values) implements Step {}

    public record Delete(String propagation) implements Step {}

    /** For an object whose owners are going or gone; null if there is nothing to do. */
    public @Nullable Step asDependent(JsonNode object) {
        List<JsonNode> references = referencesOf(object).toList();
        Predicate<JsonNode> doomed = reference -> gone.contains(uid(reference)) || ownerAwaits(reference, FOREGROUND);
        if (!references.stream().allMatch(doomed)) {
            List<JsonNode> kept = references.stream()
                    .filter(reference -> !doomed.test(reference) && !ownerAwaits(reference, ORPHAN))
                    .toList();
            return kept.size() < references.size() ? new Keep("ownerReferences", kept) : null;
        }
        return references.isEmpty() || isDeleting(object)
                ? null
                : new Delete(
                        references.stream().anyMatch(reference -> ownerAwaits(reference, FOREGROUND))
                                ? "Foreground"
                                : "Background");
    }

    /** For an object that waits for its dependents; null if there is nothing to do. */
    public @Nullable Step asOwner(JsonNode object) {
        boolean orphans = awaits(object, ORPHAN);
        if (!orphans && !awaits(object, FOREGROUND)) {
            return null;
        }
        String uid = uid(object.path("metadata"));
        boolean waits = living.values().stream()
                .anyMatch(other -> referencesOf(other)
                        .anyMatch(reference -> uid(reference).equals(uid)
                                && (orphans
                                        || !isDeleting(other)
                                        || reference.path("blockOwnerDeletion").asBoolean(false))));
        return waits ? null : without(object, ORPHAN + "|" + FOREGROUND);
    }

    /** Removes the finalizers that match a pattern. */
    public static Keep without(JsonNode object, String finalizers) {
        return new Keep(
                "finalizers",
                object.at("/metadata/finalizers")
                        .valueStream()
                        .filter(each -> !each.asString().matches(finalizers))
                        .toList());
    }

    public static boolean isDeleting(JsonNode object) {
        return object.path("metadata").has("deletionTimestamp");
    }

    /** Whether it is being deleted, and has a finalizer that matches a pattern. */
    public static boolean awaits(JsonNode object, String finalizers) {
        return isDeleting(object)
                && object.at("/metadata/finalizers")
                        .valueStream()
                        .anyMatch(each -> each.asString().matches(finalizers));
    }

    private boolean ownerAwaits(JsonNode reference, String finalizer) {
        JsonNode owner = living.get(uid(reference));
        return owner != null && awaits(owner, finalizer);
    }

    private static Stream<JsonNode> referencesOf(JsonNode object) {
        return object.at("/metadata/ownerReferences").valueStream();
    }

    static String uid(JsonNode holder) {
        return holder.path("uid").asString("");
    }
}
