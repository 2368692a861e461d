package dev.watchkeeper.parts.internal.sharding;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.LeaseExpiry;
import dev.watchkeeper.leader.internal.LeaseProtocol;
import dev.watchkeeper.leader.internal.LeaseRecord;
import dev.watchkeeper.leader.internal.LeaseStore;
import dev.watchkeeper.leader.internal.Term;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.shard.internal.ShardClaim;
import dev.watchkeeper.transport.ApiException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Divides the shards among replicas. Each replica renews a Lease of its own. Each shard has a Lease that names a
 * replica, and is not renewed: it holds as long as that replica's Lease exists. A shard moves only when its holder has
 * drained and cleared it, or when the holder's Lease has run out and been deleted. A replica whose term lapses joins
 * again under a new name.
 */
public final class Sharder implements LeaseProtocol {
    private static final Logger log = LoggerFactory.getLogger(Sharder.class);

    private final LeaseStore leases;
    private final ElectionSpec election;
    private final String identity;
    private final Claims claims;
    private final Scheduler scheduler;
    private final Clock clock;
    private final LeaseExpiry expiry;
    private final Partitioning partitioning;
    private final ModeLease mode;
    private final Map<Integer, ShardClaim> held = new HashMap<>();

    /** Hand-overs under way. They wait for workers and stores, and renewals must not. */
    private final Map<Integer, Future<?>> leaving = new HashMap<>();

    /** For each holder without a Lease of its own, when it can no longer be at work. */
    private final Map<String, Long> goneBy = new HashMap<>();

    private Set<String> replicas = Set.of();
    private Map<Integer, String> assignment = Map.of();
    private @Nullable Term term;
    private String replica = "";
    private long joinedAt;

    private volatile Map<Integer, String> others = Map.of();

    /** Where the next turn begins, so that a slow Lease cannot use up every turn before the later ones are reached. */
    private int nextShard;

    public Sharder(LeaseStore leases, ElectionSpec election, String identity, Claims claims, Scheduler scheduler) {
        this.leases = leases;
        this.election = election;
        this.identity = identity;
        this.claims = claims;
        this.scheduler = scheduler;
        clock = scheduler.clock();
        expiry = new LeaseExpiry(election.leaseDuration(), clock);
        partitioning = claims.partitioning();
        mode = new ModeLease(leases, election, partitioning.modeHolder(election.name()), clock);
    }

    @Override
    public Duration period() {
        return election.retryPeriod();
    }

    @Override
    public void turn() {
        // The next renewal comes first, however much is left to move.
        Deadline nextRenewal = Deadline.after(clock, period().multipliedBy(2));
        boolean joining = term == null || !term.holds();
        if (joining
                && standsBy(mode.rival()
                        .or(() -> liveReplicas(leases.list()).stream()
                                .filter(this::isOfOtherMode)
                                .findFirst()))) {
            return;
        }
        Term current = renew();
        Map<String, LeaseRecord> all = new LinkedHashMap<>();
        leases.list().forEach(lease -> all.put(lease.name(), lease));
        expiry.retain(all.keySet());
        assign(liveReplicas(all.values()));
        // Replicas of commit c6d8c25 know no mode's Lease. Each writes its own before it lists, so of two that
        // differ, at least one sees the other while it holds nothing.
        if (held.isEmpty()
                && standsBy(replicas.stream().filter(this::isOfOtherMode).findFirst())) {
            current.end();
            release();
            return;
        }
        boolean early = clock.since(joinedAt).compareTo(period().multipliedBy(partitioning.turnsBeforeClaiming())) < 0;
        goneBy.keySet().retainAll(all.values().stream().map(LeaseRecord::holder).collect(Collectors.toSet()));
        others = heldByOthers(all);
        ApiException failure = null;
        List<Integer> won = new ArrayList<>();
        for (int visited = 0; !early && visited < partitioning.shards() && !nextRenewal.hasPassed(); visited++) {
            int shard = nextShard;
            nextShard = (shard + 1) % partitioning.shards();
            try {
                if (settle(shard, leaseOf(shard, all))) {
                    won.add(shard);
                }
            } catch (ApiException e) {
                failure = e.code() == 409 ? failure : e;
            }
        }
        claims.takeOver(won, current).forEach(claim -> held.put(claim.shard(), claim));
        if (failure != null) {
            throw failure;
        }
    }

    private boolean isOfOtherMode(String name) {
        return !name.startsWith(partitioning.replicaPrefix(election.name()));
    }

    /**
     * While a replica of another mode works, this one is a standby. It stays ready, so that a rolling update goes on.
     */
    private boolean standsBy(Optional<String> rival) {
        rival.ifPresent(holder -> others = IntStream.range(0, partitioning.shards())
                .boxed()
                .collect(Collectors.toMap(shard -> shard, shard -> holder)));
        return rival.isPresent();
    }

    private LeaseRecord leaseOf(int shard, Map<String, LeaseRecord> all) {
        String name = election.name() + "-shard-" + shard;
        return all.getOrDefault(name, LeaseRecord.absent(name, LeaseRecord.Role.SHARD));
    }

