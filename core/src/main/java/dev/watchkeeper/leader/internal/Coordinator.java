package dev.watchkeeper.leader.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import dev.watchkeeper.transport.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs an election or a sharding: one loop takes its turns, and another ends claims whose term has run out. */
public final class Coordinator {

    private static final Logger log = LoggerFactory.getLogger(Coordinator.class);
    private static final Duration DEADLINE_CHECK = Duration.ofMillis(100);

    private final ElectionSpec election;
    private final String identity;
    private final LeaseProtocol protocol;
    private final Claims claims;
    private final Scheduler scheduler;
    private final Troubles troubles;
    private final List<Scheduler.Task> loops = new CopyOnWriteArrayList<>();

    private volatile boolean lost;

    public Coordinator(
            LeaseStore leases,
            ElectionSpec election,
            Claims claims,
            Scheduler scheduler,
            LeaseProtocol.Factory protocols) {
        this.election = election;
        this.claims = claims;

        this.scheduler = scheduler;
        troubles = new Troubles("The election", log, scheduler.clock());
        identity = election.identity().isEmpty()
                ? requireNonNullElse(System.getenv("HOSTNAME"), "watchkeeper") + "_"
                        + new UUID(
                                scheduler.random().nextLong(),
                                scheduler.random().nextLong())
                : election.identity();
        protocol = protocols.of(leases, election, identity, claims, scheduler);
    }

    public void start() {
        loops.add(scheduler.loop("lease", this::turn));
        // Writes check the deadline themselves; this interrupts the workers, also while a renewal hangs.
        loops.add(scheduler.loop("lease-deadline", this::revokeLapsed));
    }

    private Duration turn() {
        try {
            protocol.turn();
            troubles.clear(this);
        } catch (ApiException e) {
            if (e.code() != 409 && !Thread.currentThread().isInterrupted()) {
                boolean refused = e.code() == 401 || e.code() == 403 || e.code() == 404;
                Trouble.Sort sort = refused ? Trouble.Sort.CHECK : Trouble.Sort.LEASES;
                troubles.log(this, troubles.report(this, sort, name(), Text.of(e)), null, false);
            }
        }
        return scheduler.jitter(protocol.period());
    }

    private Duration revokeLapsed() {
        boolean lapsed = false;
        for (ShardClaim claim : claims.held()) {
            if (!claim.lease().holds()) {
                lapsed = true;
                var unused = claims.revoke(claim);
            }
        }
        lost = lapsed || (lost && !claims.holdsAny());
        if (lapsed) {
            log.warn("Lost the lease of {}; its work stops until it is won again", election.name());
        }
        return DEADLINE_CHECK;
    }

    public Standing standing() {
        List<Integer> held = claims.held().stream()
                .filter(claim -> claim.toBegin().holds())
                .map(ShardClaim::shard)
                .sorted()
                .toList();
        Map<Integer, String> others = protocol.others();
        return new Standing(
                name(),
                identity,
                claims.partitioning().shards(),
                held,
                others,
                IntStream.range(0, claims.partitioning().shards())
                        .boxed()
                        .filter(shard -> !held.contains(shard) && !others.containsKey(shard))
                        .toList(),
                lost,
                troubles.any());
    }

    public String name() {
        return election.name();
    }

    /**
     * Stops renewing, and ends every claim. The Lease is released only if all work has stopped: what the caller knows
     * of ({@code drained}), and by the deadline the rest. Otherwise it is left to run out.
     */
    public void stop(boolean drained, Deadline deadline) {
        loops.forEach(Scheduler.Task::cancel);
        boolean stopped = drained && !loops.isEmpty() && loops.stream().allMatch(loop -> loop.await(deadline));
        Future<?> work = claims.revokeAll();
        if (stopped && deadline.await(work) && !deadline.await(scheduler.submit(this::release))) {
            log.warn("The lease of {} was not released in time, and will run out instead", election.name());
        }
    }

    private void release() {
        try {
            protocol.release();
        } catch (ApiException e) {
            log.warn("Cannot release the lease of {}, which will run out instead: {}", election.name(), Text.of(e));
        }
    }
}
