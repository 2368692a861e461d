package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.manager.internal.ManagerPart;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.internal.RestClient;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The listeners that a manager's options ask for. */
public record Servers(
        @Nullable StatusServer status, @Nullable SecureMetricsServer metrics) implements ManagerPart {
    public static Servers open(
            ManagerOptions options, Diagnostics diagnostics, RestClient server, Scheduler scheduler) {
        SecureMetricsServer metrics = options.metricsListen == null
                ? null
                : new SecureMetricsServer(
                        options.metricsListen, options.metricsCertificates, diagnostics, server, scheduler);
        try {
            return new Servers(
                    options.listen == null
                            ? null
                            : new StatusServer(
                                    options.listen, options.exposeStatusPage, metrics == null, diagnostics, scheduler),
                    metrics);
        } catch (RuntimeException e) {
            Optional.ofNullable(metrics).ifPresent(SecureMetricsServer::close);
            throw e;
        }
    }

    public Optional<String> problem() {
        return Optional.ofNullable(status)
                .flatMap(StatusServer::problem)
                .or(() -> Optional.ofNullable(metrics).flatMap(SecureMetricsServer::problem));
    }

    public Optional<InetSocketAddress> address() {
        return Optional.ofNullable(status).map(StatusServer::address);
    }

    public Optional<InetSocketAddress> metricsAddress() {
        return Optional.ofNullable(metrics).map(SecureMetricsServer::address);
    }

    @Override
    public void close(Deadline deadline) {
        if (status != null) {
            status.close();
        }
        if (metrics != null) {
            metrics.close();
        }
    }
}
