package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.state.FieldManagers;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Base64;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One pass over a custom resource's objects, which holds only a few of them at a time. */
final class Migration {
    private static final int WRITERS = 8;
    private static final int ATTEMPTS = 8;
    private static final int LARGEST_PAGE = 500;
    private static final int PAGE_BYTES = 2 << 20;
    private static final Duration BETWEEN_REPORTS = Duration.ofSeconds(2);

    private final RestClient server;
    private final JsonNode crd;
    private final String version;
    private final boolean storeAnew;
    private final LongAdder written = new LongAdder();
    private final LongAdder refused = new LongAdder();
    private final AtomicReference<String> firstRefusal = new AtomicReference<>("");

    /** Without {@code storeAnew}, only objects whose {@code managedFields} name another version are written. */
    Migration(RestClient server, JsonNode crd, boolean storeAnew) {
        this.server = server;
        this.crd = crd;
        this.storeAnew = storeAnew;
        version = Connection.readableVersion(crd);
    }

    /** Returns how many objects it has written. */
    long run() throws InterruptedException {
        ExecutorService writers = Executors.newFixedThreadPool(WRITERS);
        Deadline report = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
        long seen = 0;
        try {
            String token = "";
            int limit = 2;
            do {
                byte[] body = page(token, limit);
                JsonNode page = Json.tree(body);
                for (Future<Boolean> each : writers.invokeAll(page.path("items")
                        .valueStream()
                        .<Callable<Boolean>>map(object -> () -> migrate(object))
                        .toList())) {
                    each.get();
                }
                seen += page.path("items").size();
                token = page.at("/metadata/continue").asString("");
                limit = (int) Math.max(
                        1, Math.min(Math.min(LARGEST_PAGE, 4L * limit), (long) PAGE_BYTES * limit / body.length));
                if (report.hasPassed()) {
                    report = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
                    System.err.println(seen + " of "
                            + (seen + page.at("/metadata/remainingItemCount").asLong(0)) + " objects");
                }
            } while (!token.isEmpty());
        } catch (ExecutionException e) {
            throw new IllegalStateException(Text.of(requireNonNull(e.getCause())), e);
        } finally {
            writers.shutdownNow();
        }
        if (refused.sum() > 0) {
            throw new IllegalStateException(refused + " of " + seen
                    + " objects could not be stored anew, so the old versions must stay. The first is " + firstRefusal);
        }
        return written.sum();
    }

    /**
     * A long pass outlives its list's version. It then goes on from the same key at the newest version, which misses
     * nothing, as whatever was written meanwhile is in the storage version.
     */
    private byte[] page(String token, int limit) {
        Function<String, byte[]> from = start -> server.call(
                Request.get(Connection.path(crd, version, ""))
                        .with("limit", limit)
                        .with("continue", start),
                (code, body) -> body);
        try {
            return from.apply(token);
        } catch (ApiException e) {
            if (e.code() != 410) {
                throw e;
            }
            // The form in which the server itself offers that, inside its refusal.
            var position = (ObjectNode) Json.tree(Base64.getUrlDecoder().decode(token));
            return from.apply(
                    Base64.getUrlEncoder().withoutPadding().encodeToString(Json.bytes(position.put("rv", -1))));
        }
    }

    /** The server stores an object anew when its stored form would differ, even if the patch changes nothing. */
    private boolean migrate(JsonNode listed) {
        var key = new Key(
                listed.at("/metadata/namespace").asString(""),
                listed.at("/metadata/name").asString());
        String path = Connection.path(crd, version, key.namespace()) + "/" + key.name();
        JsonNode object = listed;
        for (int attempt = 1; ; attempt++) {
            try {
                object = attempt == 1 ? object : server.tree(Request.get(path));
                ObjectNode patch = FieldManagers.movingTo(crd.at("/spec/group").asString() + "/" + version, object);
                if (storeAnew || patch.path("metadata").has("managedFields")) {
                    server.tree(Request.write("PATCH", path, Request.MERGE_PATCH, patch));
                    written.increment();
                }
                return true;
            } catch (ApiException e) {
                if (Failures.isNotFound(e)) {
                    return true;
                }
                if (attempt == ATTEMPTS || (e.code() != 409 && e.code() != 429 && e.code() != 0)) {
                    refused.increment();
                    return firstRefusal.compareAndSet("", key + ": " + Text.of(e));
                }
            }
        }
    }
}
