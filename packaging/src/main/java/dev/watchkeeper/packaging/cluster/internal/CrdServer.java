package dev.watchkeeper.packaging.cluster.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.ResourceNames;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One API server's CRDs and their objects, as JSON. */
public final class CrdServer implements AutoCloseable {
    static final String CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

    /** Each API server learns of a change to a CRD by its own watch, and until then acts on the old one. */
    private static final Duration FOR_EVERY_SERVER = Duration.ofSeconds(5);

    private final ThreadScheduler threads = new ThreadScheduler();
    private final RestClient rest;

    public CrdServer(Cluster cluster) {
        rest = new RestClient(new HttpTransport(cluster, threads), RequestObserver.NONE, threads.clock());
    }

    public RestClient rest() {
        return rest;
    }

    Optional<ObjectNode> find(String path) {
        try {
            return Optional.of((ObjectNode) rest.tree(Request.get(path)));
        } catch (ApiException e) {
            if (Failures.isNotFound(e)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    public Optional<ObjectNode> crd(String name) {
        return find(CRDS + "/" + URLEncoder.encode(name, UTF_8));
    }

    /** The CRD of a resource that is named as in kubectl. */
    public ObjectNode crdOf(String resource) {
        return crd(resource)
                .or(() -> Optional.of(ResourceNames.resolve(rest, resource))
                        .flatMap(kind -> crd(kind.plural() + "." + kind.group())))
                .orElseThrow(() -> new IllegalArgumentException(resource + " is not a custom resource"));
    }

    /** Changes a CRD as it is now, again if someone else has written meanwhile. Returns the result. */
    ObjectNode update(String name, UnaryOperator<ObjectNode> change) {
        for (int attempt = 1; ; attempt++) {
            ObjectNode live = crd(name).orElseThrow(() -> new IllegalStateException(name + " has been deleted"));
            ObjectNode next = change.apply(live.deepCopy());
            try {
                return next.equals(live) ? live : (ObjectNode) write("PUT", CRDS + "/" + name, next);
            } catch (ApiException e) {
                if (e.code() != 409 || attempt == 8) {
                    throw e;
                }
            }
        }
    }

    /** The server would otherwise drop a mistyped keyword in silence. */
    private JsonNode write(String method, String path, JsonNode crd) {
        return rest.tree(Request.write(method, path, Request.JSON, crd).with("fieldValidation", "Strict"));
    }

    /** Returns once the kind is served. */
    public void create(ObjectNode crd) {
        String name = CrdComparison.nameOf(crd);
        write("POST", CRDS, crd);
        BooleanSupplier established = () -> crd(name).stream()
                .flatMap(live -> live.at("/status/conditions").valueStream())
                .anyMatch(condition -> condition.path("type").asString("").equals("Established")
                        && condition.path("status").asString("").equals("True"));
        Deadline.after(threads.clock(), Duration.ofSeconds(30)).awaitUntil(established);
        if (!established.getAsBoolean()) {
            throw new IllegalStateException(
                    "the CRD " + name + " was not established within 30 s; its status says why");
        }
    }

    void awaitEveryServer() throws InterruptedException {
        threads.clock().sleep(FOR_EVERY_SERVER);
    }

    /** Those of a CRD that are {@code served}, or the {@code storage} one. */
    public static List<String> versions(JsonNode crd, String flag) {
        return crd.at("/spec/versions")
                .valueStream()
                .filter(version -> version.path(flag).asBoolean(false))
                .map(version -> version.path("name").asString(""))
                .toList();
    }

    /** The stored version, unless that is not served. */
    public static String readableVersion(JsonNode crd) {
        List<String> served = versions(crd, "served");
        return Stream.concat(versions(crd, "storage").stream(), served.stream())
                .filter(served::contains)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(CrdComparison.nameOf(crd) + " serves no version"));
    }

    public static String path(JsonNode crd, String version, String namespace) {
        return "/apis/" + crd.at("/spec/group").asString() + "/" + version
                + (namespace.isEmpty() ? "" : "/namespaces/" + namespace) + "/"
                + crd.at("/spec/names/plural").asString();
    }

    public static Key keyOf(JsonNode object) {
        return new Key(
                object.at("/metadata/namespace").asString(""),
                object.at("/metadata/name").asString(""));
    }

    /** Every object of a CRD, one at a time. {@code onStart} runs first, and again if the list has to begin anew. */
    public void forEach(JsonNode crd, String version, Consumer<JsonNode> action, Runnable onStart) {
        onStart.run();
        Pager.list(
                rest,
                Request.get(path(crd, version, "")),
                true,
                Pager.Items.of(object -> action.accept(object.tree()), onStart));
    }

    @Override
    public void close() {
        rest.close();
        threads.close();
    }
}
