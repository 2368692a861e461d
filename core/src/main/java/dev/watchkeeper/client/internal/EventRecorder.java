package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Fence;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Writes Events in the background. A repeat raises the first one's count; an object gets 25 writes at once and then one
 * a minute, and what is held back shows in the next count. Events are a courtesy: failures are logged, and an overflow
 * is dropped.
 */
public final class EventRecorder {
    private static final Logger log = LoggerFactory.getLogger(EventRecorder.class);
    private static final int REMEMBERED = 4096;

    private record Occurrence(
            Snapshot<?> object,
            String component,
            String type,
            String reason,
            String message,
            Instant time,
            Fence fence) {}

    private static final class Series {
        @Nullable
        String name;

        int count;
    }

    private final RestClient server;
    private final Scheduler scheduler;
    private final Clock clock;
    private final BlockingQueue<Occurrence> queue = new LinkedBlockingQueue<>(10_000);
    private final AtomicBoolean writing = new AtomicBoolean();
    private final Map<List<String>, Series> series = new BoundedMap<>(REMEMBERED);
    private final Map<String, TokenBucket> budgets = new BoundedMap<>(REMEMBERED);
    private final ThrottledLog failureLog;

    public EventRecorder(RestClient server, Scheduler scheduler) {
        this.server = server;
        this.scheduler = scheduler;
        clock = scheduler.clock();
        failureLog = new ThrottledLog(log, clock);
    }

    /** The Event is dropped if its fence has closed by the time that its turn comes. */
    public void record(Fence fence, Snapshot<?> object, String component, String type, String reason, String message) {
        if (!queue.offer(new Occurrence(
                object,
                component,
                type,
                Text.line(reason, 120),
                Text.line(message, 1000),
                clock.now().truncatedTo(ChronoUnit.SECONDS),
                fence))) {
            failureLog.warn("Dropped an Event: 10,000 are waiting to be written", null);
        }
        writeSoon();
    }

    /** Gives waiting Events a moment before a shutdown. */
    public void flush(Duration within) {
        Deadline deadline = Deadline.after(clock, within);
        try {
            while (writing.get() && !deadline.hasPassed()) {
                clock.sleep(Duration.ofMillis(10));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void writeSoon() {
        if (!queue.isEmpty() && writing.compareAndSet(false, true)) {
            scheduler.execute(() -> {
                for (Occurrence next = queue.poll();
                        next != null && !Thread.currentThread().isInterrupted();
                        next = queue.poll()) {
                    try {
                        if (next.fence().isOpen()) {
                            write(next);
                        }
                    } catch (RuntimeException e) {
                        if (!Failures.isNamespaceTerminating(e)) {
                            failureLog.warn("Cannot record an Event: " + Text.of(e), null);
                        }
                    }
                }
                writing.set(false);
                writeSoon();
            });
        }
    }

    private void write(Occurrence event) {
        Snapshot<?> object = event.object();
        Series known = series.computeIfAbsent(
                List.of(object.uid(), event.component(), event.type(), event.reason(), event.message()),
                unused -> new Series());
        known.count++;
        TokenBucket budget = budgets.computeIfAbsent(
                object.uid() + event.type(), unused -> new TokenBucket(1 / 60.0, 25, clock::nanos));
        if (budget.untilFree() > 0) {
            return;
        }
        budget.reserve();
        String events =
                "/api/v1/namespaces/" + (object.namespace().isEmpty() ? "default" : object.namespace()) + "/events";
        ObjectNode body = Json.object()
                .put("count", known.count)
                .put("lastTimestamp", event.time().toString());
        if (known.name != null) {
            try {
                server.tree(Request.write("PATCH", events + "/" + known.name, Request.MERGE_PATCH, body));
                return;
            } catch (ApiException e) {
                if (e.code() != 404) {
                    throw e;
                }
            }
        }
        body.put("type", event.type())
                .put("reason", event.reason())
                .put("message", event.message())
                .put("firstTimestamp", event.time().toString())
                .put("reportingComponent", event.component());
        body.putObject("source").put("component", event.component());
        body.putObject("metadata")
                .put(
                        "generateName",
                        object.name()
                                        .toLowerCase(Locale.ROOT)
                                        .replaceAll("[^a-z0-9]+", "-")
                                        .replaceFirst("^-", "x") + "-");
        body.putObject("involvedObject")
                .put("apiVersion", object.kind().apiVersion())
                .put("kind", object.kind().name())
                .put("namespace", object.namespace())
                .put("name", object.name())
                .put("uid", object.uid());
        known.name = server.tree(Request.write("POST", events, Request.JSON, body))
                .at("/metadata/name")
                .asString();
    }
}
