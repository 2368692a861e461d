package dev.watchkeeper.informer.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Call;
import dev.watchkeeper.transport.internal.Failures;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.RawObject;
import dev.watchkeeper.transport.internal.Request;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.WatchStream;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The requests about one kind in one namespace, or in all. Each is made once; the caller decides on retries. */
final class Remote<T extends HasMetadata> {
    private static final Logger log = LoggerFactory.getLogger(Remote.class);
    private static final int MOST_SINGLE_LOOKUPS = 20;
    private static final Set<Integer> NOT_ABOUT_STREAMING = Set.of(401, 403, 404, 429, 503);

    /** Receives a watch's events, and says whether to go on. */
    interface Events {
        boolean accept(WatchStream.Type type, RawObject object) throws IOException;
    }

    /** A complete list, begun at {@code startedAt}. */
    record Listing<T extends HasMetadata>(Map<Key, Packed<T>> objects, String version, long startedAt) {
        Inventory inventory() {
            return new Inventory(
                    version,
                    objects.values().stream()
                            .collect(
                                    Collectors.toMap(Packed::uid, Packed::resourceVersion, (first, second) -> second)));
        }
    }

    private final RestClient server;
    private final WatchSpec<T> spec;
    private final String namespace;
    private final Set<Kind<?>> withoutStreaming;
    private final MetadataReader reader = new MetadataReader();
    private boolean tokenExpired;

    Remote(RestClient server, WatchSpec<T> spec, String namespace, Set<Kind<?>> withoutStreaming) {
        this.server = server;
        this.spec = spec;
        this.namespace = namespace;
        this.withoutStreaming = withoutStreaming;
    }

    Resource resource() {
        return server.discovery().resolveAfresh(spec.kind());
    }

    void forgetResource() {
        server.discovery().forget(spec.kind());
    }

    String currentVersion() {
        return required(Pager.currentVersion(
                server, collection().with("fieldSelector", spec.fields().onName())));
    }

    Inventory inventory() {
        return inventory(selected());
    }

    private Inventory inventory(Request request) {
        Map<String, String> states = new HashMap<>();
        String version = Pager.list(
                server,
                request.accepting(Request.METADATA_LIST),
                false,
                Pager.Items.of(
                        object -> {
                            Metadata metadata = Metadata.of(object);
                            states.put(metadata.uid(), metadata.resourceVersion());
                        },
                        states::clear));
        return new Inventory(required(version), states);
    }

    Listing<T> list(BiFunction<RawObject, Metadata, Packed<T>> packer) {
        long startedAt = System.nanoTime();
        Map<Key, Packed<T>> objects = new LinkedHashMap<>();
        Pager.Items collect = new Pager.Items() {
            @Override
            public void accept(RawObject object) throws IOException {
                Packed<T> packed = packer.apply(object, identified(object));
                objects.put(packed.key(), packed);
            }

            @Override
            public void restart() {
                objects.clear();
            }
        };
        String version = spec.has(WatchSpec.Flag.STREAMING) && !withoutStreaming.contains(spec.kind())
                ? streamList(collect)
                : null;
        if (version == null) {
            objects.clear();
            version = pageList(collect);
        }
        return new Listing<>(objects, required(version), startedAt);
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

    /** Returns null, and remembers it, if the server cannot stream this kind. */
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
                            version.set(Metadata.of(object).resourceVersion());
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
        }
        if (version.get() == null && withoutStreaming.add(spec.kind())) {
            log.info("{} is listed in pages from now on: {}", spec.kind(), why);
        }
        return version.get();
    }

    void watch(String from, long seconds, Events events) {
        stream(watching().with("resourceVersion", from).with("timeoutSeconds", seconds), events);
    }

    private void stream(Request request, Events events) {
        try (Call call = server.send(request)) {
            call.read(body -> {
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
    }

    /**
     * Why objects have left the cache. The server reports leaving a selector just as it does deletion, so it is asked.
     */
    Function<Snapshot<T>, Change.Cause> causes(Collection<? extends Snapshot<T>> gone) {
        if (!spec.canBeLeft() || gone.isEmpty()) {
            return object -> Change.Cause.DELETED;
        }
        try {
            Set<String> alive = new HashSet<>();
            if (gone.size() > MOST_SINGLE_LOOKUPS) {
                alive.addAll(inventory(collection()).states().keySet());
            } else {
                gone.forEach(object -> alive.addAll(uidsAt(object.key())));
            }
            return object -> alive.contains(object.uid()) ? Change.Cause.LEFT_SCOPE : Change.Cause.DELETED;
        } catch (ApiException e) {
            return object -> Change.Cause.UNKNOWN;
        }
    }

    /** By a list and not a get: an informer is sure to have that permission, and a 404 could mean other things. */
    Set<String> uidsAt(Key key) {
        return inventory(Request.get(resource().path(key.namespace()))
                        .with("fieldSelector", "metadata.name=" + key.name().replaceAll("[\\\\,=]", "\\\\$0")))
                .states()
                .keySet();
    }

    /** For the reflector's thread alone. */
    Metadata identified(RawObject object) throws IOException {
        Metadata metadata = reader.read(object);
        if (metadata.key().name().isEmpty() || metadata.resourceVersion().isEmpty()) {
            throw new IOException("the answer holds an object without a name or resourceVersion");
        }
        return metadata;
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
