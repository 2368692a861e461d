package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The API server as all runs see it: one real watch for each kind, from which operators' lists and watches are
 * answered. Its monitor also guards what {@link HurriedScheduler} knows of who is waiting.
 */
public final class Mirror implements AutoCloseable {
    /** A state is null where there is no object. {@code last} is the state as the watch sent it. */
    record Change(
            Feed feed, @Nullable JsonNode before, @Nullable JsonNode after, JsonNode last) {}

    /** One kind. */
    static final class Feed {
        final ApiPath path;
        final Map<Key, JsonNode> objects = new TreeMap<>();

        /** Since the run began. */
        final List<Change> changes = new ArrayList<>();

        long version;

        /** The objects' apiVersion and kind, which a watch's reader leaves out. */
        final ObjectNode type = Json.object();

        Feed(ApiPath path) {
            this.path = path;
        }

        String kind() {
            return type.path("kind").asString("");
        }
    }

    /** Whether the control plane's own controllers run the workloads. */
    final boolean hasWorkloads;

    private final ThreadScheduler threads = new ThreadScheduler();
    private final Transport wire;
    private final RestClient server;
    private final Leftovers leftovers;
    private final Map<String, Feed> feeds = new ConcurrentHashMap<>();
    private final Map<String, byte[]> discovery = new ConcurrentHashMap<>();
    private final Set<String> retired = new HashSet<>();

    /** What writes that have been answered must still bring. */
    private final List<BooleanSupplier> expected = new ArrayList<>();

    private Runnable onChange = () -> {};
    private long changes;

    public Mirror(Cluster cluster) {
        wire = new HttpTransport(cluster, threads);
        server = new RestClient(wire, RequestObserver.NONE, threads.clock());
        leftovers = new Leftovers(server, threads::execute);
        hasWorkloads = stored("/apis/storage.k8s.io/v1/storageclasses/simulated") != null;
    }

    Leftovers leftovers() {
        return leftovers;
    }

    RestClient server() {
        return server;
    }

    /** The namespace's objects are hidden from every later run. */
    synchronized void retire(String namespace, List<Request> removals) {
        leftovers.removeSoon(removals);
        retired.add(namespace);
        for (Feed feed : feeds.values()) {
            feed.objects.keySet().removeIf(key -> key.namespace().equals(namespace));
            feed.changes.clear();
        }
    }

    /** For a namespace that has been emptied, and that the next run uses again. */
    synchronized void forgetChanges() {
        awaitCurrent();
        feeds.values().forEach(feed -> feed.changes.clear());
    }

    synchronized boolean isRetired(String namespace) {
        return retired.contains(namespace);
    }

    /** Wakes the watches. */
    synchronized void signal() {
        onChange.run();
        notifyAll();
    }

    synchronized void await(BooleanSupplier over) throws InterruptedException {
        while (!over.getAsBoolean()) {
            wait();
        }
    }

    /** After a CRD has changed. */
    void forgetDiscovery() {
        discovery.clear();
    }

    synchronized void onChange(Runnable listener) {
        onChange = listener;
    }

    synchronized long changeCount() {
        return changes;
    }

    List<Feed> feeds() {
        return feeds.values().stream()
                .sorted(Comparator.comparing(feed -> feed.path.collection()))
                .toList();
    }

    Feed follow(ApiPath path) {
        return feeds.computeIfAbsent(path.collection(), collection -> {
            var feed = new Feed(path);
            list(feed);
            threads.loop("mirror " + collection, () -> {
                try {
                    watch(feed);
                    return Duration.ZERO;
                } catch (ApiException e) {
                    if (e.code() == 410) {
                        list(feed);
                    }
                    return Duration.ofMillis(50);
                }
            });
            return feed;
        });
    }

    /** What differs from the last state counts as a change. */
    private void list(Feed feed) {
        JsonNode list = fetch(feed);
        synchronized (this) {
            feed.type
                    .put("apiVersion", list.path("apiVersion").asString(""))
                    .put("kind", list.path("kind").asString("").replaceFirst("List$", ""));
            Set<String> uids =
                    list.path("items").valueStream().map(ApiPath::uidOf).collect(Collectors.toSet());
            for (JsonNode gone : feed.objects.values().stream()
                    .filter(object -> !uids.contains(ApiPath.uidOf(object)))
                    .toList()) {
                ObjectNode last = ((ObjectNode) gone).deepCopy();
                last.withObject("/metadata").set("resourceVersion", list.at("/metadata/resourceVersion"));
                accept(feed, WatchStream.Type.DELETED, last);
            }
            list.path("items")
                    .valueStream()
                    .filter(item -> ApiPath.versionOf(item)
                            > ApiPath.versionOf(
                                    feed.objects.getOrDefault(ApiPath.keyOf(item), MissingNode.getInstance())))
                    .forEach(item -> accept(feed, WatchStream.Type.MODIFIED, ((ObjectNode) item).setAll(feed.type)));
            feed.version = ApiPath.versionOf(list);
        }
    }

    /** Reads a list of any size into an array, and returns its resourceVersion. */
    String list(Request request, ArrayNode into) {
        return Pager.list(server, request, true, Pager.Items.of(object -> into.add(object.tree()), into::removeAll));
    }

