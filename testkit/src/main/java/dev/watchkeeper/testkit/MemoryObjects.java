package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The objects of a server in memory, and what each verb does to one. Not thread-safe. */
final class MemoryObjects {
    private static final List<String> SERVER_FIELDS = List.of(
            "uid",
            "resourceVersion",
            "creationTimestamp",
            "generation",
            "deletionTimestamp",
            "deletionGracePeriodSeconds");

    /** A state is null where the object does not exist. */
    record Change(
            MemoryKinds.Served kind,
            @Nullable ObjectNode before,
            @Nullable ObjectNode after,
            long version) {}

    record Address(MemoryKinds.Served kind, Key key, String subresource, String manager, boolean dryRun) {
        Address named(String name) {
            return new Address(kind, new Key(key.namespace(), name), subresource, manager, dryRun);
        }
    }

    /** Version 1 is kept for an apply that may only create. */
    private long version = 2;

    private final Map<MemoryKinds.Served, Map<String, ObjectNode>> objects = new HashMap<>();
    final List<Change> history = new ArrayList<>();

    long version() {
        return version;
    }

    Collection<ObjectNode> all(MemoryKinds.Served kind) {
        return of(kind).values();
    }

    private Map<String, ObjectNode> of(MemoryKinds.Served kind) {
        return objects.computeIfAbsent(kind, unused -> new TreeMap<>());
    }

    @Nullable
    ObjectNode find(Address at) {
        return of(at.kind).get(at.key.toString());
    }

    ObjectNode get(Address at) {
        ObjectNode live = find(at);
        if (live == null) {
            throw new MemoryRefusal(404, "NotFound", at, "not found");
        }
        return live;
    }

    /** Stores an object as a test describes it, with its status. */
    ObjectNode give(Address at, ObjectNode body) {
        ObjectNode live = find(at);
        if (live == null && !body.path("metadata").has("uid")) {
            body.withObject("/metadata").put("uid", UUID.randomUUID().toString());
        }
        body.withObject("/metadata").remove("resourceVersion");
        ObjectNode stored = store(at, live, body, "Update", new FieldOwners(live == null ? body : live), true);
        return body.path("metadata").has("deletionTimestamp") ? delete(at, Json.object()) : stored;
    }

    ObjectNode create(Address collection, ObjectNode body) {
        JsonNode metadata = body.path("metadata");
        Address at = collection.named(
                metadata.path("name").asString(metadata.path("generateName").asString("") + "%05d".formatted(version)));
        if (find(at) != null) {
            throw new MemoryRefusal(409, "AlreadyExists", at, "already exists");
        }
        body.withObject("/metadata").put("uid", UUID.randomUUID().toString());
        return store(at, null, body, "Update", new FieldOwners(Json.object()), false);
    }

    ObjectNode update(Address at, ObjectNode body) {
        ObjectNode live = get(at);
        requireSame(at, live, body.path("metadata"));
        return store(
                at,
                live,
                body,
                "Update",
                new FieldOwners(body.path("metadata").has("managedFields") ? body : live),
                false);
    }

    ObjectNode apply(Address at, ObjectNode body) {
        ObjectNode live = at.subresource.isEmpty() && !body.path("metadata").has("uid") ? find(at) : get(at);
        JsonNode start = live != null
                ? live
                : Json.object()
                        .set(
                                "metadata",
                                Json.object().put("uid", UUID.randomUUID().toString()));
        if (live != null) {
            requireSame(at, live, body.path("metadata"));
        }
        if (at.kind.hasStatus()) {
            body.retain(body.propertyNames().stream()
                    .filter(name -> name.equals("status") == at.subresource.equals("status"))
                    .toList());
        }
        var owners = new FieldOwners(start);
        return store(
                at,
                live,
                owners.apply(new FieldOwners.Owner(at.manager, "Apply", at.subresource), start, body),
                "Apply",
                owners,
                false);
    }

