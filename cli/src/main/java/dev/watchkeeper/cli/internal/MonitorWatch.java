package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Tells whether any fleet monitor is at work, as the Hosts' status is only as current as that. */
final class MonitorWatch {
    static final String LEASE = "watchkeeper-fleet-monitor";

    /** On the Lease of a monitor of all namespaces. */
    private static final String ALL_NAMESPACES = "fleet.watchkeeper.dev/all-namespaces";

    /** Allows for clocks that differ, as this compares another machine's time with ours. */
    private static final Duration SLACK = Duration.ofSeconds(5);

    private MonitorWatch() {}

    /** A monitor of all namespaces may have its Lease anywhere, so others are searched if that is allowed. */
    static Optional<String> warning(Client client, String namespace) {
        try {
            if ((!namespace.isEmpty()
                            && client.fetch(Lease.class, new Key(namespace, LEASE))
                                    .filter(MonitorWatch::isHeld)
                                    .isPresent())
                    || client.fetchAll(Lease.class, "", Selector.of(ALL_NAMESPACES, "true")).stream()
                            .anyMatch(MonitorWatch::isHeld)
                    || (namespace.isEmpty()
                            && client.fetchAll(Lease.class, "", Selector.everything()).stream()
                                    .anyMatch(MonitorWatch::isHeld))) {
                return Optional.empty();
            }
        } catch (ApiException e) {
            return Optional.of(
                    "Warning: the Leases that would show a running monitor cannot be read; without one, the states shown are out of date.");
        }
        return Optional.of(
                "Warning: no `watchkeeper fleet monitor` holds its Lease. Unless a program of yours runs a monitor, the states shown are out of date.");
    }

    /** For a monitor that has just begun to lead. */
    static void announce(Client client, String namespace, boolean allNamespaces) {
        try {
            client.fetch(Lease.class, new Key(namespace, LEASE))
                    .filter(lease -> allNamespaces
                            != Boolean.parseBoolean(
                                    lease.getMetadata().getLabels().get(ALL_NAMESPACES)))
                    .ifPresent(lease -> {
                        lease.getMetadata().getLabels().put(ALL_NAMESPACES, String.valueOf(allNamespaces));
                        client.update(lease);
                    });
        } catch (ApiException e) {
            // The worst that follows is a needless warning.
        }
    }

    private static boolean isHeld(Lease lease) {
        LeaseSpec spec = lease.getSpec();
        return lease.getMetadata().getName().equals(LEASE)
                && spec != null
                && !requireNonNullElse(spec.getHolderIdentity(), "").isEmpty()
                && spec.getRenewTime() != null
                && spec.getRenewTime()
                        .toInstant()
                        .plusSeconds(requireNonNullElse(spec.getLeaseDurationSeconds(), 0))
                        .plus(SLACK)
                        .isAfter(Instant.now());
    }
}
