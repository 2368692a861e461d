package dev.watchkeeper.packaging.cluster.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.state.FieldManagers;
import dev.watchkeeper.packaging.check.internal.CrdChange;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One pass over a custom resource's objects, which frees them of the other versions. It holds only a few at a time. */
public final class Migration {
    private static final int WRITERS = 8;
    private static final int ATTEMPTS = 8;
    private static final Duration BETWEEN_REPORTS = Duration.ofSeconds(2);

    private final CrdServer server;
    private final JsonNode crd;
    private final String version;
    private final Consumer<String> report;
    private final Predicate<JsonNode> wanted;
    private final Map<Key, String> spared = new HashMap<>();
    private final LongAdder written = new LongAdder();
    private final LongAdder left = new LongAdder();

    /** Some objects could not be written. Each has been reported. */
    static final class Incomplete extends IllegalStateException {
        private static final long serialVersionUID = 1L;

        Incomplete(String message) {
            super(message);
        }
    }

    private Migration(CrdServer server, JsonNode crd, Predicate<JsonNode> wanted, Consumer<String> report) {
        this.server = server;
        this.crd = crd;
        this.wanted = wanted;
        this.report = report;
        version = CrdServer.readableVersion(crd);
    }

    /** Stores every object in the storage version, and says so in the CRD's status. Returns how many it has written. */
    public static long toStorageVersion(CrdServer server, JsonNode crd, Consumer<String> report)
            throws InterruptedException {
        String name = CrdComparison.nameOf(crd);
        List<String> storage = CrdServer.versions(crd, "storage");
        JsonNode only = Json.treeOf(storage);
        if (crd.at("/status/storedVersions").equals(only)) {
            return moveManagers(server, crd, other -> !other.equals(CrdServer.readableVersion(crd)), report);
        }
        server.awaitEveryServer();
        var migration = new Migration(server, crd, object -> true, report);
        migration.spareWhatWouldBePruned();
        long written = migration.run();
        // Had the storage version changed and changed back, objects would be in the other again.
        ObjectNode now = server.crd(name)
                .filter(current -> current.at("/metadata/generation").equals(crd.at("/metadata/generation")))
                .orElseThrow(
                        () -> new IllegalStateException("the CRD " + name + " has changed meanwhile; run this again"));
        now.withObject("/status").set("storedVersions", only);
        server.rest().tree(Request.write("PUT", CrdServer.CRDS + "/" + name + "/status", Request.JSON, now));
        return written;
    }

    /** Writes only the objects whose {@code managedFields} name a version that is going. */
    static long moveManagers(CrdServer server, JsonNode crd, Predicate<String> going, Consumer<String> report)
            throws InterruptedException {
        return new Migration(server, crd, object -> isManagedThrough(object, going), report).run();
    }

    public static boolean isManagedThrough(JsonNode object, Predicate<String> versions) {
        return object.at("/metadata/managedFields")
                .valueStream()
                .anyMatch(entry ->
                        versions.test(entry.path("apiVersion").asString("").replaceFirst(".*/", "")));
    }

    private void spareWhatWouldBePruned() {
        CrdComparison.droppedByMigration(crd).stream()
                .collect(Collectors.groupingBy(CrdChange::version))
                .forEach((old, drops) -> {
                    if (!CrdServer.versions(crd, "served").contains(old)) {
                        throw new IllegalStateException(drops.get(0) + "; serve " + old
                                + " again, so that it can be seen which objects hold it");
                    }
                    server.forEach(
                            crd,
                            old,
                            object -> drops.stream()
                                    .filter(drop ->
                                            requireNonNull(drop.concerns()).test(object))
                                    .forEach(drop -> spared.put(
                                            CrdServer.keyOf(object), drop.what() + "; remove that field first")),
                            () -> {});
                });
    }

    private void leave(Key key, String cause) {
        left.increment();
        report.accept(Text.line("Cannot move " + key + ": " + cause, 2000));
    }

    private long run() throws InterruptedException {
        ExecutorService writers = Executors.newFixedThreadPool(WRITERS);
        Deadline quiet = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
        long seen = 0;
        try {
            for (var pages = new ObjectPages(server.rest(), crd, version); pages.hasNext(); ) {
                for (Future<Object> each : writers.invokeAll(pages.next().stream()
                        .map(listed -> Executors.callable(() -> migrate(listed)))
                        .toList())) {
                    each.get();
                    seen++;
                }
                if (quiet.hasPassed()) {
                    quiet = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
                    report.accept(seen + " of " + (seen + pages.remaining()) + " objects");
                }
            }
        } catch (ExecutionException e) {
            throw new IllegalStateException(Text.of(requireNonNull(e.getCause())), e);
        } finally {
            writers.shutdownNow();
        }
        if (left.sum() > 0) {
            throw new Incomplete(left + " of " + seen + " objects of " + CrdComparison.nameOf(crd)
                    + " could not be moved, so they still need the other versions");
        }
        return written.sum();
    }

    private void migrate(ObjectPages.Listed listed) {
        if (spared.containsKey(listed.key())) {
            leave(listed.key(), spared.get(listed.key()));
            return;
        }
        String path = CrdServer.path(crd, version, listed.key().namespace()) + "/"
                + listed.key().name();
        for (int attempt = 1; ; attempt++) {
            try {
                Optional.ofNullable(attempt == 1 ? listed.object() : null)
                        .or(() -> server.find(path))
                        .filter(wanted)
                        .ifPresent(object -> write(path, object));
                return;
            } catch (ApiException | JacksonException e) {
                // A write is also "not found" if only the object's namespace has gone. The next read tells.
                int code = e instanceof ApiException refusal ? refusal.code() : 400;
                if (attempt == ATTEMPTS || !List.of(0, 404, 409, 429).contains(code)) {
                    leave(
                            listed.key(),
                            Text.of(e) + (code == 404 ? "; create its namespace again, or delete the object" : ""));
                    return;
                }
            }
        }
    }

    /** The server stores an object anew when its stored form would differ, even if the patch changes nothing. */
    private void write(String path, JsonNode object) {
        ObjectNode patch = FieldManagers.movingTo(crd.at("/spec/group").asString() + "/" + version, object);
        server.rest().call(Request.write("PATCH", path, Request.MERGE_PATCH, patch), (code, body) -> code);
        written.increment();
    }
}
