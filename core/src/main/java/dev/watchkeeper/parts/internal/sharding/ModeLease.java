package dev.watchkeeper.parts.internal.sharding;

import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.leader.internal.LeaseExpiry;
import dev.watchkeeper.leader.internal.LeaseRecord;
import dev.watchkeeper.leader.internal.LeaseStore;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.ApiException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * The election's own Lease, as sharded replicas hold it: together, under their mode's name. An elected leader and the
 * other mode need the same Lease, so only one way of dividing the keys is ever at work. Not thread-safe.
 */
final class ModeLease {
    private final LeaseStore leases;
    private final String name;
    private final String mode;
    private final LeaseExpiry expiry;

    ModeLease(LeaseStore leases, ElectionSpec election, String mode, Clock clock) {
        this.leases = leases;
        this.mode = mode;
        name = election.name();
        expiry = new LeaseExpiry(election.leaseDuration(), clock);
    }

    /** Whoever else holds it. */
    Optional<String> rival() {
        LeaseRecord lease = read();
        return isFree(lease) ? Optional.empty() : Optional.of(lease.holder());
    }

    /** The caller's own Lease exists by now. Another replica's renewal during this call is as good as ours. */
    void renew(boolean holding) {
        LeaseRecord lease = read();
        if (!isFree(lease) && !(holding && !lease.exists())) {
            throw new ApiException(409, "Conflict", name + " is held by " + lease.holder(), Duration.ZERO);
        }
        try {
            leases.put(lease, mode);
        } catch (ApiException e) {
            LeaseRecord now = e.code() == 409 ? read() : lease;
            if (!now.holder().equals(mode) || now.spec().equals(lease.spec())) {
                throw e;
            }
        }
    }

    /** It is read before the replicas are, so one that joins meanwhile makes the write conflict, or loses its own. */
    void releaseIf(BooleanSupplier noReplicaIsLeft) {
        LeaseRecord lease = read();
        if (noReplicaIsLeft.getAsBoolean() && lease.holder().equals(mode)) {
            leases.put(lease, "");
        }
    }

    private boolean isFree(LeaseRecord lease) {
        return expiry.hasExpired(lease) || lease.holder().equals(mode);
    }

    private LeaseRecord read() {
        return leases.get(name, LeaseRecord.Role.LEADER);
    }
}
