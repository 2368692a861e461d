package dev.watchkeeper.leader.internal;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.ResourceVersions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Leader election on one Lease, as client-go does it. */
public final class Elector implements LeaseProtocol {
    private static final Logger log = LoggerFactory.getLogger(Elector.class);

    /** So that a released Lease is soon taken. */
    private static final Duration LONGEST_PERIOD = Duration.ofSeconds(1);

    private final LeaseStore leases;
    private final ElectionSpec election;
    private final String identity;
    private final Claims claims;
    private final Clock clock;
    private final LeaseExpiry expiry;
    private @Nullable Term term;
    private @Nullable ShardClaim claim;
    private long renewedAt;
    private volatile Map<Integer, String> others = Map.of();

    /** Until we have written the Lease, our name in it is that of an earlier process, which may still be running. */
    private boolean written;

    private boolean mayList = true;

    public Elector(LeaseStore leases, ElectionSpec election, String identity, Claims claims, Scheduler scheduler) {
        this.leases = leases;
        this.election = election;
        this.identity = identity;
        this.claims = claims;
        clock = scheduler.clock();
        expiry = new LeaseExpiry(election.leaseDuration(), clock);
    }

    @Override
    public Duration period() {
        return Backoff.shorter(election.retryPeriod(), LONGEST_PERIOD);
    }

    @Override
    public void turn() {
        long startedAt = clock.nanos();
        boolean leading = term != null && term.holds();
        if (leading
                && startedAt - renewedAt
                        < election.retryPeriod().minus(period().dividedBy(2)).toNanos()) {
            return;
        }
        LeaseRecord lease = leases.get(election.name(), LeaseRecord.Role.LEADER);
        boolean ours = (written && lease.holder().equals(identity)) || (leading && !lease.exists());
        if (!ours && term != null) {
            term.end();
        }
        boolean taken = !expiry.hasExpired(lease) && !ours;
        others = taken && lease.exists() ? Map.of(0, lease.holder()) : Map.of();
        if (taken || (!ours && mayList && hasShardedRivals(lease))) {
            return;
        }
        written = true;
        leases.put(lease, identity);
        renewedAt = startedAt;
        if (term == null || !term.renewed(startedAt)) {
            lead(startedAt);
        }
    }

    private void lead(long sentAt) {
        if (claim != null) {
            var unused = claims.revoke(claim);
        }
        term = new Term(clock, election.renewDeadline(), sentAt);
        log.info("Leading {} as {}", election.name(), identity);
        claim = claims.takeOver(List.of(0), term).get(0);
    }

    @Override
    public Map<Integer, String> others() {
        return others;
    }

    @Override
    public void release() {
        if (!written) {
            return;
        }
        LeaseRecord lease = leases.get(election.name(), LeaseRecord.Role.LEADER);
        if (lease.holder().equals(identity)) {
            leases.put(lease, "");
        }
    }

    /** Sharded replicas of a release do not hold the election's Lease, so theirs are looked for before it is taken. */
    private boolean hasShardedRivals(LeaseRecord lease) {
        try {
            leases.list().stream()
                    .filter(other -> other.role() == LeaseRecord.Role.REPLICA
                            && !ResourceVersions.before(other.version(), lease.version())
                            && !expiry.hasExpired(other))
                    .toList()
                    .forEach(replica -> others = Map.of(0, replica.holder()));
        } catch (ApiException e) {
            if (e.code() != 403) {
                throw e;
            }
            mayList = false; // Nothing can be sharded under this role.
        }
        return !others.isEmpty();
    }
}