    /** A kind that has just been installed answers 429 at first. */
    private JsonNode fetch(Feed feed) {
        for (int attempt = 1; ; attempt++) {
            try {
                Request all = Request.get(feed.path.collection());
                var list = (ObjectNode) server.tree(all.with("limit", 1));
                ArrayNode items = list.putArray("items");
                list.withObject("/metadata").put("resourceVersion", list(all, items));
                return list;
            } catch (ApiException e) {
                if (e.code() != 429 || attempt == 10) {
                    throw e;
                }
            }
        }
    }

    private void watch(Feed feed) {
        long from;
        synchronized (this) {
            from = feed.version;
        }
        try (Call call = server.send(Request.get(feed.path.collection())
                .with("watch", true)
                .with("allowWatchBookmarks", true)
                .with("resourceVersion", from)
                .unlimited(Duration.ofHours(1)))) {
            call.read(body -> {
                var stream = new WatchStream(body, true);
                for (WatchStream.Type type = stream.next(); type != null; type = stream.next()) {
                    accept(feed, type, ((ObjectNode) stream.object().tree()).setAll(feed.type));
                }
                return stream;
            });
        }
    }

    private synchronized void accept(Feed feed, WatchStream.Type type, JsonNode object) {
        feed.version = ApiPath.versionOf(object);
        Key key = ApiPath.keyOf(object);
        if (type != WatchStream.Type.BOOKMARK && !retired.contains(key.namespace())) {
            boolean gone = type == WatchStream.Type.DELETED;
            feed.changes.add(new Change(
                    feed,
                    gone ? feed.objects.remove(key) : feed.objects.put(key, object),
                    gone ? null : object,
                    object));
            changes++;
            onChange.run();
        }
        notifyAll();
    }

    /** Whether it shows the result of every write so far. */
    synchronized boolean isCurrent() {
        expected.removeIf(BooleanSupplier::getAsBoolean);
        return expected.isEmpty();
    }

    synchronized void awaitCurrent() {
        for (Deadline deadline = Deadline.after(Clock.SYSTEM, Duration.ofMinutes(1)); !isCurrent(); ) {
            try {
                wait(100);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new ApiException(0, "", "interrupted", Duration.ZERO);
            }
            if (deadline.hasPassed()) {
                throw new IllegalStateException("the API server's watches have not shown a write after a minute");
            }
        }
    }

    /** After a step that may have used a client of its own. */
    void expectWhateverIsIn(String namespace) {
        for (Feed feed : feeds()) {
            JsonNode list = server.tree(Request.get(feed.path.collection())
                    .accepting(Request.METADATA_LIST)
                    .with("fieldSelector", feed.path.namespace().isEmpty() ? "" : "metadata.namespace=" + namespace));
            list.path("items").forEach(item -> expect(feed, item));
        }
    }

    /** Sends a request to the real server, and notes what its watch must then show. */
    Answer send(Request request) {
        ApiPath path = ApiPath.of(request.path());
        if (path == null && request.method().equals("GET")) {
            return new Answer(
                    200,
                    discovery.computeIfAbsent(request.path(), unused -> server.call(request, (code, body) -> body)));
        }
        if (path == null || !path.isStoredBy(request)) {
            return server.call(request, Answer::new);
        }
        Feed feed = follow(path);
        JsonNode before = current(feed, new Key(path.namespace(), path.name()));
        Answer answer = server.call(request, (code, body) -> new Answer(code, body, before, true));
        JsonNode result = Json.tree(answer.body());
        if (result.has("items") && path.name().isEmpty()) {
            result.get("items").forEach(item -> expectStored(feed, ApiPath.keyOf(item), item));
            return answer.withChanged(!result.get("items").isEmpty());
        }
        var key = new Key(
                path.namespace(), path.name().isEmpty() ? ApiPath.keyOf(result).name() : path.name());
        JsonNode state = result;
        if (!request.method().equals("DELETE")
                && path.subresource().matches("|status")
                && !result.path("metadata").has("deletionTimestamp")) {
            expect(feed, state);
        } else {
            state = expectStored(feed, key, before);
        }
        return answer.withChanged(ApiPath.versionOf(state) != ApiPath.versionOf(before));
    }

    /** Returns the missing node for an object that has gone. */
    private JsonNode expectStored(Feed feed, Key key, JsonNode before) {
        JsonNode state = stored(feed.path.object(key));
        if (state == null) {
            expectGone(feed, key, ApiPath.uidOf(before));
            return MissingNode.getInstance();
        }
        expect(feed, state);
        return state;
    }

    private @Nullable JsonNode stored(String path) {
        try {
            return server.tree(Request.get(path).accepting(Request.METADATA));
        } catch (ApiException e) {
            if (e.code() != 404) {
                throw e;
            }
            return null;
        }
    }

    /** It waits first, or an object that is yet to show could be taken for one that has gone. */
    private synchronized JsonNode current(Feed feed, Key key) {
        awaitCurrent();
        return feed.objects.getOrDefault(key, MissingNode.getInstance());
    }

    private static String uidAt(Feed feed, Key key) {
        return ApiPath.uidOf(feed.objects.getOrDefault(key, MissingNode.getInstance()));
    }

    private synchronized void expect(Feed feed, JsonNode state) {
        expected.add(() -> feed.version >= ApiPath.versionOf(state));
    }

    private synchronized void expectGone(Feed feed, Key key, String uid) {
        expected.add(() -> uid.isEmpty() || !uidAt(feed, key).equals(uid));
    }

    @Override
    public void close() {
        leftovers.close();
        wire.close();
        threads.close();
    }
}