    private Map<Integer, String> heldByOthers(Map<String, LeaseRecord> all) {
        Map<Integer, String> holders = new HashMap<>();
        for (int shard = 0; shard < partitioning.shards(); shard++) {
            String holder = leaseOf(shard, all).holder();
            if (replicas.contains(holder) && !holder.equals(replica)) {
                holders.put(shard, requireNonNull(all.get(holder)).holder());
            }
        }
        return holders;
    }

    @Override
    public Map<Integer, String> others() {
        return others;
    }

    private Term renew() {
        long startedAt = clock.nanos();
        if (term != null && term.holds()) {
            LeaseRecord own = leases.get(replica, LeaseRecord.Role.REPLICA);
            if (own.exists()) {
                leases.put(own, identity);
                mode.renew(true);
                if (term.renewed(startedAt)) {
                    return term;
                }
            }
            term.end();
        }
        for (ShardClaim lapsed : held.values()) {
            var unused = claims.revoke(lapsed);
        }
        held.clear();
        leaving.clear();
        joinedAt = startedAt;
        replica = partitioning.replicaPrefix(election.name())
                + HexFormat.of().toHexDigits(scheduler.random().nextLong(), 12);
        leases.put(LeaseRecord.absent(replica, LeaseRecord.Role.REPLICA), identity);
        mode.renew(false);
        log.info("Joined {} as {}", election.name(), replica);
        term = new Term(clock, election.renewDeadline(), startedAt);
        return term;
    }

    private Set<String> liveReplicas(Collection<LeaseRecord> all) {
        Set<String> live = new HashSet<>();
        for (LeaseRecord lease : all) {
            if (lease.role() == LeaseRecord.Role.REPLICA && !(expiry.hasExpired(lease) && evict(lease))) {
                live.add(lease.name());
            }
        }
        return live;
    }

    private boolean evict(LeaseRecord expired) {
        try {
            leases.delete(expired);
            goneBy.put(expired.name(), clock.nanos());
            return true;
        } catch (ApiException e) {
            if (e.code() != 404 && e.code() != 409) {
                throw e;
            }
            return false;
        }
    }

    private void assign(Set<String> live) {
        if (!live.equals(replicas)) {
            replicas = live;
            assignment = Assignment.of(
                    partitioning.shards(),
                    live.stream().filter(name -> !isOfOtherMode(name)).toList());
        }
    }

    /** Says whether the shard has been won. */
    private boolean settle(int shard, LeaseRecord lease) {
        boolean wanted = replica.equals(assignment.get(shard));
        boolean ours = lease.holder().equals(replica);
        ShardClaim claim = held.get(shard);
        if (claim != null && (!wanted || !ours || leaving.containsKey(shard))) {
            if (!ours) {
                claim.lapse();
            }
            if (!leaving.computeIfAbsent(shard, unused -> handOver(claim)).isDone()) {
                return false;
            }
            held.remove(shard);
            leaving.remove(shard);
        }
        if (!wanted) {
            if (ours) {
                leases.put(lease, "");
            }
        } else if (!held.containsKey(shard) && (ours || isFree(lease.holder()))) {
            // Also if it names us: an attempt to clear it may have timed out and be on its way, and must now conflict.
            leases.put(lease, replica);
            return true;
        }
        return false;
    }

    /**
     * A replica whose Lease someone else has deleted may not know it yet, so it gets the time that it would have had.
     */
    private boolean isFree(String holder) {
        return holder.isEmpty()
                || (!replicas.contains(holder)
                        && clock.nanos()
                                        - goneBy.computeIfAbsent(
                                                holder,
                                                unused -> clock.nanos()
                                                        + election.leaseDuration()
                                                                .toNanos())
                                >= 0);
    }

    /** The shard's other keys wait meanwhile, so a reconcile that takes long is interrupted. */
    private Future<?> handOver(ShardClaim claim) {
        CompletableFuture<?> drained = claim.drain();
        CompletableFuture<?> released = drained.thenCompose(idle -> claims.revoke(claim));
        var unused = scheduler.schedule(election.renewDeadline(), () -> {
            if (!drained.isDone()) {
                log.warn("A reconcile holds up the hand-over of shard {}, and is interrupted", claim.shard());
                claim.end();
            } else if (!released.isDone()) {
                log.warn(
                        "Shard {} is not handed over until its long work, its store and the leader's tasks have stopped",
                        claim.shard());
            }
        });
        return released;
    }

    @Override
    public void release() {
        if (replica.isEmpty()) {
            return;
        }
        LeaseRecord own = leases.get(replica, LeaseRecord.Role.REPLICA);
        if (own.exists()) {
            leases.delete(own);
        }
        mode.releaseIf(() -> {
            List<LeaseRecord> all = leases.list();
            all.stream().filter(lease -> lease.holder().equals(replica)).forEach(lease -> leases.put(lease, ""));
            return all.stream()
                    .noneMatch(lease -> lease.role() == LeaseRecord.Role.REPLICA && !isOfOtherMode(lease.name()));
        });
    }
}
