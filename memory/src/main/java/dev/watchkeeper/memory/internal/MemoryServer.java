package dev.watchkeeper.memory.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Answers a manager's requests from memory, in the API server's protocol. */
public final class MemoryServer implements Transport {
    private static final Pattern PATH = Pattern.compile(
            "/(?:api|apis(?=/[^/]+/))/(?<version>v1(?=/|$)|[^/]+/[^/]+)(?:(?:/namespaces/(?<namespace>[^/]+)(?=/(?!status$)))?/(?<plural>[^/]+)(?:/(?<name>[^/]+)(?:/(?<subresource>.+))?)?)?");

    private final MemoryKinds kinds;

    private final Lock lock;
    private final MemoryWatches watches;
    private final MemoryObjects objects;
    private final GarbageCollector collector = new GarbageCollector();
    private final Listener listener;

    /** It runs under the server's lock. */
    public interface Listener {
        /** A request's write was accepted, whether or not it changed anything. */
        default void wrote(String verb, MemoryObjects.Address at) {}

        default void changed(MemoryObjects.Change change) {}

        /** By default, the garbage collector does all its work before a write is answered. */
        default void garbageIsDue(MemoryServer server) {
            while (server.collectOnce()) {}
        }
    }

    public MemoryServer(MemoryKinds kinds, Clock clock, RandomGenerator random, Listener listener) {
        this.kinds = kinds;
        this.listener = listener;
        lock = clock.newLock();
        watches = new MemoryWatches(lock, clock);
        objects = new MemoryObjects(clock, random, change -> {
            watches.observe(change);
            collector.observe(change);
            listener.changed(change);
        });
    }

    /** Lets a test at the objects, between requests. */
    public <V> V with(Function<MemoryObjects, V> action) {
        V result = locked(() -> action.apply(objects));
        if (locked(collector::isDue)) {
            listener.garbageIsDue(this);
        }
        return result;
    }

    /** Lets the garbage collector make one write, and says whether it had one to make. */
    public boolean collectOnce() {
        return locked(() -> collector.step(objects));
    }

    private <V> V locked(Supplier<V> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }

    private record Answer(int status, Supplier<InputStream> body) implements Call {
        static Answer of(int status, JsonNode json) {
            byte[] bytes = Json.bytes(json);
            return new Answer(status, () -> new ByteArrayInputStream(bytes));
        }

        @Override
        public <R> R read(Reader<R> reader) {
            try {
                return reader.read(body.get());
            } catch (IOException e) {
                throw new ApiException(0, "", Text.of(e), Duration.ZERO);
            }
        }
    }

    @Override
    public Call send(Request request) {
        request.guard().run();
        try {
            return with(unused -> answer(request));
        } catch (MemoryRefusal refusal) {
            return new Answer(refusal.code, () -> {
                throw refusal.answer(request);
            });
        }
    }

    private Answer answer(Request request) {
        URI uri = URI.create(request.path());
        Matcher path = PATH.matcher(uri.getPath());
        if (!path.matches()) {
            throw notModelled(request);
        }
        Stream<MemoryKinds.Served> served = kinds.in(path.group("version"));
        String plural = path.group("plural");
        if (plural == null) {
            return Answer.of(200, discovery(served));
        }
        Map<String, String> query = query(uri);
        JsonNode body = request.body() == null
                ? Json.object()
                : Json.tree(request.body().bytes());
        var at = new MemoryObjects.Address(
                served.filter(kind -> kind.plural().equals(plural)).findFirst().orElseThrow(() -> notModelled(request)),
                new Key(requireNonNullElse(path.group("namespace"), ""), requireNonNullElse(path.group("name"), "")),
                requireNonNullElse(path.group("subresource"), ""),
                query.getOrDefault("fieldManager", "watchkeeper"),
                query.containsKey("dryRun") || body.has("dryRun"));
        if (!request.method().equals("GET")) {
            return write(request, at, body);
        }
        if (at.subresource().equals("scale")) {
            return Answer.of(200, new MemorySubresources(objects).scaleOf(at));
        }
        if (!at.subresource().isEmpty() && !at.subresource().equals("status")) {
            throw notModelled(request);
        }
        if (!at.key().name().isEmpty()) {
            return Answer.of(200, objects.get(at));
        }
        var selection = new MemorySelection(at, query);
        if (query.containsKey("sendInitialEvents")) {
            throw new MemoryRefusal(422, "Invalid", "", "streaming lists are not modelled in memory");
        }
        if (query.containsKey("watch")) {
            String from = query.getOrDefault("resourceVersion", "");
            InputStream events = watches.open(
                    at.kind(),
                    selection,
                    from.isEmpty() ? selection.initialEvents(objects) : new byte[0],
                    from.isEmpty() ? objects.version() : Long.parseLong(from),
                    Duration.ofSeconds(Long.parseLong(query.getOrDefault("timeoutSeconds", "1800"))));
            return new Answer(200, () -> events);
        }
        return Answer.of(200, selection.list(objects));
    }

