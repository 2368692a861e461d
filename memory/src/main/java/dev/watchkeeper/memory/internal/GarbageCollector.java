package dev.watchkeeper.memory.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The garbage collector, with all three propagations. Unlike the real one, it spares the dependents of an owner that
 * this server never had, so that a test can give a child without its owner.
 */
final class GarbageCollector {
    private static final String MANAGER = "kube-controller-manager";

    private record Stored(MemoryKinds.Served kind, ObjectNode object) {
        MemoryObjects.Address address() {
            return MemoryObjects.Address.of(kind, object, MANAGER);
        }

        String uid() {
            return object.at("/metadata/uid").asString();
        }

        Stream<JsonNode> references() {
            return object.at("/metadata/ownerReferences").valueStream();
        }

        boolean isDeleting() {
            return object.path("metadata").has("deletionTimestamp");
        }

        boolean awaits(String finalizer) {
            return isDeleting()
                    && object.at("/metadata/finalizers")
                            .valueStream()
                            .anyMatch(each -> each.asString().equals(finalizer));
        }
    }

    private final Set<String> gone = new HashSet<>();
    private final Set<String> deleting = new HashSet<>();
    private boolean due;

    void observe(MemoryObjects.Change change) {
        JsonNode metadata = requireNonNullElse(change.after(), change.before()).path("metadata");
        if (change.after() == null) {
            gone.add(metadata.path("uid").asString());
        } else if (metadata.has("deletionTimestamp")) {
            deleting.add(metadata.path("uid").asString());
        }
        due |= change.after() == null
                || metadata.has("deletionTimestamp")
                || metadata.path("ownerReferences")
                        .valueStream()
                        .map(GarbageCollector::uid)
                        .anyMatch(uid -> gone.contains(uid) || deleting.contains(uid));
    }

    boolean isDue() {
        return due;
    }

    /** Makes one write, and says whether there was one to make. */
    boolean step(MemoryObjects objects) {
        if (due) {
            List<Stored> all = objects.kinds().stream()
                    .flatMap(kind -> objects.all(kind).stream().map(object -> new Stored(kind, object)))
                    .toList();
            Map<String, Stored> byUid =
                    all.stream().collect(Collectors.toMap(Stored::uid, each -> each, (first, second) -> first));
            due = all.stream().anyMatch(each -> settleDependent(each, byUid, objects))
                    || all.stream().anyMatch(each -> release(each, all, objects));
        }
        return due;
    }

    private boolean settleDependent(Stored dependent, Map<String, Stored> byUid, MemoryObjects objects) {
        BiPredicate<JsonNode, String> awaits = (reference, finalizer) -> byUid.containsKey(uid(reference))
                && requireNonNull(byUid.get(uid(reference))).awaits(finalizer);
        Predicate<JsonNode> orphaned = reference -> awaits.test(reference, "orphan");
        Predicate<JsonNode> doomed =
                reference -> gone.contains(uid(reference)) || awaits.test(reference, "foregroundDeletion");
        boolean kept = !dependent.references().allMatch(doomed);
        if (kept && dependent.references().anyMatch(orphaned.or(doomed))) {
            ObjectNode next = dependent.object().deepCopy();
            next.withArray("/metadata/ownerReferences").removeIf(orphaned.or(doomed));
            objects.update(dependent.address(), next);
            return true;
        }
        if (kept || dependent.isDeleting() || dependent.references().findAny().isEmpty()) {
            return false;
        }
        boolean foreground = dependent.references().anyMatch(reference -> awaits.test(reference, "foregroundDeletion"));
        objects.delete(
                dependent.address(), Json.object().put("propagationPolicy", foreground ? "Foreground" : "Background"));
        return true;
    }

    /** Every dependent has been dealt with by now, though some may have finalizers of their own. */
    private static boolean release(Stored owner, List<Stored> all, MemoryObjects objects) {
        boolean done = owner.awaits("orphan")
                || (owner.awaits("foregroundDeletion")
                        && all.stream()
                                .flatMap(Stored::references)
                                .noneMatch(reference -> uid(reference).equals(owner.uid())
                                        && reference.path("blockOwnerDeletion").asBoolean(false)));
        if (done) {
            ObjectNode next = owner.object().deepCopy();
            next.withArray("/metadata/finalizers")
                    .removeIf(each -> each.asString().matches("orphan|foregroundDeletion"));
            objects.update(owner.address(), next);
        }
        return done;
    }

    private static String uid(JsonNode reference) {
        return reference.path("uid").asString("");
    }
}
