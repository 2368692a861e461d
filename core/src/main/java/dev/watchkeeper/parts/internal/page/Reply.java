package dev.watchkeeper.parts.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.runtime.internal.RequestExecutor;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** An HTTP answer of the status or the metrics server. */
public record Reply(int code, String type, byte[] body) {
    public static Reply text(int code, String body) {
        return new Reply(code, "text/plain; charset=utf-8", (body + "\n").getBytes(UTF_8));
    }

    public static Reply json(Object value) {
        return new Reply(200, Request.JSON, Json.bytes(value));
    }

    static Reply metrics(Diagnostics diagnostics) {
        diagnostics.beforeScrape();
        MeterRegistry registry = diagnostics.registry();
        Stream<MeterRegistry> registries = registry instanceof CompositeMeterRegistry composite
                ? composite.getRegistries().stream()
                : Stream.of(registry);
        return registries
                .filter(PrometheusMeterRegistry.class::isInstance)
                .map(PrometheusMeterRegistry.class::cast)
                .findFirst()
                .map(prometheus -> new Reply(
                        200,
                        "text/plain; version=0.0.4; charset=utf-8",
                        prometheus.scrape().getBytes(UTF_8)))
                .orElseGet(() -> text(404, "metrics go to the application's own registry"));
    }

    /** Answers a GET or a HEAD, and refuses the rest. */
    public static void serve(HttpExchange exchange, RequestExecutor executor, Supplier<Reply> answer)
            throws IOException {
        serve(exchange, "GET|HEAD", executor, answer);
    }

    static void serve(HttpExchange exchange, String methods, RequestExecutor executor, Supplier<Reply> answer)
            throws IOException {
        try (exchange) {
            boolean head = exchange.getRequestMethod().equals("HEAD");
            Reply reply = exchange.getRequestMethod().matches(methods)
                    ? executor.work(answer)
                    : text(405, methods.contains("GET") ? "read-only" : "use " + methods);
            Headers headers = exchange.getResponseHeaders();
            headers.set("Content-Type", reply.type());
            headers.set("Cache-Control", "no-store");
            headers.set("X-Content-Type-Options", "nosniff");
            headers.set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
            exchange.sendResponseHeaders(reply.code(), head ? -1 : reply.body().length);
            if (!head) {
                exchange.getResponseBody().write(reply.body());
            }
        }
    }

    public static UncheckedIOException cannotListen(InetSocketAddress address, IOException cause) {
        return new UncheckedIOException(
                "cannot listen on " + address.getHostString() + ":" + address.getPort() + ": " + cause.getMessage(),
                cause);
    }
}
