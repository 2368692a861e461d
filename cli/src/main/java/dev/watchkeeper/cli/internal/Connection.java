package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.packaging.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import java.net.URLEncoder;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A command's own way to the API server, for what is too large to fetch whole. */
final class Connection implements AutoCloseable {
    private static final String CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/";

    private final ThreadScheduler threads = new ThreadScheduler();
    private final RestClient server;

    Connection(Cluster cluster) {
        server = new RestClient(new HttpTransport(cluster, threads), RequestObserver.NONE, threads.clock());
    }

    RestClient server() {
        return server;
    }

    Optional<ObjectNode> crd(String name) {
        try {
            return Optional.of((ObjectNode) server.tree(Request.get(CRDS + URLEncoder.encode(name, UTF_8))));
        } catch (ApiException e) {
            if (Failures.isNotFound(e)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    void updateStatus(ObjectNode crd) {
        server.tree(Request.write("PUT", CRDS + CrdComparison.nameOf(crd) + "/status", Request.JSON, crd));
    }

    /** Those of a CRD that are {@code served}, or the {@code storage} one. */
    static List<String> versions(JsonNode crd, String flag) {
        return crd.at("/spec/versions")
                .valueStream()
                .filter(version -> version.path(flag).asBoolean(false))
                .map(version -> version.path("name").asString(""))
                .toList();
    }

    /** The stored version, unless that is not served. */
    static String readableVersion(JsonNode crd) {
        List<String> served = versions(crd, "served");
        return Stream.concat(versions(crd, "storage").stream(), served.stream())
                .filter(served::contains)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(CrdComparison.nameOf(crd) + " serves no version"));
    }

    static String path(JsonNode crd, String version, String namespace) {
        return "/apis/" + crd.at("/spec/group").asString() + "/" + version
                + (namespace.isEmpty() ? "" : "/namespaces/" + namespace) + "/"
                + crd.at("/spec/names/plural").asString();
    }

    /** Every object of a CRD, one at a time. {@code onStart} runs first, and again if the list has to begin anew. */
    void forEach(JsonNode crd, String version, Consumer<JsonNode> action, Runnable onStart) {
        onStart.run();
        Pager.list(
                server,
                Request.get(path(crd, version, "")),
                true,
                Pager.Items.of(object -> action.accept(object.tree()), onStart));
    }

    @Override
    public void close() {
        server.close();
        threads.close();
    }
}