    private static Map<String, String> query(URI uri) {
        Map<String, String> query = new HashMap<>();
        for (String pair : requireNonNullElse(uri.getRawQuery(), "").split("&", -1)) {
            int equals = pair.indexOf('=');
            if (equals >= 0) {
                query.put(pair.substring(0, equals), URLDecoder.decode(pair.substring(equals + 1), UTF_8));
            }
        }
        return query;
    }

    private static JsonNode discovery(Stream<MemoryKinds.Served> served) {
        ObjectNode document = Json.object();
        ArrayNode resources = document.putArray("resources");
        served.forEach(kind -> Stream.of("", "/status")
                .limit(kind.hasStatus() ? 2 : 1)
                .forEach(suffix -> resources
                        .addObject()
                        .put("name", kind.plural() + suffix)
                        .put("kind", kind.kind())
                        .put("namespaced", kind.namespaced())));
        return document;
    }

    private Answer write(Request request, MemoryObjects.Address at, JsonNode body) {
        String type = requireNonNull(request.body()).contentType();
        boolean apply = type.equals(Request.APPLY_PATCH);
        if (type.contains("strategic") && !KindRules.isBuiltIn(at.kind())) {
            throw new MemoryRefusal(
                    415, "UnsupportedMediaType", at, "is a custom resource, and takes no strategic patch");
        }
        var subresources = new MemorySubresources(objects);
        if (at.subresource().equals("status") && !at.kind().hasStatus()) {
            throw new MemoryRefusal(404, "NotFound", "", "the server could not find the requested resource");
        }
        String verb = Map.of("POST", "create", "PUT", "update", "DELETE", "delete")
                .getOrDefault(request.method(), apply ? "apply" : "patch");
        boolean creates = request.method().equals("POST") || (apply && objects.find(at) == null);
        JsonNode result = switch (at.subresource()) {
            case "", "status" ->
                switch (verb) {
                    case "create" -> objects.create(at, (ObjectNode) body);
                    case "update" -> objects.update(at, (ObjectNode) body);
                    case "apply" -> objects.apply(at, (ObjectNode) body);
                    case "delete" -> objects.delete(at, body);
                    default -> objects.patch(at, MemoryPatches.apply(at, type, objects.get(at), body));
                };
            case "scale" ->
                subresources.scale(
                        at,
                        verb.equals("patch") ? MemoryPatches.apply(at, type, subresources.scaleOf(at), body) : body);
            case "eviction" -> subresources.evict(at, body.path("deleteOptions"));
            default -> throw notModelled(request);
        };
        if (!at.dryRun()) {
            listener.wrote(verb, at.named(result.at("/metadata/name").asString()));
        }
        if (verb.equals("delete") && collector.isDue()) {
            listener.garbageIsDue(this);
            // The caller need not wait for a watch to learn of what has happened already.
            if (objects.find(at) == null) {
                result = result.deepCopy();
                result.withObject("/metadata").remove("finalizers");
            }
        }
        return Answer.of(creates ? 201 : 200, result);
    }

    private static MemoryRefusal notModelled(Request request) {
        return MemoryRefusal.notModelled(request.toString());
    }

    @Override
    public void close() {
        locked(() -> {
            watches.close();
            return true;
        });
    }
}
