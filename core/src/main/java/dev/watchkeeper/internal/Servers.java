package dev.watchkeeper.internal;

import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.diagnostics.internal.SecureMetricsServer;
import dev.watchkeeper.diagnostics.internal.StatusServer;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.internal.RestClient;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The listeners that a manager's options ask for. */
record Servers(@Nullable StatusServer status, @Nullable SecureMetricsServer metrics) {
    static Servers open(ManagerOptions options, Diagnostics diagnostics, RestClient server, Scheduler scheduler) {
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
            new Servers(null, metrics).close();
            throw e;
        }
    }

    Optional<String> problem() {
        return Optional.ofNullable(status)
                .flatMap(StatusServer::problem)
                .or(() -> Optional.ofNullable(metrics).flatMap(SecureMetricsServer::problem));
    }

    void close() {
        if (status != null) {
            status.close();
        }
        if (metrics != null) {
            metrics.close();
        }
    }
}
