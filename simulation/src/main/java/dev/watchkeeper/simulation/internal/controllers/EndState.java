package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.parts.internal.identity.StableUid;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
     * it, and a finding must say so whose code matches {@code codes}.
     */
    record Wrong(@Nullable Key owner, String what, boolean excusable, String codes) {
        Wrong(@Nullable Key owner, String what, boolean excusable) {
            this(owner, what, excusable, ".*");
        }
    }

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
                unheeded(owner).ifPresent(what -> found.add(new Wrong(key, key + what, lastingFaults)));
            }
        }
        servers.forEach(server -> server.all(Server.MAPS).stream()
                .filter(child ->
                        !referee.isForeign(child) && referee.hubOf(child).equals(hub) && !referee.isOrphan(child))
                .forEach(child -> leak(server, child, lastingFaults).ifPresent(found::add)));
        Set<String> living = owners.stream().map(Server::uid).collect(Collectors.toSet());
        hub.outside.entries.values().stream()
                .filter(entry -> !living.contains(entry.ownerUid()) && isSwept(entry, owners))
                .forEach(entry -> found.add(
                        lastingFaults
                                ? new Wrong(null, entry.id() + " is not swept", true)
                                : new Wrong(
                                        null,
                                        entry.id() + " is not swept",
                                        !isProvenOrphan(entry),
                                        "leftover-entry|sweep-braked")));
        hub.home.all(Server.LEASES).stream()
                .filter(lease -> lease.path("metadata").has("finalizers")
                        && living.stream()
                                .noneMatch(
                                        uid -> hub.home.evidence("witness", uid).contains(lease)))
                .forEach(lease ->
                        found.add(new Wrong(null, Server.key(lease) + " would hold up its namespace", lastingFaults)));
        hub.owed.stream()
                .filter(uid -> !living.contains(uid) && !referee.hasLeftSelector(uid))
                .forEach(uid -> found.add(new Wrong(null, "onDeleted has not heard of " + uid, lastingFaults)));
        return found;
    }

    /** What an active owner's reconciles should have seen to, beside its children. */
    private Optional<String> unheeded(JsonNode owner) {
        String uid = Server.uid(owner);
        String settings = hub.home
                .find(Server.ACCOUNTS, Server.SETTINGS)
                .orElseThrow()
                .at("/metadata/resourceVersion")
                .asString();
        if (hub.has(Feature.REFERENCES) && !settings.equals(hub.settingsSeen.get(uid))) {
            return Optional.of(" has not seen the settings");
        }
        if (hub.has(Feature.POLLS)
                && hub.outside.of(uid).stream().anyMatch(entry -> hub.outside.drift.containsKey(entry.id()))) {
            return Optional.of(" has drifted");
        }
        if (hub.sweeps() && hub.home.evidence("receipt", uid).isEmpty()) {
            return Optional.of(" has no receipt");
        }
        boolean needsWitness = hub.has(Feature.ELSEWHERE) || hub.has(Feature.MEMBERS);
        return Optional.of(" has no witness")
                .filter(unused -> needsWitness
                        && hub.home.evidence("witness", uid).stream()
                                        .filter(witness -> !Server.isDeleting(witness))
                                        .count()
                                < hub.controllers().size());
    }

    /** A system that objects name is swept only while a reconcile that is done names it. */
    private boolean isSwept(Sweep.Entry entry, List<ObjectNode> owners) {
        return !hub.has(Feature.CREDENTIALS)
                ? hub.has(Feature.SWEEP) && !isInherited(entry)
                : !isInherited(entry)
                        && owners.stream()
                                .anyMatch(owner -> isActive(owner)
                                        && !Server.isDeleting(owner)
                                        && !isObstructed(owner)
                                        && Outside.systemOf(
                                                        owner.at("/spec/host").asString())
                                                == Outside.systemOf(entry.id()));
    }

    /** Whether the entry waits for a restored owner that is paused or not selected. */
    private boolean isInherited(Sweep.Entry entry) {
        return hub.home
                .find(Server.APPS, entry.owner())
                .filter(owner -> owner.at("/metadata/annotations")
                        .path(StableUid.ANNOTATION)
                        .asString("")
                        .contains(entry.ownerUid()))
                .isPresent();
    }

    private boolean isProvenOrphan(Sweep.Entry entry) {
        return hub.home.find(Server.APPS, entry.owner()).isEmpty()
                && hub.home.evidence("receipt", entry.ownerUid()).stream()
                        .map(receipt -> Map.entry(Server.uid(receipt), receipt.at("/metadata/annotations")))
                        .anyMatch(receipt -> receipt.getValue()
                                        .path("watchkeeper.dev/seal")
                                        .asString("")
                                        .equals(receipt.getKey())
                                && !receipt.getValue().has("watchkeeper.dev/braked"));
    }

    private boolean isActive(JsonNode owner) {
        return hub.isSelected(owner) && !hub.isPaused(owner);
    }

    private boolean isInPlace(Hub.Child place, String controller, JsonNode owner) {
        return place.server()
                .find(Server.MAPS, place.key())
                .filter(child -> (place.sort() == Hub.Sort.ENSURED && (referee.isForeign(child) || isUnmarked(child)))
                        || (child.at("/data/maker").asString("").equals(hub.maker(controller, Server.key(owner)))
                                && Referee.ownerUid(child).equals(Server.uid(owner))
                                && Referee.hasShapeFor(child, owner)))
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
                        .filter(place -> place.sort() != Hub.Sort.ENSURED)
                        .flatMap(place -> place.server().find(Server.MAPS, place.key()).stream())
                        .anyMatch(child -> referee.isForeign(child)
                                || !referee.hubOf(child).equals(hub)
                                || (Referee.ownerUid(child).isEmpty()
                                        && (!Referee.hasShapeFor(child, owner) || isUnmarked(child))));
    }

    /** Admission has stripped it. */
    private static boolean isUnmarked(JsonNode child) {
        return !child.at("/metadata/annotations").has("watchkeeper.dev/mark");
    }

    private Optional<Wrong> leak(Server server, JsonNode child, boolean lastingFaults) {
        String what = Server.key(child) + " is left in " + server;
        ObjectNode owner = referee.ownerOf(child).orElse(null);
        if (owner == null) {
            return Optional.of(new Wrong(
                    null,
                    what + " without an owner",
                    referee.mayBeLeft(child),
                    lastingFaults ? ".*" : "leftover-child"));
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
                .filter(finding -> finding.code().matches(wrong.codes()))
                .anyMatch(finding -> wrong.owner() == null
                        || finding.code().endsWith("-watch")
                        || (finding.subject() + finding.evidence())
                                .contains(wrong.owner().toString()));
    }
}
