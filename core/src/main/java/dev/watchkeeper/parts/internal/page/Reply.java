package dev.watchkeeper.parts.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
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

    static Reply metrics(Findings findings) {
        findings.beforeScrape();
        MeterRegistry registry = findings.health.registry();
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
    public static void serve(Exchange exchange, Supplier<Reply> answer) throws IOException {
        serve(exchange, "GET|HEAD", answer);
    }

    static void serve(Exchange exchange, String methods, Supplier<Reply> answer) throws IOException {
        Reply reply = exchange.method().matches(methods)
                ? exchange.work(answer)
                : text(405, methods.contains("GET") ? "read-only" : "use " + methods);
        exchange.set("Content-Type", reply.type());
        exchange.set("Cache-Control", "no-store");
        exchange.set("X-Content-Type-Options", "nosniff");
        exchange.set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
        exchange.send(reply.code(), reply.body());
    }
}
