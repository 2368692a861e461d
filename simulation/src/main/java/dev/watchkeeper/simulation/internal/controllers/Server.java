package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.memory.internal.MemoryKinds;
import dev.watchkeeper.memory.internal.MemoryObjects;
import dev.watchkeeper.memory.internal.MemoryServer;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One cluster: a server in memory, its garbage collector, and the users' way to it. */
final class Server implements MemoryServer.Listener {
    static final MemoryKinds.Served APPS = new MemoryKinds.Served("simulated.example/v1", "App", "apps", true, true);
    static final MemoryKinds.Served MAPS = new MemoryKinds.Served("v1", "ConfigMap", "configmaps", true, false);
    static final MemoryKinds.Served SECRETS = new MemoryKinds.Served("v1", "Secret", "secrets", true, false);
    static final MemoryKinds.Served EVENTS = new MemoryKinds.Served("v1", "Event", "events", true, false);
    static final MemoryKinds.Served ACCOUNTS =
            new MemoryKinds.Served("v1", "ServiceAccount", "serviceaccounts", true, false);
    static final MemoryKinds.Served LEASES =
            new MemoryKinds.Served("coordination.k8s.io/v1", "Lease", "leases", true, false);
    static final Key SETTINGS = new Key("a", "settings");
    private static final MemoryKinds.Served NAMESPACES =
            new MemoryKinds.Served("v1", "Namespace", "namespaces", false, false);
    private static final MemoryKinds KINDS = MemoryKinds.of(List.of(
            APPS,
            MAPS,
            SECRETS,
            NAMESPACES,
            EVENTS,
            new MemoryKinds.Served("apps/v1", "ControllerRevision", "controllerrevisions", true, false),
            ACCOUNTS,
            LEASES));

    final String name;
    final MemoryServer memory;
    private final TurnScheduler time;
    private final BiConsumer<Server, MemoryObjects.Change> onChange;
    private boolean collecting;

    /** The process whose request is being answered; null for users and the garbage collector. */
    @Nullable
    Replica requester;

    Server(String name, TurnScheduler time, BiConsumer<Server, MemoryObjects.Change> onChange) {
        this.name = name;
        this.time = time;
        this.onChange = onChange;
        memory = new MemoryServer(KINDS, time, time.random(), this);
        create(NAMESPACES, object(new Key("", "kube-system")));
        create(SECRETS, object(SETTINGS));
        create(ACCOUNTS, object(SETTINGS));
    }

    static ObjectNode object(Key key) {
        return Json.object()
                .set("metadata", Json.object().put("namespace", key.namespace()).put("name", key.name()));
    }

    static String uid(JsonNode object) {
        return object.at("/metadata/uid").asString();
    }

    static Key key(JsonNode object) {
        return new Key(
                object.at("/metadata/namespace").asString(),
                object.at("/metadata/name").asString());
    }

    static boolean isDeleting(JsonNode object) {
        return object.path("metadata").has("deletionTimestamp");
    }

    private static MemoryObjects.Address address(MemoryKinds.Served kind, JsonNode object) {
        return MemoryObjects.Address.of(kind, object, "kubectl");
    }

    Optional<ObjectNode> find(MemoryKinds.Served kind, Key key) {
        return memory.with(objects -> Optional.ofNullable(objects.find(address(kind, object(key)))));
    }

    List<ObjectNode> all(MemoryKinds.Served kind) {
        return memory.with(objects -> List.copyOf(objects.all(kind)));
    }

    /** An owner's witnesses or receipts. */
    List<ObjectNode> evidence(String purpose, String ownerUid) {
        return all(LEASES).stream()
                .filter(lease -> key(lease).name().startsWith("watchkeeper-" + purpose)
                        && lease.at("/metadata/annotations")
                                .path("watchkeeper.dev/evidence")
                                .asString("")
                                .contains(ownerUid))
                .toList();
    }

    /** Takes an object away at once, whatever holds it. */
    void purge(MemoryKinds.Served kind, ObjectNode object) {
        edit(kind, object, held -> held.withObject("/metadata").remove("finalizers"));
        find(kind, key(object)).ifPresent(left -> delete(kind, left, "Background"));
    }

    /** Does nothing if the name is taken. */
    void create(MemoryKinds.Served kind, ObjectNode object) {
        if (find(kind, key(object)).isEmpty()) {
            memory.with(objects -> objects.create(address(kind, object), object));
        }
    }

    void edit(MemoryKinds.Served kind, ObjectNode object, Consumer<ObjectNode> change) {
        ObjectNode next = object.deepCopy();
        change.accept(next);
        memory.with(objects -> objects.update(address(kind, object), next));
    }

    void delete(MemoryKinds.Served kind, ObjectNode object, String policy) {
        memory.with(
                objects -> objects.delete(address(kind, object), Json.object().put("propagationPolicy", policy)));
    }

    @Override
    public void changed(MemoryObjects.Change change) {
        onChange.accept(this, change);
    }

    @Override
    public void garbageIsDue(MemoryServer server) {
        if (!collecting) {
            collecting = true;
            var unused = time.schedule(Duration.ofMillis(time.random().nextInt(200)), () -> {
                collecting = false;
                if (server.collectOnce()) {
                    garbageIsDue(server);
                }
            });
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
