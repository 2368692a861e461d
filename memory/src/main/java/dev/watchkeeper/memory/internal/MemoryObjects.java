package dev.watchkeeper.memory.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The objects of a server in memory, and what each verb does to one. Not thread-safe. */
public final class MemoryObjects {
    private static final List<String> SERVER_FIELDS = List.of(
            "uid",
            "resourceVersion",
            "creationTimestamp",
            "generation",
            "deletionTimestamp",
            "deletionGracePeriodSeconds");

    /** The finalizer by which each policy asks for the garbage collector. */
    private static final Map<String, String> POLICIES = Map.of("Orphan", "orphan", "Foreground", "foregroundDeletion");

    /** A state is null where the object does not exist. */
    public record Change(
            MemoryKinds.Served kind,
            @Nullable ObjectNode before,
            @Nullable ObjectNode after,
            long version) {}

    public record Address(MemoryKinds.Served kind, Key key, String subresource, String manager, boolean dryRun) {
        /** Of a stored object, for a write by someone other than the operator. */
        public static Address of(MemoryKinds.Served kind, JsonNode object, String manager) {
            return new Address(
                    kind,
                    new Key(
                            object.at("/metadata/namespace").asString(""),
                            object.at("/metadata/name").asString("")),
                    "",
                    manager,
                    false);
        }

        Address named(String name) {
            return new Address(kind, new Key(key.namespace(), name), subresource, manager, dryRun);
        }
    }

    private final Clock clock;
    private final RandomGenerator random;
    private final Consumer<Change> listener;

    MemoryObjects(Clock clock, RandomGenerator random, Consumer<Change> listener) {
        this.clock = clock;
        this.random = random;
        this.listener = listener;
    }

    /** Version 1 is kept for an apply that may only create. */
    private long version = 2;

    private final Map<MemoryKinds.Served, Map<String, ObjectNode>> objects = new LinkedHashMap<>();

    long version() {
        return version;
    }

    public Collection<ObjectNode> all(MemoryKinds.Served kind) {
        return of(kind).values();
    }

    Set<MemoryKinds.Served> kinds() {
        return objects.keySet();
    }

    private Map<String, ObjectNode> of(MemoryKinds.Served kind) {
        return objects.computeIfAbsent(kind, unused -> new TreeMap<>());
    }

