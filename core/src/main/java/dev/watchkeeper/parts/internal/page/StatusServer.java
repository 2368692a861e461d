package dev.watchkeeper.parts.internal.page;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Serves metrics and probes to anyone, and the status page, which shows names and stacks, to this machine alone unless
 * it is opened up.
 */
public final class StatusServer {

    public static final String COMMAND_HEADER = "Watchkeeper-Command";

    private static final Map<String, String> ASSETS = Map.of(
            "/",
            "text/html; charset=utf-8",
            "/status.js",
            "text/javascript; charset=utf-8",
            "/status.css",
            "text/css; charset=utf-8");
    private static final Set<String> COMMANDS = Set.of("/retry", "/sweep");
    private static final int THREADS = 16;

    /** A kubelet gives a probe a second. */
    private static final Duration PATIENCE_WHEN_BUSY = Duration.ofMillis(250);

    /** Threads are kept free for probes, whatever the pages and users' checks do. */
    private final Semaphore pages = new Semaphore(THREADS / 2);

    private final Semaphore readinessChecks = new Semaphore(THREADS / 4);
    private final Findings findings;
    private final Lookups lookups;
    private final boolean open;
    private final boolean openMetrics;
    private final int port;

    private StatusServer(boolean open, boolean openMetrics, Findings findings, int port) {
        this.findings = findings;
        lookups = new Lookups(findings);
        this.openMetrics = openMetrics;
        this.open = open;
        this.port = port;
    }

    static WebServer open(
            InetSocketAddress address, boolean open, boolean openMetrics, Findings findings, Scheduler scheduler) {
        var http = new WebServer(address, null, THREADS, PATIENCE_WHEN_BUSY, scheduler);
        var status =
                new StatusServer(open, openMetrics, findings, http.address().getPort());
        http.start(exchange -> Reply.serve(
                exchange,
                COMMANDS.contains(exchange.uri().getPath()) ? "POST" : "GET|HEAD",
                () -> status.replyIfRoom(exchange)));
        return http;
    }

    private Reply replyIfRoom(Exchange exchange) {
        String path = exchange.uri().getPath();
        // A restart mends nothing that the runtime does not mend itself, least of all an outage of the API server.
        if (path.equals("/healthz")) {
            return findings.health.death().map(cause -> Reply.text(503, cause)).orElse(Reply.text(200, "ok"));
        }
        Semaphore room = path.equals("/readyz") ? readinessChecks : pages;
        try {
            if (room.tryAcquire(PATIENCE_WHEN_BUSY.toMillis(), MILLISECONDS)) {
                try {
                    return reply(exchange, path);
                } finally {
                    room.release();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Reply.text(503, "too many requests at once");
    }

    private Reply reply(Exchange exchange, String path) throws IOException {
        boolean local = Loopback.isOriginOf(exchange);
        return switch (path) {
            case "/metrics" ->
                openMetrics || local
                        ? Reply.metrics(findings)
                        : Reply.text(403, "metrics are served over TLS, on another port");
            case "/readyz" -> readiness();
            case "/retry", "/sweep" ->
                local && isFromCommand(exchange)
                        ? command(path, Query.of(exchange.uri().getRawQuery()))
                        : Reply.text(
                                403,
                                "only watchkeeper " + path.substring(1)
                                        + " can do that, and only on loopback; use kubectl port-forward");
            default ->
                open || local
                        ? page(path, Query.of(exchange.uri().getRawQuery()))
                        : Reply.text(
                                403,
                                "the status page answers only on loopback; use kubectl port-forward, or Manager.Builder.exposeStatusPage()");
        };
    }

    /**
     * A browser sends a header of a page's choice to another site only with that site's leave, and names the origin of
     * every POST.
     */
    private static boolean isFromCommand(Exchange exchange) {
        return exchange.header(COMMAND_HEADER) != null && exchange.header("Origin") == null;
    }

    private Reply command(String path, Query query) {
        return Reply.json(
                path.equals("/retry")
                        ? new ObjectDocuments(findings, replicas(), lookups)
                                .retry(query.text("kind"), query.text("name"))
                        : new SweepDocuments(findings, replicas()).remove(query.text("token")));
    }

    private Replicas replicas() {
        return new Replicas(findings, port);
    }

    private Reply readiness() {
        List<String> problems = findings.health.problems();
        return Reply.text(
                problems.isEmpty() ? 200 : 503,
                Stream.of(List.of(problems.isEmpty() ? "ok" : "not ready"), problems, findings.notes())
                        .flatMap(List::stream)
                        .collect(Collectors.joining("\n")));
    }

    private Reply page(String path, Query query) throws IOException {
        if (path.equals("/findings")) {
            return Reply.json(Map.of(
                    "findings",
                    findings.all(),
                    "elsewhere",
                    replicas().others(),
                    "notDone",
                    new ObjectDocuments(findings, replicas(), lookups).notDone()));
        }
        if (path.equals("/status.json")) {
            return Reply.json(new StatusDocuments(findings, replicas(), lookups)
                    .status(query.text("object"), (int) Math.min(query.number("page", 1), Integer.MAX_VALUE)));
        }
        if (path.equals("/sweep.json")) {
            return Reply.json(new SweepDocuments(findings, replicas()).entries());
        }
        if (path.equals("/story.json")) {
            return Reply.json(
                    new ObjectDocuments(findings, replicas(), lookups).stories(query.text("kind"), query.text("name")));
        }
        String type = ASSETS.get(path);
        if (type == null) {
            return Reply.text(404, "not found");
        }
        try (InputStream in = requireNonNull(
                StatusServer.class.getResourceAsStream(path.equals("/") ? "status.html" : path.substring(1)))) {
            return new Reply(200, type, in.readAllBytes());
        }
    }
}
