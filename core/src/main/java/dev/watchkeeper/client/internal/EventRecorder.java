package dev.watchkeeper.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Permit;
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
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Writes Events in the background. A repeat raises the first one's count. An object gets 25 writes at once and then one
 * a minute, and what is held back shows in its next count. A controller gets 100 at once and then 50 a second, as a
 * kubelet does, and the rest wait. Events are a courtesy: failures are logged, and an overflow is dropped.
 *
 * <p>An Event's name is a digest of what it says, so a repeat finds it also when this process has forgotten it.
 */
public final class EventRecorder {
    private static final Logger log = LoggerFactory.getLogger(EventRecorder.class);
    private static final int REMEMBERED = 65_536;
    private static final int MOST_WAITING = 20_000;

    private record Occurrence(
            Snapshot<?> object,
            String component,
            String type,
            String reason,
            String message,
            Instant time,
            Permit permit) {
        long id() {
            return UUID.nameUUIDFromBytes(String.join("\n", object.uid(), component, type, reason, message)
                            .getBytes(UTF_8))
                    .getMostSignificantBits();
        }
    }

    private static final class Series {
        final AtomicInteger unwritten = new AtomicInteger();

        /** As the server has it; 0 if that is not known. Only its component's writer uses it. */
        int count;
    }

    /** One controller's Events. */
    private final class Component {
        final TokenBucket rate = new TokenBucket(50, 100, clock::nanos);

        /** The latest occurrence of each series. It and the flag are guarded by the recorder's lock. */
        final Map<Series, Occurrence> waiting = new LinkedHashMap<>();

        boolean writing;
    }

    private final RestClient server;
    private final Scheduler scheduler;
    private final Clock clock;
    private final boolean enabled;
    private final ThrottledLog failureLog;

    @GuardedBy("this")
    private final Map<String, Component> components = new HashMap<>();

    @GuardedBy("this")
    private final Map<Long, Series> series = new BoundedMap<>(REMEMBERED);

    @GuardedBy("this")
    private final Map<String, TokenBucket> budgets = new BoundedMap<>(REMEMBERED);

    public EventRecorder(RestClient server, Scheduler scheduler, boolean enabled) {
        this.enabled = enabled;
        this.server = server;
        this.scheduler = scheduler;
        clock = scheduler.clock();
        failureLog = new ThrottledLog(log, clock);
    }

    /** The Event is dropped if its permit has been lost by the time that its turn comes. */
    public void record(
            Permit permit, Snapshot<?> object, String component, String type, String reason, String message) {
        var event = new Occurrence(
                object,
                component,
                type,
                Text.line(reason, 120),
                Text.line(message, 1000),
                clock.now().truncatedTo(ChronoUnit.SECONDS),
                permit);
        if (enabled && !enqueue(event.id(), event)) {
            failureLog.warn("Dropped an Event of " + component + ": 20,000 are waiting to be written", null);
        }
    }

    private synchronized boolean enqueue(long id, Occurrence event) {
        Component component = components.computeIfAbsent(event.component(), unused -> new Component());
        Series known = series.computeIfAbsent(id, unused -> new Series());
        known.unwritten.incrementAndGet();
        if (component.waiting.replace(known, event) != null) {
            return true;
        }
        TokenBucket budget = budgets.computeIfAbsent(
                event.object().uid() + event.type(), unused -> new TokenBucket(1 / 60.0, 25, clock::nanos));
        if (budget.untilFree() > 0 || component.waiting.size() >= MOST_WAITING) {
            return component.waiting.size() < MOST_WAITING;
        }
        budget.reserve();
        component.waiting.put(known, event);
        if (!component.writing) {
            component.writing = true;
            scheduler.execute(() -> writeAll(component));
        }
        return true;
    }

    /** Gives waiting Events a moment before a shutdown. */
    public void flush(Duration within) {
        Deadline deadline = Deadline.after(clock, within);
        try {
            while (isWriting() && !deadline.hasPassed()) {
                clock.sleep(Duration.ofMillis(10));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized boolean isWriting() {
        return components.values().stream().anyMatch(component -> component.writing);
    }

    private synchronized Map.@Nullable Entry<Series, Occurrence> next(Component component) {
        Series first = component.waiting.keySet().stream().findFirst().orElse(null);
        component.writing = first != null;
        return first == null ? null : Map.entry(first, requireNonNull(component.waiting.remove(first)));
    }

    private void writeAll(Component component) {
        for (var next = next(component); next != null; next = next(component)) {
            try {
                if (next.getValue().permit().holds()) {
                    clock.sleep(Duration.ofNanos(component.rate.reserve()));
                    write(next.getKey(), next.getValue());
                }
            } catch (InterruptedException closing) {
                Thread.currentThread().interrupt();
                return;
            } catch (RuntimeException e) {
                if (!Failures.isNamespaceTerminating(e)) {
                    failureLog.warn("Cannot record an Event: " + Text.of(e), null);
                }
            }
        }
    }

    private void write(Series known, Occurrence event) {
        Snapshot<?> object = event.object();
        String events =
                "/api/v1/namespaces/" + (object.namespace().isEmpty() ? "default" : object.namespace()) + "/events";
        String prefix = object.name()
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]+", "-")
                .replaceFirst("^-", "x");
        String name = prefix.substring(0, Math.min(prefix.length(), 200)) + "-"
                + HexFormat.of().toHexDigits(event.id());
        int added = known.unwritten.get();
        ObjectNode seen = Json.object().put("lastTimestamp", event.time().toString());
        Function<ObjectNode, JsonNode> patch =
                body -> server.tree(Request.write("PATCH", events + "/" + name, Request.MERGE_PATCH, body));
        Runnable create = () -> server.tree(
                Request.write("POST", events, Request.JSON, whole(event, name).put("count", known.count + added)));
        try {
            if (known.count == 0) {
                create.run();
            } else {
                var unused = patch.apply(seen.put("count", known.count + added));
            }
        } catch (ApiException e) {
            if (e.code() == 404 && known.count > 0) {
                create.run();
            } else if (e.code() == 409 && known.count == 0) {
                // The role allows no get, and a patch is answered with the count too.
                known.count = patch.apply(seen).path("count").asInt(0);
                var unused = patch.apply(seen.put("count", known.count + added));
            } else {
                throw e;
            }
        }
        known.count += added;
        known.unwritten.addAndGet(-added);
    }

    private static ObjectNode whole(Occurrence event, String name) {
        Snapshot<?> object = event.object();
        ObjectNode body = Json.object()
                .put("type", event.type())
                .put("reason", event.reason())
                .put("message", event.message())
                .put("firstTimestamp", event.time().toString())
                .put("lastTimestamp", event.time().toString())
                .put("reportingComponent", event.component());
        body.putObject("source").put("component", event.component());
        body.putObject("metadata").put("name", name);
        body.putObject("involvedObject")
                .put("apiVersion", object.kind().apiVersion())
                .put("kind", object.kind().name())
                .put("namespace", object.namespace())
                .put("name", object.name())
                .put("uid", object.uid());
        return body;
    }
}
