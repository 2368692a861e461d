package dev.watchkeeper.leader.internal;

import dev.watchkeeper.controller.internal.Grant;
import dev.watchkeeper.controller.internal.Grants;
import dev.watchkeeper.leader.Election;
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
    private final Set<Integer> leaving = new HashSet<>();
    private final String identity;
    private @Nullable Term term;
    private String member = "";

    public Sharder(ApiServer server, Election election, Grants grants, Threads threads) {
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
        if (grant != null && (!wanted || !ours || leaving.contains(shard))) {
            leaving.add(shard);
            if (!isDrained(grant) && ours) {
                return;
            }
            grants.revoke(grant);
            held.remove(shard);
            leaving.remove(shard);
        }
        if (!wanted) {
            if (ours) {
                leases.hold(lease, "");
            }
        } else if (!held.containsKey(shard) && (ours || !members.contains(Leases.holder(lease)))) {
            if (!ours) {
                leases.hold(lease, member);
            }
            held.put(shard, grants.grant(shard, current, true));
        }
    }

    private static boolean isDrained(Grant grant) {
        try {
            return grant.drain(Duration.ZERO);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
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
    }
}
