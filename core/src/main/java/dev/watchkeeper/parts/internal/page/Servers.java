package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.manager.internal.ManagerPart;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.internal.RestClient;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The listeners that a manager's options ask for. */
public record Servers(@Nullable WebServer status, @Nullable WebServer metrics) implements ManagerPart {
    public static Servers open(ManagerOptions options, Findings findings, RestClient server, Scheduler scheduler) {
        WebServer metrics = options.metricsListen == null
                ? null
                : SecureMetricsServer.open(
                        options.metricsListen, options.metricsCertificates, findings, server, scheduler);
        try {
            return new Servers(
                    options.listen == null
                            ? null
                            : StatusServer.open(
                                    options.listen, options.exposeStatusPage, metrics == null, findings, scheduler),
                    metrics);
        } catch (RuntimeException e) {
            Optional.ofNullable(metrics).ifPresent(WebServer::close);
            throw e;
        }
    }

    public Optional<String> death() {
        return all().flatMap(each -> each.death().stream()).findFirst();
    }

    private Stream<WebServer> all() {
        return Stream.concat(Stream.ofNullable(status), Stream.ofNullable(metrics));
    }

    public Optional<InetSocketAddress> address() {
        return Optional.ofNullable(status).map(WebServer::address);
    }

    public Optional<InetSocketAddress> metricsAddress() {
        return Optional.ofNullable(metrics).map(WebServer::address);
    }

    @Override
    public void close(Deadline deadline) {
        all().forEach(WebServer::close);
    }
}