    @Nullable
    public ObjectNode find(Address at) {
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
    public ObjectNode give(Address at, ObjectNode body) {
        ObjectNode live = find(at);
        if (live == null && !body.path("metadata").has("uid")) {
            body.withObject("/metadata").put("uid", newUid());
        }
        body.withObject("/metadata").remove("resourceVersion");
        ObjectNode stored = store(at, live, body, "Update", new FieldOwners(at.kind, live == null ? body : live), true);
        return body.path("metadata").has("deletionTimestamp") ? delete(at, Json.object()) : stored;
    }

    public ObjectNode create(Address collection, ObjectNode body) {
        JsonNode metadata = body.path("metadata");
        String prefix = metadata.path("generateName").asString("");
        Address at = collection.named(metadata.path("name")
                .asString(prefix.substring(0, Math.min(58, prefix.length())) + "%05d".formatted(version % 100_000)));
        if (find(at) != null) {
            throw new MemoryRefusal(409, "AlreadyExists", at, "already exists");
        }
        body.withObject("/metadata").put("uid", newUid());
        return store(at, null, body, "Update", new FieldOwners(at.kind, Json.object()), false);
    }

    public ObjectNode update(Address at, ObjectNode body) {
        ObjectNode live = get(at);
        requireSame(at, live, body.path("metadata"));
        return store(
                at,
                live,
                body,
                "Update",
                new FieldOwners(at.kind, body.path("metadata").has("managedFields") ? body : live),
                false);
    }

    /** {@code patched} is the whole result. */
    ObjectNode patch(Address at, ObjectNode patched) {
        requireUnchangedUid(at, get(at), patched);
        patched.withObject("/metadata").remove("uid");
        return update(at, patched);
    }

    /** In a patch, a UID is no precondition but a field that cannot change. */
    private static void requireUnchangedUid(Address at, JsonNode live, JsonNode patch) {
        requireSame(at, live, ((ObjectNode) patch.path("metadata")).deepCopy().retain("resourceVersion"));
        boolean ignoresMetadata = at.subresource.equals("status") && !KindRules.isBuiltIn(at.kind);
        if (!ignoresMetadata
                && patch.path("metadata").has("uid")
                && !patch.at("/metadata/uid").equals(live.at("/metadata/uid"))) {
            throw new MemoryRefusal(
                    422,
                    "Invalid",
                    at,
                    "is invalid: metadata.uid: Invalid value: " + patch.at("/metadata/uid") + ": field is immutable");
        }
    }

    ObjectNode apply(Address at, ObjectNode body) {
        if (body.path("metadata").has("uid")
                && find(at) == null
                && (at.subresource.isEmpty() || KindRules.is(at.kind, "Service"))) {
            throw new MemoryRefusal(409, "Conflict", at, "has a uid mismatch, as no existing object was found");
        }
        if (!at.subresource.isEmpty() && KindRules.is(at.kind, "Service") && find(at) == null) {
            throw new MemoryRefusal(422, "Invalid", at, "cannot be created from its status");
        }
        ObjectNode live = at.subresource.isEmpty() ? find(at) : get(at);
        JsonNode start = live != null
                ? live
                : Json.object().set("metadata", Json.object().put("uid", newUid()));
        if (live != null) {
            requireUnchangedUid(at, live, body);
        }
        if (at.kind.hasStatus()) {
            body.retain(body.propertyNames().stream()
                    .filter(name -> name.equals("status") == at.subresource.equals("status"))
                    .toList());
        }
        var owners = new FieldOwners(at.kind, start);
        return store(
                at,
                live,
                owners.apply(new FieldOwners.Owner(at.manager, "Apply", at.subresource), start, body),
                "Apply",
                owners,
                false);
    }

    /** Returns the last state. */
    public ObjectNode delete(Address at, JsonNode options) {
        ObjectNode live = get(at);
        requireSame(at, live, options.path("preconditions"));
        ObjectNode next = live.deepCopy();
        ObjectNode metadata = next.withObject("/metadata");
        String policy = options.path("propagationPolicy").asString("");
        if (!policy.isEmpty()) {
            ArrayNode finalizers = metadata.withArray("/finalizers");
            finalizers.removeIf(each -> POLICIES.containsValue(each.asString()));
            Optional.ofNullable(POLICIES.get(policy)).ifPresent(finalizers::add);
        }
        if (KindRules.is(at.kind, "Namespace")
                && objects.values().stream()
                        .flatMap(each -> each.values().stream())
                        .anyMatch(object ->
                                object.at("/metadata/namespace").asString("").equals(at.key.name()))) {
            throw MemoryRefusal.notModelled("deleting a namespace that has objects");
        }
        long grace = Math.min(
                KindRules.gracePeriod(at.kind, live, options),
                metadata.path("deletionGracePeriodSeconds").asLong(Long.MAX_VALUE));
        if (metadata.path("finalizers").isEmpty() && grace == 0) {
            return commit(at, live, live.deepCopy(), true);
        }
        if (!metadata.has("deletionTimestamp")) {
            metadata.put(
                    "deletionTimestamp",
                    clock.now()
                            .plusSeconds(grace)
                            .truncatedTo(ChronoUnit.SECONDS)
                            .toString());
            if (metadata.has("generation")) {
                metadata.put("generation", metadata.path("generation").asInt() + 1);
            }
        }
        metadata.put("deletionGracePeriodSeconds", (int) grace).removeIf(value -> value.isArray() && value.isEmpty());
        return next.equals(live) ? live : commit(at, live, next, false);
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
        // What an apply takes from other owners is decided by what it says, not by what is made of that.
        ObjectNode said = operation.equals("Apply") ? next.deepCopy() : next;
        CanonicalForm.impose(at.kind, next);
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
        if (before.path("metadata").has("deletionTimestamp")
                && !whole
                && !before.at("/metadata/finalizers")
                        .valueStream()
                        .toList()
                        .containsAll(metadata.path("finalizers").valueStream().toList())) {
            throw new MemoryRefusal(422, "Invalid", at, "is being deleted, and takes no new finalizer");
        }
        if (KindRules.isNewGeneration(at.kind, before, next)) {
            metadata.put("generation", before.at("/metadata/generation").asLong(0) + 1);
        }
        metadata.set(
                "managedFields",
                owners.record(new FieldOwners.Owner(at.manager, operation, at.subresource), before, said));
        normalize(next);
        return live != null && next.equals(live)
                ? live
                : commit(
                        at,
                        live,
                        next,
                        metadata.has("deletionTimestamp")
                                && !metadata.has("finalizers")
                                && metadata.path("deletionGracePeriodSeconds").asLong(0) == 0);
    }

    /** Gives each value the node type that parsing its text would, so that numbers compare by value. */
    private static JsonNode normalize(JsonNode node) {
        if (node instanceof ObjectNode object) {
            object.properties().forEach(each -> each.setValue(normalize(each.getValue())));
        } else if (node instanceof ArrayNode array) {
            for (int i = 0; i < array.size(); i++) {
                array.set(i, normalize(array.get(i)));
            }
        } else if (!node.isString() && !node.isBoolean() && !node.isInt()) {
            return Json.tree(Json.bytes(node));
        }
        return node;
    }

    private ObjectNode commit(Address at, @Nullable ObjectNode live, ObjectNode next, boolean gone) {
        if (!at.dryRun) {
            next.withObject("/metadata").put("resourceVersion", Long.toString(++version));
            of(at.kind).compute(at.key.toString(), (key, old) -> gone ? null : next);
            listener.accept(new Change(at.kind, live, gone ? null : next, version));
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

    private String newUid() {
        return new UUID(random.nextLong(), random.nextLong()).toString();
    }

    private String now() {
        return clock.now().truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
