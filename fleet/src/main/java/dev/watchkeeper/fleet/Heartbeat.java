package dev.watchkeeper.fleet;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import java.util.List;
import java.util.Optional;

/**
 * What a Host's Lease says.
 *
 * @param ttlSeconds 0 if it never expires
 * @param value the host's own word on its state; may be empty
 * @param stamp differs after each renewal; it is compared, and never read as a time
 */
public record Heartbeat(int ttlSeconds, String value, String stamp) {
    static final String VALUE = "fleet.watchkeeper.dev/value";

    /** Empty for a Lease that belongs to something else, such as an earlier Host of the same name. */
    public static Optional<Heartbeat> of(Lease lease, Host host) {
        List<OwnerReference> owners = lease.getMetadata().getOwnerReferences();
        if (!owners.isEmpty()
                && owners.stream()
                        .noneMatch(owner ->
                                owner.getUid().equals(host.getMetadata().getUid()))) {
            return Optional.empty();
        }
        LeaseSpec spec = requireNonNullElse(lease.getSpec(), new LeaseSpec());
        int ttl = requireNonNullElse(spec.getLeaseDurationSeconds(), 0);
        String value = lease.getMetadata().getAnnotations().getOrDefault(VALUE, "");
        return Optional.of(new Heartbeat(
                ttl,
                value,
                lease.getMetadata().getUid() + " "
                        + (spec.getRenewTime() == null
                                ? ""
                                : spec.getRenewTime().toInstant()) + " " + ttl + " "
                        + Integer.toHexString(value.hashCode())));
    }
}
