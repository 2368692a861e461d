package dev.watchkeeper.simulation.internal.controllers;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.memory.internal.MemoryObjects;
import dev.watchkeeper.parts.internal.identity.StableUid;
import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Judges each effect as it happens. It knows whose a child is from the child's data, which the runtime never reads, and
 * from who sent each request.
 */
final class Referee {
    /** A read is overtaken by a change that comes this shortly before the effect, and no client can prevent that. */
    private static final long RACE = Duration.ofSeconds(2).toNanos();

    /** The same for an outside entry, whose listing is followed by a single read. */
    private static final long ONE_REQUEST = Duration.ofMillis(100).toNanos();

    /** A reconcile or long work that is under way. */
    interface Turn extends AutoCloseable {
        @Override
        void close();
    }

    private record Work(Hub hub, String what) {}

    private final Clock clock;
    private final List<Hub> hubs;
    private final Map<Work, Replica> running = new HashMap<>();

    /** The UIDs of what users have made themselves. */
    private final Set<String> foreign = new HashSet<>();

    /** When each owner was deleted with the orphan policy, by its UID. */
    private final Map<String, Long> orphaning = new HashMap<>();

    private final Map<String, Long> madeAt = new HashMap<>();
    private final Set<String> unselected = new HashSet<>();
    private final Set<String> cleaned = new HashSet<>();

    /** By each owner's UID: the cluster that it lived in, and the owner from whose backup it came. */
    private final Map<String, Server> livedIn = new HashMap<>();

    private final Map<String, String> restoredFrom = new HashMap<>();

    /** By each owner's UID, the stable UID that its reconciles were given, or that its backup held. */
    private final Map<String, String> stableUids = new HashMap<>();

    /** When each outside entry last got another owner. */
    private final Map<String, Long> claimedAt = new HashMap<>();

    /** The UIDs of owners whose cleanup users have prevented, or robbed of its evidence. */
    private final Set<String> thwarted = new HashSet<>();

    /** The UIDs of children that were stored with neither a reference nor a label. */
    private final Set<String> stripped = new HashSet<>();

    /** When each owner's spec, labels, annotations or lifecycle last changed, by its hub and key. */
    private final Map<String, Long> changedAt = new HashMap<>();

    private @Nullable String violation;

    Referee(Clock clock, List<Hub> hubs) {
        this.clock = clock;
        this.hubs = hubs;
    }

    /** Noted and not thrown, since the code under test survives whatever is thrown at it. */
    void violated(String invariant) {
        violation = violation != null ? violation : "at " + Math.round(clock.nanos() / 1e6) / 1e3 + " s " + invariant;
    }

    Optional<String> violation() {
        return Optional.ofNullable(violation);
    }

    Turn enter(Replica replica, String what) {
        var work = new Work(replica.hub, what);
        Replica other = replica.isDead() || replica.plans ? null : running.put(work, replica);
        if (other != null && !other.isDead()) {
            violated(what + " runs on " + replica.name + " while it runs on " + other.name);
        }
        return () -> running.remove(work, replica);
    }

    void died(Replica replica) {
        running.values().removeIf(replica::equals);
    }

    /** Also for a child that nothing ties to this hub any more, as after the loss of its cluster. */
    void madeByUser(JsonNode object) {
        foreign.add(Server.uid(object));
    }

    boolean isForeign(JsonNode object) {
        return foreign.contains(Server.uid(object));
    }

    void orphaning(JsonNode owner) {
        orphaning.put(Server.uid(owner), clock.nanos());
    }

    boolean isOrphaning(JsonNode owner) {
        return orphaning.containsKey(Server.uid(owner));
    }

    /** Whether a child is meant to outlive its owner. */
    boolean isOrphan(JsonNode child) {
        return ownerUid(child).isEmpty() || orphaning.containsKey(ownerUid(child));
    }

    void leftSelector(JsonNode owner) {
        unselected.add(Server.uid(owner));
    }

    /** No {@code onDeleted} is owed for such an owner. */
    boolean hasLeftSelector(String uid) {
        return unselected.contains(uid);
    }

    void userChanged(Hub hub, Key owner) {
        changedAt.put(hub.home + " " + owner, clock.nanos());
    }

    private boolean isSettled(Hub hub, Key owner) {
        return clock.nanos() - changedAt.getOrDefault(hub.home + " " + owner, 0L) > RACE;
    }

    void cleanedUp(String uid) {
        cleaned.add(uid);
    }

    void thwarted(JsonNode owner) {
        thwarted.add(Server.uid(owner));
    }

    /** Whether no operator could have deleted the child with its owner. */
    boolean mayBeLeft(JsonNode child) {
        return thwarted.contains(ownerUid(child));
    }

    void restored(JsonNode backup, JsonNode owner) {
        restoredFrom.put(Server.uid(owner), Server.uid(backup));
        if (backup.at("/metadata/annotations").has(StableUid.ANNOTATION)) {
            stableUids.put(Server.uid(owner), stableUidOf(Server.uid(backup)));
        }
    }

    private String stableUidOf(String uid) {
        return stableUids.getOrDefault(uid, uid);
    }

    void named(String uid, String stableUid) {
        if (!stableUid.equals(stableUidOf(uid))) {
            violated("the owner " + uid + " has the stable UID " + stableUid + " in place of " + stableUidOf(uid));
        }
    }

    void claimed(String id) {
        claimedAt.put(id, clock.nanos());
    }

    boolean wasDeletedIn(Hub hub, Sweep.Entry entry) {
        return hub.home.equals(livedIn.get(entry.ownerUid()))
                && hub.home.find(Server.APPS, entry.owner()).isEmpty();
    }

