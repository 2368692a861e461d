package dev.watchkeeper.leader.internal;

import dev.watchkeeper.controller.internal.Grants;
import dev.watchkeeper.transport.internal.ApiServer;
import dev.watchkeeper.transport.internal.Threads;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** Leader election on one Lease, in the form that client-go uses. */
public final class Elector extends Coordinator {
    private final String identity;
    private @Nullable Term term;
    private long renewedAt;
    private boolean stood;

    public Elector(ApiServer server, ElectionSpec election, Grants grants, Threads threads) {
        super(server, election, grants, threads);
        identity = Leases.identity(election);
    }

    /** At most a second, so that a released Lease is soon taken. */
    @Override
    Duration period() {
        return election.retryPeriod().compareTo(Duration.ofSeconds(1)) < 0
                ? election.retryPeriod()
                : Duration.ofSeconds(1);
    }

    @Override
    void turn() {
        long startedAt = System.nanoTime();
        Term current = term;
        boolean leading = current != null && current.getAsBoolean();
        if (leading
                && startedAt - renewedAt
                        < election.retryPeriod().minus(period().dividedBy(2)).toNanos()) {
            return;
        }
        ObjectNode lease = leases.get(election.name());
        boolean ours = (stood && Leases.holder(lease).equals(identity)) || (leading && !lease.has("spec"));
        if (!ours && current != null) {
            current.end();
        }
        if (!leases.hasExpired(lease) && !ours) {
            return;
        }
        stood = true;
        leases.hold(lease, identity);
        renewedAt = startedAt;
        if (current != null && current.getAsBoolean()) {
            current.renewed(startedAt);
            return;
        }
        revokeLapsed();
        term = new Term(startedAt);
        log.info("Leading {} as {}", election.name(), identity);
        grants.grant(0, term, true);
    }

    @Override
    void release() {
        if (!stood) {
            return;
        }
        ObjectNode lease = leases.get(election.name());
        if (Leases.holder(lease).equals(identity)) {
            leases.hold(lease, "");
        }
    }
}
