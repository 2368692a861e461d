package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.node.ObjectNode;

/** One hook's HTTP side: its limits, its deadline and its metrics. */
final class Endpoint implements WebServer.Handler {
    private static final int MOST_DISCARDED = 64 << 20;
    private static final Reply MALFORMED =
            Reply.text(400, "expected a review with request.uid, as JSON nested at most 500 deep");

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
    private final Capacity capacity;
    private final MeterRegistry metrics;
    private final Timer latency;
    private final AtomicInteger inFlight = new AtomicInteger();

    Endpoint(String path, Hook hook, Duration deadline, Scheduler threads, Capacity capacity, MeterRegistry metrics) {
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
    public void handle(Exchange exchange) throws IOException {
        long start = System.nanoTime();
        inFlight.incrementAndGet();
        try {
            if (!exchange.uri().getPath().equals(path)) {
                send(exchange, Reply.text(404, "no such webhook"));
            } else if (!exchange.method().equals("POST")) {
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

    private Reply receive(Exchange exchange) throws IOException {
        try (Capacity.Body body = capacity.newBody()) {
            body.receive(exchange.body(), exchange::progressed);
            return exchange.work(() -> judge(body));
        } catch (Capacity.Exceeded e) {
            // A client that is still sending would see a reset instead of the answer.
            var scratch = new byte[Capacity.PIECE];
            for (long rest = 0;
                    rest <= MOST_DISCARDED && exchange.body().readNBytes(scratch, 0, scratch.length) == scratch.length;
                    rest += scratch.length) {
                exchange.progressed();
            }
            String announced = requireNonNullElse(exchange.header("Content-Length"), "");
            Capacity.Exceeded cause = announced.matches("\\d{1,18}") && capacity.isTooLong(Long.parseLong(announced))
                    ? capacity.tooLong()
                    : e;
            return Reply.text(cause.code, Text.of(cause));
        }
    }

    private Reply judge(Capacity.Body body) {
        Capacity.Room room = body.awaitTurn();
        // The turn ends when both the hook and this thread are done with the review.
        var holders = new AtomicInteger(1);
        Runnable release = () -> {
            if (holders.decrementAndGet() == 0) {
                room.close();
            }
        };
        try {
            Function<String, RawJson> review = body.take().members("apiVersion", "kind", "request");
            RawJson request = review.apply("request");
            String uid = request.members("uid").apply("uid").text();
            if (uid.isEmpty()) {
                return MALFORMED;
            }
            holders.incrementAndGet();
            byte[] response = inTime(() -> hook.answer(request, room), release);
            ObjectNode envelope = Json.object()
                    .put("apiVersion", review.apply("apiVersion").text())
                    .put("kind", review.apply("kind").text());
            byte[] head = Json.bytes(envelope.set("response", Json.object().put("uid", uid)));
            // The response's members join the UID, before the envelope's two closing braces.
            return new Reply(
                    200,
                    ByteBuffer.allocate(head.length + response.length - 1)
                            .put(head, 0, head.length - 2)
                            .put((byte) ',')
                            .put(response, 1, response.length - 1)
                            .put((byte) '}')
                            .array());
        } catch (JacksonException e) {
            return MALFORMED;
        } finally {
            release.run();
        }
    }

    private byte[] inTime(Callable<byte[]> answer, Runnable afterHook) {
        var task = new FutureTask<>(answer);
        threads.execute(() -> {
            task.run();
            afterHook.run();
        });
        try {
            return task.get(deadline.toNanos(), NANOSECONDS);
        } catch (TimeoutException e) {
            return Json.bytes(hook.refusal(504, "the webhook did not decide within " + deadline.toMillis() + " ms"));
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            return Json.bytes(hook.refusal(cause instanceof Capacity.Exceeded full ? full.code : 500, Text.of(cause)));
        } catch (InterruptedException e) {
            return Json.bytes(hook.refusal(503, "the webhook is shutting down"));
        } finally {
            task.cancel(true);
        }
    }

    private void send(Exchange exchange, Reply reply) throws IOException {
        int code = reply.code();
        if (code == 200) {
            exchange.set("Content-Type", Request.JSON);
        }
        if (code == 429) {
            exchange.set("Retry-After", "1");
        }
        requests(code).increment();
        exchange.send(code, reply.body());
    }
}
