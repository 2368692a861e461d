package dev.watchkeeper.bench.upgrade;

import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Ten requests a second. It applies through the newest version that is served, as kubectl chooses, and patches and
 * lists through each in turn. Each answer must hold the fields that earlier writes were told had been stored.
 */
final class BusyUser implements AutoCloseable {
    static final int OBJECTS = 10;

    private final RestClient server;
    private final ThreadScheduler threads = new ThreadScheduler();
    private final Map<String, String> texts = new ConcurrentHashMap<>();
    /** Texts whose write failed. It may have been stored all the same, if only its answer could not be converted. */
    private final Set<String> unanswered = ConcurrentHashMap.newKeySet();

    private final Set<String> coloured = ConcurrentHashMap.newKeySet();
    private final Set<String> noted = ConcurrentHashMap.newKeySet();
    private final Queue<String> refusals = new ConcurrentLinkedQueue<>();
    private final Queue<String> losses = new ConcurrentLinkedQueue<>();
    private final AtomicInteger writes = new AtomicInteger();
    private final AtomicLong slowestMillis = new AtomicLong();
    private final Scheduler.Task loop;
    private volatile boolean noting;
    private int count;

    /** What has happened since the last one. */
    record Tally(int requests, List<String> refusals, long slowestMillis) {}

    BusyUser(Cluster cluster) {
        server = new RestClient(new HttpTransport(cluster, threads), RequestObserver.NONE, threads.clock());
        loop = threads.loop("writer", () -> {
            Deadline next = Deadline.after(threads.clock(), Duration.ofMillis(100));
            writes.incrementAndGet();
            long start = threads.clock().nanos();
            try {
                request(count++);
            } catch (ApiException e) {
                unanswered.add("text " + (count - 1));
                refusals.add(Text.of(e).replaceAll("w\\d+|\\d{4,}", "N"));
            }
            slowestMillis.accumulateAndGet(threads.clock().since(start).toMillis(), Math::max);
            return next.remaining();
        });
    }

    private static int numberOf(String text) {
        return Integer.parseInt(text.substring("text ".length()));
    }

    /** The newest first. */
    List<String> versions() {
        return server.tree(Request.get("/apis/example.com")).path("versions").findValuesAsString("version");
    }

    /** Gives each object a value in the field that the second release adds. */
    void addNotes() {
        noting = true;
        Deadline.after(threads.clock(), Duration.ofMinutes(1)).awaitUntil(() -> noted.size() == OBJECTS);
        noting = false;
        if (noted.size() < OBJECTS) {
            throw new IllegalStateException("the new field cannot be written");
        }
    }

    private static String path(String version, String name) {
        return "/apis/example.com/" + version + "/namespaces/default/widgets/" + name;
    }

    private void request(int number) {
        List<String> versions = versions();
        String inTurn = versions.get(number / (2 * OBJECTS) % versions.size());
        if (number % 7 == 6) {
            server.tree(Request.get(path(inTurn, "")));
        } else {
            String name = "w" + number % OBJECTS;
            boolean applies = !texts.containsKey(name) || number / OBJECTS % 2 == 0;
            write(number, name, applies ? versions.get(0) : inTurn, applies);
        }
    }

    private void write(int number, String name, String version, boolean applies) {
        String field = version.equals("v1") ? "message" : "text";
        JsonNode answer;
        if (applies) {
            ObjectNode object =
                    Json.object().put("apiVersion", "example.com/" + version).put("kind", "Widget");
            object.putObject("metadata").put("name", name);
            object.putObject("spec").put(field, "text " + number);
            answer = server.tree(Request.write("PATCH", path(version, name), Request.APPLY_PATCH, object)
                    .with("fieldManager", "gitops")
                    .with("force", true));
            texts.put(name, "text " + number);
        } else {
            ObjectNode patch = Json.object();
            patch.withObject("/metadata/labels").put("write", "n" + number);
            if (!version.equals("v1") && !coloured.contains(name)) {
                patch.withObject("/spec").put("colour", "red");
            }
            if (noting) {
                patch.withObject("/spec").put("note", "kept");
            }
            answer = server.tree(Request.write("PATCH", path(version, name), Request.MERGE_PATCH, patch)
                    .with("fieldManager", "person"));
            if (patch.path("spec").has("colour")) {
                coloured.add(name);
            }
            if (patch.path("spec").has("note")) {
                noted.add(name);
            }
        }
        String found = answer.path("spec").path(field).asString("");
        if (unanswered.contains(found) && numberOf(found) > numberOf(texts.getOrDefault(name, found))) {
            texts.put(name, found);
        }
        if (!found.equals(texts.get(name))
                || (noted.contains(name)
                        && !answer.at("/spec/note").asString("").equals("kept"))
                || (!version.equals("v1")
                        && coloured.contains(name)
                        && !answer.at("/spec/colour").asString("").equals("red"))) {
            losses.add(
                    name + " has " + Json.text(answer.path("spec")) + " in " + version + " after " + texts.get(name));
        }
    }

    /** Whether the operator has lately reported every object as ready. */
    boolean isReconciled() {
        try {
            return IntStream.range(0, OBJECTS)
                    .mapToObj(i -> server.tree(Request.get(path(versions().get(0), "w" + i))))
                    .allMatch(object -> object.at("/status/conditions/0/status")
                                    .asString("")
                                    .equals("True")
                            && object.at("/status/observedGeneration").asLong(0)
                                    >= object.at("/metadata/generation").asLong() - 1);
        } catch (ApiException e) {
            return false;
        }
    }

    /** It throws if a field was lost. */
    Tally tally() {
        if (!losses.isEmpty()) {
            throw new IllegalStateException("a field was lost: " + losses);
        }
        List<String> causes =
                Stream.generate(refusals::poll).takeWhile(Objects::nonNull).toList();
        return new Tally(writes.getAndSet(0), causes, slowestMillis.getAndSet(0));
    }

    @Override
    public void close() {
        loop.cancel();
        threads.close();
        server.close();
    }
}