    /** No entry may go while its owner lives or may come back: only for one that was deleted in this very cluster. */
    void swept(Hub hub, Sweep.Entry entry) {
        String what = hub.home + " swept " + entry.id() + " of " + entry.owner();
        if (!Outside.isData(entry) && clock.nanos() - claimedAt.getOrDefault(entry.id(), 0L) <= ONE_REQUEST) {
            return;
        }
        if (!hub.home.equals(livedIn.get(entry.ownerUid()))) {
            violated(what + ", which never lived in this cluster");
        }
        hub.home.find(Server.APPS, entry.owner()).map(Server::uid).ifPresent(uid -> {
            if (uid.equals(entry.ownerUid())) {
                violated(what + ", which lives");
            } else if (clock.nanos() - requireNonNull(madeAt.get(uid)) > RACE) {
                violated(what + (restoredFrom.containsKey(uid) ? ", which has come back" : ", which has a successor"));
            }
        });
    }

    void changed(Server server, MemoryObjects.Change change) {
        Replica requester = server.requester;
        JsonNode before = change.before();
        if (before == null) {
            JsonNode made = requireNonNull(change.after());
            madeAt.put(Server.uid(made), clock.nanos());
            livedIn.put(Server.uid(made), server);
            if (requester != null
                    && change.kind().equals(Server.MAPS)
                    && ownerUid(made).isEmpty()) {
                stripped.add(Server.uid(made));
            }
        }
        if (requester != null && requester.plans) {
            violated("a plan wrote to " + server);
        }
        if (requester == null || before == null) {
            return;
        }
        Hub hub = requester.hub;
        if (change.kind().equals(Server.MAPS)) {
            judgeChild(hub, server, before, change.after());
        } else if (change.kind().equals(Server.APPS)
                && Server.isDeleting(before)
                && holdsOutside(before)
                && !holdsOutside(change.after())
                && !cleaned.contains(Server.uid(before))) {
            violated("the finalizer of " + Server.key(before) + " was removed without its cleanup");
        }
    }

    /** A child that is made while its owner is being deleted is no orphan. */
    private boolean wasOrphanedLongAgo(JsonNode child) {
        long at = orphaning.getOrDefault(ownerUid(child), Long.MAX_VALUE);
        return clock.nanos() - at > RACE && madeAt.getOrDefault(Server.uid(child), 0L) <= at;
    }

    private static boolean holdsOutside(@Nullable JsonNode owner) {
        return owner != null
                && owner.at("/metadata/finalizers")
                        .valueStream()
                        .anyMatch(each -> each.asString().endsWith("/outside"));
    }

    private void judgeChild(Hub hub, Server server, JsonNode before, @Nullable JsonNode after) {
        String what = hub.home + (after == null ? " deleted " : " wrote ") + Server.key(before) + " in " + server;
        String maker = before.at("/data/maker").asString("");
        if (isForeign(before)) {
            violated(what + ", which a user made");
        } else if (after == null
                && stripped.contains(Server.uid(before))
                && clock.nanos() - requireNonNull(madeAt.get(Server.uid(before))) <= RACE) {
            stripped.remove(Server.uid(before)); // Its creation is undone.
        } else if (after != null && !before.at("/data/password").equals(after.at("/data/password"))) {
            violated(what + ", which is to be made once");
        } else if (after == null && (ownerUid(before).isEmpty() || wasOrphanedLongAgo(before))) {
            violated(what + ", which was to be orphaned");
        } else if (after == null
                ? !maker.startsWith(hub.home + " ")
                : !maker.equals(after.at("/data/maker").asString(""))
                        && !ownerUid(before).isEmpty()) {
            violated(what + ", which is of " + maker);
        } else if (after == null) {
            ownerOf(before).filter(owner -> isSettled(hub, Server.key(owner))).ifPresent(owner -> {
                if (hub.isPaused(owner) && !Server.isDeleting(owner)) {
                    violated(what + " while its owner is paused");
                } else if (!Server.isDeleting(owner)
                        && hub.wanted(maker.split(" ", -1)[1], owner).stream()
                                .anyMatch(child -> child.server().equals(server)
                                        && child.key().equals(Server.key(before)))
                        && hasShapeFor(before, owner)) {
                    violated(what + ", which is wanted");
                }
            });
        }
    }

    /** False for an immutable child that has to be replaced. */
    static boolean hasShapeFor(JsonNode child, JsonNode owner) {
        String slots = owner.at("/spec/slots").asString();
        return child.path("data").path(Admission.SHAPE).asString(slots).equals(slots);
    }

    /** The UID that a child's label or reference names; empty if it has neither. */
    static String ownerUid(JsonNode child) {
        String uid = child.at("/metadata/labels")
                .path(OwnerMark.LABEL)
                .asString(child.at("/metadata/ownerReferences/0/uid").asString(""));
        return uid.equals(OwnerMark.SPARED) ? "" : uid;
    }

    Hub hubOf(JsonNode child) {
        return hubs.stream()
                .filter(hub -> child.at("/data/maker").asString("").startsWith(hub.home + " "))
                .findFirst()
                .orElseThrow();
    }

    /** The object that now has the name of a child's owner. */
    Optional<ObjectNode> ownerOf(JsonNode child) {
        String[] key =
                child.at("/data/maker").asString("").replaceFirst(".* ", "").split("/", 2);
        return hubOf(child).home.find(Server.APPS, new Key(key[0], key[1]));
    }
}
