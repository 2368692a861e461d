package dev.watchkeeper.memory.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Collects the {@link Garbage} of the server in memory. */
final class GarbageCollector {
    private static final String MANAGER = "kube-controller-manager";

    private record Stored(MemoryKinds.Served kind, ObjectNode object) {
        MemoryObjects.Address address() {
            return MemoryObjects.Address.of(kind, object, MANAGER);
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
                        .map(Garbage::uid)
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
            var garbage = new Garbage(
                    all.stream()
                            .map(Stored::object)
                            .collect(Collectors.toMap(
                                    each -> Garbage.uid(each.path("metadata")),
                                    each -> each,
                                    (first, second) -> first)),
                    gone);
            due = all.stream().anyMatch(each -> take(garbage.asDependent(each.object()), each, objects))
                    || all.stream().anyMatch(each -> take(garbage.asOwner(each.object()), each, objects));
        }
        return due;
    }

    private static boolean take(Garbage.@Nullable Step step, Stored stored, MemoryObjects objects) {
        if (step instanceof Garbage.Keep keep) {
            ObjectNode next = stored.object().deepCopy();
            next.withObject("/metadata").putArray(keep.field()).addAll(keep.values());
            objects.update(stored.address(), next);
        } else if (step instanceof Garbage.Delete delete) {
            objects.delete(stored.address(), Json.object().put("propagationPolicy", delete.propagation()));
        }
        return step != null;
    }
}
