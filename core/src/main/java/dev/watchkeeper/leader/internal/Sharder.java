package dev.watchkeeper.leader.internal;

import dev.watchkeeper.controller.internal.Grant;
import dev.watchkeeper.controller.internal.Grants;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.ApiServer;
import dev.watchkeeper.transport.internal.Threads;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * Divides the shards among replicas. Each replica renews one member Lease. Each shard has a Lease that names a member,
 * and is not renewed: it holds as long as that member's Lease exists. A shard moves only when its holder has drained
 * and cleared it, or when the holder's Lease has run out and been deleted. A replica whose term lapses joins again as a
 * new member.
 */
public final class Sharder extends Coordinator {
    /** Part of the protocol between replicas, of any release. */
    public static final int SHARDS = 64;

    private static final String GROUP = "watchkeeper.dev/sharding";
    private static final String ROLE = "watchkeeper.dev/role";

    private final Map<Integer, Grant> held = new HashMap<>();
    /**
     * Hand-overs under way. Each runs on a pooled thread, as it waits for workers and stores, and renewals must not.
     */
    private final Map<Integer, Future<?>> leaving = new HashMap<>();
    /** For each holder without a member Lease, when it can no longer be at work. */
    private final Map<String, Long> goneBy = new HashMap<>();

    private final String identity;
    private @Nullable Term term;
    private String member = "";

    public Sharder(ApiServer server, ElectionSpec election, Grants grants, Threads threads) {
        super(server, election, grants, threads);
        identity = Leases.identity(election);
    }

    @Override
    Duration period() {
        return election.retryPeriod();
    }

    @Override
    void turn() {
        long startedAt = System.nanoTime();
        Term current = renew(startedAt);
        Map<String, ObjectNode> all = leases.list(GROUP + "=" + election.name()).stream()
                .collect(Collectors.toMap(Leases::name, lease -> lease));
        Set<String> members = liveMembers(all.values());
        Map<Integer, String> wanted = Assignment.of(SHARDS, members);
        goneBy.keySet().retainAll(all.values().stream().map(Leases::holder).collect(Collectors.toSet()));
        // The next renewal comes first, however much is left to move.
        for (int shard = 0; shard < SHARDS && System.nanoTime() - startedAt < period().toNanos() * 2; shard++) {
            String name = election.name() + "-shard-" + shard;
            try {
                settle(
                        shard,
                        all.getOrDefault(name, labelled(name, "shard")),
                        member.equals(wanted.get(shard)),
                        members,
                        current);
            } catch (ApiException e) {
                if (e.code() != 409) {
                    throw e;
                }
            }
        }
    }

    private Term renew(long startedAt) {
        Term current = term;
        if (current != null && current.getAsBoolean()) {
            ObjectNode own = leases.get(member);
            if (own.has("spec")) {
                leases.hold(own, identity);
                current.renewed(startedAt);
            } else {
                current.end();
            }
            if (current.getAsBoolean()) {
                return current;
            }
        }
        revokeLapsed();
        held.clear();
        leaving.clear();
        member = election.name() + "-member-" + UUID.randomUUID().toString().substring(24);
        leases.hold(labelled(member, "member"), identity);
        log.info("Joined {} as {}", election.name(), member);
        current = new Term(startedAt);
        term = current;
        return current;
    }

    private Set<String> liveMembers(Collection<ObjectNode> all) {
        Set<String> members = new HashSet<>();
        for (ObjectNode lease : all) {
            if (!lease.at("/metadata/labels").path(ROLE).asString("").equals("member")) {
                continue;
            }
            members.add(Leases.name(lease));
            if (leases.hasExpired(lease)) {
                try {
                    leases.delete(lease);
                    goneBy.put(Leases.name(lease), System.nanoTime());
                    members.remove(Leases.name(lease));
                } catch (ApiException e) {
                    if (e.code() != 404 && e.code() != 409) {
                        throw e;
                    }
                }
            }
        }
        return members;
    }

    private void settle(int shard, ObjectNode lease, boolean wanted, Set<String> members, Term current) {
        boolean ours = Leases.holder(lease).equals(member);
        Grant grant = held.get(shard);
        if (grant != null && (!wanted || !ours || leaving.containsKey(shard))) {
            if (!ours) {
                grant.end();
            }
            if (!leaving.computeIfAbsent(
                            shard, unused -> CompletableFuture.runAsync(() -> handOver(grant), threads::execute))
                    .isDone()) {
                return;
            }
            held.remove(shard);
            leaving.remove(shard);
        }
        if (!wanted) {
            if (ours) {
                leases.hold(lease, "");
            }
        } else if (!held.containsKey(shard) && (ours || isFree(Leases.holder(lease), members))) {
            if (!ours) {
                leases.hold(lease, member);
            }
            held.put(shard, grants.grant(shard, current, true));
        }
    }

    /**
     * A member whose Lease someone else has deleted may not know it yet, so it gets the time that it would have had.
     */
    private boolean isFree(String holder, Set<String> members) {
        return holder.isEmpty()
                || (!members.contains(holder)
                        && System.nanoTime()
                                        - goneBy.computeIfAbsent(
                                                holder,
                                                unused -> System.nanoTime()
                                                        + election.leaseDuration()
                                                                .toNanos())
                                >= 0);
    }

    /** The shard's other keys wait meanwhile, so a reconcile that takes long is interrupted. */
    private void handOver(Grant grant) {
        try {
            while (!grant.drain(election.renewDeadline())) {
                log.warn("A reconcile holds up the hand-over of shard {}, and is interrupted", grant.shard());
                grant.end();
            }
            grants.revoke(grant);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
    }

    private ObjectNode labelled(String name, String role) {
        ObjectNode lease = Leases.blank(name);
        lease.withObject("/metadata/labels").put(GROUP, election.name()).put(ROLE, role);
        return lease;
    }

    @Override
    void release() {
        if (member.isEmpty()) {
            return;
        }
        ObjectNode own = leases.get(member);
        if (own.has("spec")) {
            leases.delete(own);
        }
        leases.list(GROUP + "=" + election.name()).stream()
                .filter(lease -> Leases.holder(lease).equals(member))
                .forEach(lease -> leases.hold(lease, ""));
    }
}
