package dev.watchkeeper.diagnostics.internal;

import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.transport.Cluster;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.List;

/** What is known of one cluster: its informers, and its requests. */
public final class ClusterHealth implements AutoCloseable {
    public final ControllerServices services;
    public final Cluster cluster;
    public final RequestMeters requests;
    private final InformerMeters informerMeters;
    private final Meters meters;
    private volatile boolean ready;

    ClusterHealth(ControllerServices services, Cluster cluster, RequestMeters requests, MeterRegistry registry) {
        this.services = services;
        this.cluster = cluster;
        this.requests = requests;
        informerMeters = new InformerMeters(registry);
        meters = new Meters(registry);
        meters.gauge(
                "watchkeeper.reference.watches",
                "Watches that follow what objects refer to.",
                Tags.empty(),
                services.references()::size);
        if (isMember()) {
            meters.gauge(
                    "watchkeeper.member.ready",
                    "1 while every informer of a member cluster can see.",
                    Tags.of("member", services.member()),
                    Math::min,
                    () -> ready ? 1 : 0);
        }
    }

    public boolean isMember() {
        return !services.member().isEmpty();
    }

    public List<InformerStatus> informers() {
        List<InformerStatus> statuses = services.informers().statuses(services.qualified(""));
        informerMeters.update(statuses);
        ready = statuses.stream().allMatch(InformerStatus::ready);
        return statuses;
    }

    @Override
    public void close() {
        informerMeters.close();
        requests.close();
        meters.close();
    }
}
