package dev.watchkeeper.informer.internal.reflector;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lists and watches over HTTP. */
public final class HttpListWatcher implements ListWatcher {
    private static final Logger log = LoggerFactory.getLogger(HttpListWatcher.class);
    private static final Set<Integer> NOT_ABOUT_STREAMING = Set.of(401, 403, 404, 429, 503);

    private final RestClient server;
    private final WatchSpec<?> spec;
    private final String namespace;
    private final Set<Kind<?>> withoutStreaming;
    private boolean tokenExpired;

    private HttpListWatcher(RestClient server, WatchSpec<?> spec, String namespace, Set<Kind<?>> withoutStreaming) {
        this.server = server;
        this.spec = spec;
        this.namespace = namespace;
        this.withoutStreaming = withoutStreaming;
    }

    public static Factory factory(RestClient server) {
        Set<Kind<?>> withoutStreaming = ConcurrentHashMap.newKeySet();
        return (spec, namespace) -> new HttpListWatcher(server, spec, namespace, withoutStreaming);
    }

    @Override
    public boolean isNamespaced() {
        return resource().namespaced();
    }

    @Override
    public String currentVersion() {
        return required(requesting(() -> Pager.currentVersion(
                server, collection().with("fieldSelector", spec.fields().onName()))));
    }

    @Override
    public Inventory inventory(Predicate<String> namespaces) {
        return inventory(selected(), true, namespaces);
    }

    /** By a list and not a get: an informer is sure to have that permission, and a 404 could mean other things. */
    @Override
    public Set<String> uidsAt(Key key) {
        return inventory(resource().listOfOne(key.namespace(), key.name()), false, any -> true)
                .states()
                .keySet();
    }

    @Override
    public Set<String> allUids() {
        return inventory(collection(), true, any -> true).states().keySet();
    }

    private Inventory inventory(Request request, boolean patient, Predicate<String> namespaces) {
        Map<String, String> states = new HashMap<>();
        var reader = new MetadataReader();
        Pager.Items items = Pager.Items.of(
                object -> {
                    Metadata metadata = reader.read(object);
                    if (namespaces.test(metadata.key().namespace())) {
                        states.put(metadata.uid(), metadata.resourceVersion());
                    }
                },
                states::clear);
        Request metadata = request.accepting(Request.METADATA_LIST);
        return new Inventory(
                required(requesting(() -> patient
                        ? Pager.list(server, metadata, false, items)
                        : Pager.listOnce(server, metadata, items))),
                states);
    }

    @Override
    public String list(Pager.Items items) {
        String version = spec.has(WatchSpec.Flag.STREAMING) && !withoutStreaming.contains(spec.kind())
                ? streamList(items)
                : null;
        if (version == null) {
            items.restart();
            version = requesting(() -> pageList(items));
        }
        return required(version);
    }

    private String pageList(Pager.Items items) {
        Request request =
                spec.has(WatchSpec.Flag.METADATA_ONLY) ? selected().accepting(Request.METADATA_LIST) : selected();
        boolean atOnce = tokenExpired;
        try {
            tokenExpired = false;
            return atOnce
                    ? Pager.listAtOnce(server, request, keepsManagedFields(), items)
                    : Pager.list(server, request, keepsManagedFields(), items);
        } catch (ApiException e) {
            // The token that a 410 offers would continue at another resourceVersion. Paging again might expire again.
            tokenExpired = e.code() == 410;
            throw e;
        }
    }

    /** Returns null if the list is to be made in pages. It remembers that unless the failure may pass. */
    private @Nullable String streamList(Pager.Items items) {
        var version = new AtomicReference<String>();
        String why = "the stream ended early";
        try {
            stream(
                    watching()
                            .with("sendInitialEvents", true)
                            .with("resourceVersionMatch", "NotOlderThan")
                            .with("timeoutSeconds", 600),
                    (type, object) -> {
                        if (type == WatchStream.Type.ADDED) {
                            items.accept(object);
                            return true;
                        }
                        if (type == WatchStream.Type.BOOKMARK
                                && object.tree()
                                        .path("metadata")
                                        .path("annotations")
                                        .has("k8s.io/initial-events-end")) {
                            version.set(MetadataReader.of(object).resourceVersion());
                        }
                        return type == WatchStream.Type.BOOKMARK && version.get() == null;
                    });
        } catch (ApiException e) {
            if (NOT_ABOUT_STREAMING.contains(e.code())
                    || Failures.isOutOfHistory(e)
                    || (e.code() == 0 && !Failures.isStall(e))) {
                throw e;
            }
            why = Text.of(e);
            if (e.code() >= 500 && !why.contains("RequestWatchProgress")) {
                return null;
            }
        }
        if (version.get() == null && withoutStreaming.add(spec.kind())) {
            log.info(
                    "{} is listed in pages from now on, as streaming lists need a server with the WatchList feature and etcd 3.4.31 or 3.5.13: {}",
                    spec.kind(),
                    why);
        }
        return version.get();
    }

    @Override
    public void watch(String from, long seconds, Events events) {
        stream(watching().with("resourceVersion", from).with("timeoutSeconds", seconds), events);
    }

    private void stream(Request request, Events events) {
        requesting(() -> {
            try (Call call = server.send(request)) {
                return call.read(body -> {
                    var stream = new WatchStream(body, keepsManagedFields());
                    for (WatchStream.Type type = stream.next(); type != null; type = stream.next()) {
                        if (!events.accept(type, stream.object())) {
                            call.abandon();
                            break;
                        }
                    }
                    return stream;
                });
            }
        });
    }

    /** A 404 for a collection means that its kind is gone, and it may come back somewhere else. */
    private <V> V requesting(Supplier<V> request) {
        try {
            return request.get();
        } catch (ApiException e) {
            if (e.code() == 404) {
                server.discovery().forget(spec.kind());
            }
            throw e;
        }
    }

    private String required(String version) {
        if (version.isEmpty()) {
            throw new ApiException(
                    405,
                    "MethodNotAllowed",
                    spec.kind() + " has no resourceVersion, so it cannot be watched",
                    Duration.ZERO);
        }
        return version;
    }

    private boolean keepsManagedFields() {
        return spec.has(WatchSpec.Flag.MANAGED_FIELDS);
    }

    private Resource resource() {
        return server.discovery().resolveAfresh(spec.kind());
    }

    private Request collection() {
        return Request.get(resource().path(namespace));
    }

    private Request selected() {
        return collection()
                .with("labelSelector", spec.labels())
                .with("fieldSelector", spec.fields().text());
    }

    private Request watching() {
        Request request =
                selected().with("watch", true).with("allowWatchBookmarks", true).unlimited(null);
        return spec.has(WatchSpec.Flag.METADATA_ONLY) ? request.accepting(Request.METADATA) : request;
    }
}
