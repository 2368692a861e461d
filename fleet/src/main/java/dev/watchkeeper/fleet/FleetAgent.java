package dev.watchkeeper.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.ApiException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs on a host: keeps its heartbeat, probes its Workloads, and reports. Stopping withdraws nothing, so a restart is
 * no death.
 */
public final class FleetAgent {
    private static final Logger log = LoggerFactory.getLogger(FleetAgent.class);
    private static final Duration PROBE_PERIOD = Duration.ofSeconds(2);
    private static final int PROBE_TIMEOUT_MILLIS = 2000;

    private final Prober prober = new Prober();
    private final CompletableFuture<Controller<Workload>> controller = new CompletableFuture<>();

    private FleetAgent() {}

    /**
     * Writes the first heartbeat now, and renews it every third of the TTL while the manager runs. Give the manager no
     * election, and a stall timeout well below the TTL.
     *
     * @throws IllegalArgumentException if there is no such Host
     */
    public static void install(Manager manager, Key host, Duration ttl) {
        if (ttl.isNegative()) {
            throw new IllegalArgumentException("an agent's TTL cannot be negative");
        }
        var fleet = new Fleet(manager.client(), host.namespace());
        var problem = new AtomicReference<Optional<String>>(Optional.empty());
        try {
            fleet.bind(host.name(), ttl, null);
        } catch (ApiException e) {
            // A machine may well boot before its API server.
            if (e.code() / 100 == 4 && e.code() != 429) {
                throw e;
            }
        }
        manager.readinessCheck("heartbeat", () -> requireNonNull(problem.get()));
        manager.whileLeading(() -> {
            var thread = new Thread(() -> beat(fleet, host.name(), ttl, problem), "watchkeeper-fleet-heartbeat");
            thread.setDaemon(true);
            thread.start();
            return () -> {
                thread.interrupt();
                thread.join();
            };
        });
        var agent = new FleetAgent();
        manager.whileRunning(() -> agent.prober);
        agent.controller.complete(manager.controller(
                        Watch.of(Workload.class).in(host.namespace()).withFields("spec.host=" + host.name()))
                .named("fleet-agent")
                .backoff(Duration.ofMillis(50), PROBE_PERIOD)
                .watches(Source.of(
                        Watch.of(Host.class).in(host.namespace()).withFields("metadata.name=" + host.name()),
                        Mapper.byReference((Workload workload) -> List.of(workload.host()))))
                .onDeleted(gone -> agent.prober.forget(gone.key()))
                .reconcile(agent::report));
    }

    private static void beat(Fleet fleet, String host, Duration ttl, AtomicReference<Optional<String>> problem) {
        long period = ttl.isZero() ? 10_000 : ttl.toMillis() / 3;
        try {
            while (true) {
                long wait = period;
                try {
                    fleet.renew(host, ttl);
                    problem.set(Optional.empty());
                } catch (RuntimeException e) {
                    if (requireNonNull(problem.getAndSet(Optional.of(String.valueOf(e.getMessage()))))
                                    .isEmpty()
                            && !Thread.currentThread().isInterrupted()) {
                        log.warn("Cannot renew the heartbeat; retrying: {}", e.getMessage());
                    }
                    wait = Math.min(1000, period / 2);
                }
                Thread.sleep(wait);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    /**
     * Reports nothing while the monitor holds the host to be down, or the two would take turns overwriting each other.
     */
    private Result report(Workload workload, Context<Workload> context) {
        Optional<Host> host =
                context.get(Host.class, workload.host()).filter(found -> found.getStatus() == null || found.alive());
        if (host.isEmpty()) {
            return Result.againAfter(PROBE_PERIOD);
        }
        Key key = Key.of(workload);
        long downs = host.get().downs();
        Optional<String> found = prober.poll(
                key,
                List.of(workload.getMetadata().getUid(), workload.getSpec(), downs),
                () -> probe(workload.getSpec().probe()),
                () -> controller.join().trigger(key));
        found.map(reason -> new Workload.Status(
                        !reason.equals("PortClosed"),
                        reason.equals("NoProbe") || reason.equals("ProbeSucceeded"),
                        reason,
                        workload.host(),
                        downs))
                .filter(status -> !status.equals(workload.getStatus()))
                .ifPresent(context::applyStatus);
        return Result.againAfter(PROBE_PERIOD);
    }

    private static String probe(Workload.@Nullable Probe probe) {
        Workload.Http http = probe == null ? null : probe.http();
        Workload.Tcp tcp = probe == null ? null : probe.tcp();
        for (int port : Stream.concat(
                        Stream.ofNullable(tcp).map(Workload.Tcp::port),
                        Stream.ofNullable(http).map(Workload.Http::port))
                .toList()) {
            try (var socket = new Socket(Proxy.NO_PROXY)) {
                socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), PROBE_TIMEOUT_MILLIS);
            } catch (IOException e) {
                return "PortClosed";
            }
        }
        return http != null
                ? (answers(http) ? "ProbeSucceeded" : "ProbeFailed")
                : tcp != null ? "ProbeSucceeded" : "NoProbe";
    }

    /** Never leaves loopback: the path cannot change the host, and neither proxies nor redirects are followed. */
    private static boolean answers(Workload.Http http) {
        try {
            var connection = (HttpURLConnection) URI.create("http://127.0.0.1:" + http.port() + "/"
                            + requireNonNullElse(http.path(), "").replaceFirst("^/", ""))
                    .toURL()
                    .openConnection(Proxy.NO_PROXY);
            connection.setInstanceFollowRedirects(false);
            connection.setConnectTimeout(PROBE_TIMEOUT_MILLIS);
            connection.setReadTimeout(PROBE_TIMEOUT_MILLIS);
            try {
                return connection.getResponseCode() >= 200 && connection.getResponseCode() < 400;
            } finally {
                connection.disconnect();
            }
        } catch (IOException | IllegalArgumentException e) {
            return false;
        }
    }
}
