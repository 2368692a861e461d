package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.watchkeeper.runtime.internal.RequestExecutor;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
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
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One hook's HTTP side: its limits, its deadline and its metrics. */
final class Endpoint implements HttpHandler {
    /** An admission holds two objects of at most 3 MiB; a conversion may hold a list. */
    static final int MAX_BODY_BYTES = 32 << 20;

    private static final Reply TOO_LARGE = Reply.text(413, "a review is at most 32 MiB");
    private static final Reply BUSY = Reply.text(
            429, "the webhook has no room for this review now; if that lasts, give it more heap or replicas");

    /** controller-runtime's powers of ten from 10 ns, and between them the finer ones that it had before. */
    private static final Duration[] BUCKETS = Stream.concat(
                    LongStream.iterate(10, nanos -> nanos * 10).limit(12).mapToObj(Duration::ofNanos),
                    LongStream.of(5, 25, 50, 250, 500, 2500, 5000).mapToObj(Duration::ofMillis))
            .sorted()
            .toArray(Duration[]::new);

    private final String path;
    private final Hook hook;
    private final Duration deadline;
    private final Scheduler threads;
    private final RequestExecutor executor;
    private final Capacity capacity;
    private final MeterRegistry metrics;
    private final Timer latency;
    private final AtomicInteger inFlight = new AtomicInteger();

    Endpoint(
            String path,
            Hook hook,
            Duration deadline,
            Scheduler threads,
            RequestExecutor executor,
            Capacity capacity,
            MeterRegistry metrics) {
        this.executor = executor;
        this.capacity = capacity;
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
                send(exchange, Reply.text(404, "no such webhook"));
            } else if (!exchange.getRequestMethod().equals("POST")) {
                send(exchange, Reply.text(405, "POST a review"));
            } else {
                send(exchange, receive(exchange));
            }
        } finally {
            inFlight.decrementAndGet();
            latency.record(System.nanoTime() - start, NANOSECONDS);
        }
    }

    private record Reply(int code, byte[] body) {
        static Reply text(int code, String text) {
            return new Reply(code, text.getBytes(UTF_8));
        }
    }

    private Reply receive(HttpExchange exchange) throws IOException {
        try (Capacity.Body body = capacity.newBody()) {
            body.receive(exchange.getRequestBody(), MAX_BODY_BYTES, executor::progressed);
            return body.length() > MAX_BODY_BYTES ? TOO_LARGE : executor.work(() -> judge(body));
        } catch (Capacity.Exceeded e) {
            // A client that is still sending would see a reset instead of the answer.
            long rest = 0;
            var scratch = new byte[Capacity.PIECE];
            while (rest <= MAX_BODY_BYTES
                    && exchange.getRequestBody().readNBytes(scratch, 0, scratch.length) == scratch.length) {
                rest += scratch.length;
                executor.progressed();
            }
            String announced = requireNonNullElse(exchange.getRequestHeaders().getFirst("Content-Length"), "");
            return announced.matches("\\d{1,18}") && Long.parseLong(announced) > MAX_BODY_BYTES ? TOO_LARGE : BUSY;
        }
    }

    private Reply judge(Capacity.Body body) {
        Runnable endTurn;
        try {
            endTurn = body.awaitTurn();
        } catch (Capacity.Exceeded | InterruptedException e) {
            return BUSY;
        }
        // The turn ends when both the hook and this thread are done with the review.
        var holders = new AtomicInteger(1);
        Runnable release = () -> {
            if (holders.decrementAndGet() == 0) {
                endTurn.run();
            }
        };
        try {
            JsonNode review = parse(body);
            JsonNode request = review.path("request");
            if (!request.path("uid").isString()) {
                return Reply.text(
                        400,
                        "expected a review with request.uid, as JSON nested at most " + Json.MAX_DECODED_DEPTH
                                + " deep");
            }
            holders.incrementAndGet();
            ObjectNode response = inTime(request, release).set("uid", request.get("uid"));
            return new Reply(
                    200,
                    Json.bytes(Json.object()
                            .put("apiVersion", review.path("apiVersion").asString(""))
                            .put("kind", review.path("kind").asString(""))
                            .set("response", response)));
        } finally {
            release.run();
        }
    }

    private static JsonNode parse(Capacity.Body body) {
        try (body) {
            return Json.tree(body.content());
        } catch (JacksonException e) {
            return Json.object();
        }
    }

    private ObjectNode inTime(JsonNode request, Runnable afterHook) {
        var task = new FutureTask<>(() -> hook.answer(request));
        threads.execute(() -> {
            task.run();
            afterHook.run();
        });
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

    private void send(HttpExchange exchange, Reply reply) throws IOException {
        int code = reply.code();
        byte[] bytes = reply.body();
        if (code == 200) {
            exchange.getResponseHeaders().set("Content-Type", Request.JSON);
        }
        if (code == 429) {
            exchange.getResponseHeaders().set("Retry-After", "1");
        }
        requests(code).increment();
        exchange.sendResponseHeaders(code, bytes.length);
        exchange.getResponseBody().write(bytes);
    }
}
