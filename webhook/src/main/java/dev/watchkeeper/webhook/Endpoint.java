package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.Request;
import dev.watchkeeper.transport.internal.Text;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One hook's HTTP side: its limits, its deadline and its metrics. */
final class Endpoint implements HttpHandler {
    /** An admission holds two objects of at most 3 MiB; a conversion may hold a list. */
    static final int MAX_BODY_BYTES = 32 << 20;

    private static final Duration[] BUCKETS = LongStream.of(5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final String path;
    private final Hook hook;
    private final Duration deadline;
    private final ThreadScheduler threads;
    private final MeterRegistry metrics;
    private final Timer latency;
    private final AtomicInteger inFlight = new AtomicInteger();

    Endpoint(String path, Hook hook, Duration deadline, ThreadScheduler threads, MeterRegistry metrics) {
        this.path = path;
        this.hook = hook;
        this.deadline = deadline;
        this.threads = threads;
        this.metrics = metrics;
        latency = Timer.builder("controller.runtime.webhook.latency")
                .description("Time per webhook request.")
                .tag("webhook", path)
                .serviceLevelObjectives(BUCKETS)
                .register(metrics);
        Gauge.builder("controller.runtime.webhook.requests.in.flight", inFlight::get)
                .description("Webhook requests under way.")
                .tag("webhook", path)
                .register(metrics);
        requests(200);
        requests(500);
    }

    private Counter requests(int code) {
        return Counter.builder("controller.runtime.webhook.requests")
                .description("Webhook requests by HTTP status.")
                .tags("webhook", path, "code", Integer.toString(code))
                .register(metrics);
    }

    @Override
    public void handle(HttpExchange exchange) throws IOException {
        long start = System.nanoTime();
        inFlight.incrementAndGet();
        try (exchange) {
            if (!exchange.getRequestURI().getPath().equals(path)) {
                reply(exchange, 404, "no such webhook");
            } else if (!exchange.getRequestMethod().equals("POST")) {
                reply(exchange, 405, "POST a review");
            } else {
                review(exchange, exchange.getRequestBody().readNBytes(MAX_BODY_BYTES + 1));
            }
        } finally {
            inFlight.decrementAndGet();
            latency.record(System.nanoTime() - start, NANOSECONDS);
        }
    }

    private void review(HttpExchange exchange, byte[] body) throws IOException {
        if (body.length > MAX_BODY_BYTES) {
            reply(exchange, 413, "a review is at most 32 MiB");
            return;
        }
        JsonNode review;
        try {
            review = Json.tree(body);
        } catch (JacksonException e) {
            review = Json.object();
        }
        JsonNode request = review.path("request");
        if (!request.path("uid").isString()) {
            reply(
                    exchange,
                    400,
                    "expected a review with request.uid, as JSON nested at most " + Json.MAX_DECODED_DEPTH + " deep");
            return;
        }
        ObjectNode answer = Json.object()
                .put("apiVersion", review.path("apiVersion").asString(""))
                .put("kind", review.path("kind").asString(""));
        exchange.getResponseHeaders().set("Content-Type", Request.JSON);
        reply(
                exchange,
                200,
                answer.set("response", Json.treeOf(inTime(request).set("uid", request.get("uid"))))
                        .toString());
    }

    private ObjectNode inTime(JsonNode request) {
        var task = new FutureTask<>(() -> hook.answer(request));
        threads.execute(task);
        try {
            return task.get(deadline.toNanos(), NANOSECONDS);
        } catch (TimeoutException e) {
            return hook.refusal(504, "the webhook did not decide within " + deadline.toMillis() + " ms");
        } catch (ExecutionException e) {
            return hook.refusal(500, Text.of(e));
        } catch (InterruptedException e) {
            return hook.refusal(503, "the webhook is shutting down");
        } finally {
            task.cancel(true);
        }
    }

    private void reply(HttpExchange exchange, int code, String body) throws IOException {
        byte[] bytes = body.getBytes(UTF_8);
        requests(code).increment();
        exchange.sendResponseHeaders(code, bytes.length);
        exchange.getResponseBody().write(bytes);
    }
}