    /** Returns the last state. */
    ObjectNode delete(Address at, JsonNode options) {
        ObjectNode live = get(at);
        requireSame(at, live, options.path("preconditions"));
        if (live.at("/metadata/finalizers").isEmpty()) {
            return commit(at, live, live.deepCopy(), true);
        }
        ObjectNode next = live.deepCopy();
        if (live.path("metadata").has("deletionTimestamp")) {
            return next;
        }
        next.withObject("/metadata")
                .put("deletionTimestamp", now())
                .put("deletionGracePeriodSeconds", 0)
                .put("generation", live.at("/metadata/generation").asLong() + 1);
        return commit(at, live, next, false);
    }

    private static void requireSame(Address at, JsonNode live, JsonNode expected) {
        String uid = live.at("/metadata/uid").asString();
        if (!expected.path("uid").asString(uid).equals(uid)) {
            throw new MemoryRefusal(
                    409,
                    "Conflict",
                    at,
                    "Precondition failed: UID in precondition: "
                            + expected.path("uid").asString() + ", UID in object meta: " + uid);
        }
        if (expected.has("resourceVersion")
                && !expected.get("resourceVersion").equals(live.at("/metadata/resourceVersion"))) {
            throw new MemoryRefusal(409, "Conflict", at, "the object has been modified");
        }
    }

    private ObjectNode store(
            Address at,
            @Nullable ObjectNode live,
            ObjectNode wanted,
            String operation,
            FieldOwners owners,
            boolean whole) {
        ObjectNode before = live == null ? Json.object() : live;
        boolean status = at.subresource.equals("status");
        ObjectNode next = (status ? before : wanted).deepCopy();
        if (at.kind.hasStatus() && !whole) {
            copy("status", status ? wanted : before, next);
        }
        next.put("apiVersion", at.kind.apiVersion()).put("kind", at.kind.kind());
        if (at.kind.kind().equals("Secret") && next.remove("stringData") instanceof ObjectNode plain) {
            plain.forEachEntry((name, text) ->
                    next.withObject("/data").put(name, text.asString().getBytes(UTF_8)));
            next.set("data", Json.tree(Json.bytes(next.path("data"))));
        }
        ObjectNode metadata = next.withObject("/metadata").put("name", at.key.name());
        if (at.kind.namespaced()) {
            metadata.put("namespace", at.key.namespace());
        }
        metadata.removeIf(value -> value.isContainer() && value.isEmpty());
        if (live != null) {
            SERVER_FIELDS.forEach(field -> copy(field, before.path("metadata"), metadata));
        } else {
            metadata.put("creationTimestamp", metadata.path("creationTimestamp").asString(now()))
                    .remove("deletionTimestamp");
        }
        List<String> notSpec = List.of("metadata", "status");
        if (!next.deepCopy().remove(notSpec).equals(before.deepCopy().remove(notSpec))) {
            metadata.put("generation", before.at("/metadata/generation").asLong(0) + 1);
        }
        owners.record(new FieldOwners.Owner(at.manager, operation, at.subresource), before, next);
        // Through text, so that numbers compare by value.
        var result = (ObjectNode) Json.tree(Json.bytes(next));
        return live != null && result.equals(Json.tree(Json.bytes(live)))
                ? live
                : commit(at, live, result, metadata.has("deletionTimestamp") && !metadata.has("finalizers"));
    }

    private ObjectNode commit(Address at, @Nullable ObjectNode live, ObjectNode next, boolean gone) {
        if (!at.dryRun) {
            next.withObject("/metadata").put("resourceVersion", Long.toString(++version));
            of(at.kind).compute(at.key.toString(), (key, old) -> gone ? null : next);
            history.add(new Change(at.kind, live, gone ? null : next, version));
        }
        return next;
    }

    private static void copy(String field, JsonNode from, ObjectNode to) {
        if (from.has(field)) {
            to.set(field, from.get(field).deepCopy());
        } else {
            to.remove(field);
        }
    }

    private static String now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
