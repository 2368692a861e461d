package dev.watchkeeper.diagnostics.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.transport.Cluster;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** What is known of one cluster: its informers, and the requests of the last seconds. */
public final class ClusterHealth implements AutoCloseable {
    public final ControllerServices services;
    public final Cluster cluster;
    private final RequestMeters requests;
    private final InformerMeters informerMeters;
    private final Meters meters;
    private volatile boolean ready;

    @GuardedBy("this")
    private final Deque<RequestMeters.Totals> totals = new ArrayDeque<>();

    ClusterHealth(ControllerServices services, Cluster cluster, RequestMeters requests, MeterRegistry registry) {
        this.services = services;
        this.cluster = cluster;
        this.requests = requests;
        informerMeters = new InformerMeters(registry);
        meters = new Meters(registry);
        meters.gauge(
                "watchkeeper.reference.watches",
                "Watches of single objects that others refer to.",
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

    void sample(Duration patience) {
        informers();
        synchronized (this) {
            Activity.keep(totals, requests.totals(), (int) patience.toSeconds() + 1);
        }
    }

    /** The totals at both ends of the last {@code patience}; empty until that much has been sampled. */
    synchronized List<RequestMeters.Totals> window(Duration patience) {
        return totals.size() > patience.toSeconds() ? List.of(totals.getFirst(), totals.getLast()) : List.of();
    }

    @Override
    public void close() {
        informerMeters.close();
        requests.close();
        meters.close();
    }
}
