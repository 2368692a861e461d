package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.memory.internal.MemoryKinds;
import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Brings objects back into a hub's cluster, with new UIDs, and without references and status. */
record Backup(Hub hub, Referee referee) {
    /** One that is there already is left as it is. */
    void restore(MemoryKinds.Served kind, ObjectNode saved) {
        if (hub.home.find(kind, Server.key(saved)).isPresent()) {
            return;
        }
        ObjectNode copy = saved.deepCopy().without("status");
        copy.withObject("/metadata").retain("namespace", "name", "labels", "annotations", "finalizers");
        copy.withArray("/metadata/finalizers").removeIf(each -> each.asString().equals("foregroundDeletion"));
        hub.home.create(kind, copy);

        ObjectNode restored = hub.home.find(kind, Server.key(saved)).orElseThrow();
        if (kind.equals(Server.APPS)) {
            referee.restored(saved, restored);
            referee.userChanged(hub, Server.key(saved));
        } else if (referee.isForeign(saved)
                || (kind.equals(Server.MAPS)
                        && markOf(saved).isEmpty()
                        && !saved.at("/metadata/labels").has(OwnerMark.LABEL))) {
            referee.madeByUser(restored);
        }
    }

    private static String markOf(JsonNode child) {
        return child.at("/metadata/annotations").path("watchkeeper.dev/mark").asString("");
    }

    /**
     * Moves the hub to an empty cluster, and returns the restore of each object that was not being deleted, in no
     * order. Its witnesses and receipts are among them. Children whose marks name the lost cluster are another hub's
     * from now on.
     */
    List<Runnable> moveTo(Server empty, List<Server> servers, RandomGenerator random) {
        Server lost = hub.home;
        servers.stream()
                .flatMap(server -> server.all(Server.MAPS).stream())
                .filter(child -> !referee.isForeign(child)
                        && referee.hubOf(child).equals(hub)
                        && !Referee.ownerUid(child).isEmpty()
                        && child.at("/metadata/labels").has(OwnerMark.LABEL)
                        && markOf(child).contains("home="))
                .forEach(referee::madeByUser);
        lost.all(Server.APPS).forEach(referee::thwarted);
        hub.home = empty;
        hub.members.replaceAll((name, server) -> server.equals(lost) ? empty : server);
        hub.store = new SharedStore();
        hub.owed.clear();

        List<Runnable> restores = new ArrayList<>();
        for (MemoryKinds.Served kind : List.of(Server.APPS, Server.MAPS, Server.LEASES)) {
            for (ObjectNode object : lost.all(kind)) {
                ObjectNode saved = object.deepCopy();
                if (kind.equals(Server.APPS) && random.nextInt(4) == 0) {
                    saved.withObject("/metadata/annotations").put(Hub.PAUSED, "true");
                }
                if (!Server.isDeleting(saved) && !Server.key(saved).namespace().equals("default")) {
                    restores.add(random.nextInt(restores.size() + 1), () -> restore(kind, saved));
                }
            }
        }
        return restores;
    }
}
