package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.diagnostics.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What is still wrong once the faults have ended. Each entry must go, or a finding must cover it. */
record EndState(Hub hub, List<Server> servers, Referee referee) {
    /**
     * {@code owner} is null if the trouble is not one owner's. With {@code excusable}, no operator could have prevented
     * it.
     */
    record Wrong(@Nullable Key owner, String what, boolean excusable) {}

    List<Wrong> wrongs(boolean lastingFaults) {
        List<Wrong> found = new ArrayList<>();
        List<ObjectNode> owners = hub.home.all(Server.APPS);
        for (ObjectNode owner : owners) {
            Key key = Server.key(owner);
            if (Server.isDeleting(owner)) {
                found.add(new Wrong(key, key + " is still being deleted", lastingFaults || hub.isPaused(owner)));
            } else if (isActive(owner)) {
                hub.controllers()
                        .forEach(controller -> hub.wanted(controller, owner).stream()
                                .filter(child -> !isInPlace(child, controller, owner))
                                .forEach(child -> found.add(new Wrong(
                                        key,
                                        child.key() + " is missing in " + child.server(),
                                        lastingFaults || isObstructed(owner)))));
                if (hub.has(Feature.MEMBERS)
                        && !owner.at("/spec/member").asString().isEmpty()) {
                    found.add(new Wrong(key, key + " names an unknown member", true));
                }
            }
        }
        servers.forEach(server -> server.all(Server.MAPS).stream()
                .filter(child ->
                        !referee.isForeign(child) && referee.hubOf(child).equals(hub) && !referee.isOrphan(child))
                .forEach(child -> leak(server, child, lastingFaults).ifPresent(found::add)));
        Set<String> living = owners.stream().map(Server::uid).collect(Collectors.toSet());
        hub.outside.values().stream()
                .filter(entry -> hub.has(Feature.SWEEP) && !living.contains(entry.ownerUid()))
                .forEach(entry -> found.add(new Wrong(null, entry.id() + " is not swept", lastingFaults)));
        hub.owed.stream()
                .filter(uid -> !living.contains(uid) && !referee.hasLeftSelector(uid))
                .forEach(uid -> found.add(new Wrong(null, "onDeleted has not heard of " + uid, lastingFaults)));
        return found;
    }

    private boolean isActive(JsonNode owner) {
        return hub.isSelected(owner) && !hub.isPaused(owner);
    }

    private boolean isInPlace(Hub.Child place, String controller, JsonNode owner) {
        return place.server()
                .find(Server.MAPS, place.key())
                .filter(child -> child.at("/data/maker").asString("").equals(hub.maker(controller, Server.key(owner)))
                        && Referee.ownerUid(child).equals(Server.uid(owner)))
                .isPresent();
    }

    /**
     * Whether a name that it wants is a user's or another hub's, or it names an unknown member: its reconciles fail
     * then.
     */
    private boolean isObstructed(JsonNode owner) {
        return (hub.has(Feature.MEMBERS) && !owner.at("/spec/member").asString().isEmpty())
                || hub.controllers().stream()
                        .flatMap(controller -> hub.wanted(controller, owner).stream())
                        .flatMap(place -> place.server().find(Server.MAPS, place.key()).stream())
                        .anyMatch(child -> referee.isForeign(child)
                                || !referee.hubOf(child).equals(hub));
    }

    private Optional<Wrong> leak(Server server, JsonNode child, boolean lastingFaults) {
        String what = Server.key(child) + " is left in " + server;
        ObjectNode owner = referee.ownerOf(child).orElse(null);
        if (owner == null) {
            return Optional.of(new Wrong(null, what + " without an owner", false));
        }
        boolean wanted = hub.wanted(child.at("/data/maker").asString().split(" ", -1)[1], owner).stream()
                .anyMatch(place -> place.server().equals(server) && place.key().equals(Server.key(child)));
        return wanted || !hub.has(Feature.PRUNE) || !isActive(owner) || Server.isDeleting(owner)
                ? Optional.empty()
                : Optional.of(
                        new Wrong(Server.key(owner), what + ", and not pruned", lastingFaults || isObstructed(owner)));
    }

    /** A finding about a watch covers every key. */
    static boolean isCovered(Wrong wrong, List<Finding> findings) {
        return findings.stream()
                .anyMatch(finding -> wrong.owner() == null
                        || finding.code().endsWith("-watch")
                        || (finding.subject() + finding.evidence())
                                .contains(wrong.owner().toString()));
    }
}
