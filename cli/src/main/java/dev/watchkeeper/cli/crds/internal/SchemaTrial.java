package dev.watchkeeper.cli.crds.internal;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.IdentityHashMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Asks a real API server what it makes of an object under a schema. The server is one of its own on loopback, so the
 * user's cluster is only read. It starts when it is first needed, and stores no object.
 */
public final class SchemaTrial implements AutoCloseable {
    private static final Pattern QUOTED_VALUE =
            Pattern.compile("^(\\w+ value): (\"(?:\\\\.|[^\"\\\\])*+\"|[^:]*)(?=: |$)");

    private final IdentityHashMap<JsonNode, ObjectNode> installed = new IdentityHashMap<>();
    private @Nullable ControlPlane plane;
    private @Nullable CrdServer server;

    private CrdServer server() {
        if (server == null) {
            plane = ControlPlane.builder()
                    .withoutControllerManager()
                    .progress(System.err::println)
                    .start();
            server = new CrdServer(Cluster.of(plane.config()));
        }
        return server;
    }

    /**
     * What is wrong with an object as a new one, with its status: a line for each field, which omits the value.
     *
     * @param version one of a CRD's {@code spec.versions}
     */
    Set<String> objections(String kind, JsonNode version, JsonNode object) {
        ObjectNode crd = prepare(kind, version);
        ObjectNode fresh = Json.object()
                .setAll((ObjectNode) object)
                .put("apiVersion", crd.at("/spec/group").asString() + "/v1")
                .put("kind", kind);
        fresh.set("metadata", ((ObjectNode) object.get("metadata").deepCopy()).retain("name", "generateName"));
        try {
            server().rest()
                    .tree(Request.write("POST", CrdServer.path(crd, "v1", ""), Request.JSON, fresh)
                            .with("dryRun", "All"));
            return new TreeSet<>();
        } catch (ApiException e) {
            if (e.causes().isEmpty()) {
                throw e;
            }
            return e.causes().stream()
                    .filter(cause -> !cause.getMessage().contains("some validation rules were not checked"))
                    .map(cause -> (cause.getField() + ": "
                                    + QUOTED_VALUE.matcher(cause.getMessage()).replaceFirst("$1"))
                            .replaceAll("\\[\\d+]", "[*]"))
                    .collect(Collectors.toCollection(TreeSet::new));
        }
    }

    /** The server delays each trial in a CRD's first seconds, so many CRDs are best prepared before the first. */
    ObjectNode prepare(String kind, JsonNode version) {
        return installed.computeIfAbsent(version, unused -> install(version, kind));
    }

    private ObjectNode install(JsonNode version, String kind) {
        String group = "schema-" + installed.size() + ".watchkeeper.dev";
        ObjectNode crd =
                Json.object().put("apiVersion", "apiextensions.k8s.io/v1").put("kind", "CustomResourceDefinition");
        crd.putObject("metadata").put("name", "trials." + group);
        ObjectNode spec = crd.putObject("spec").put("group", group).put("scope", "Cluster");
        spec.putObject("names").put("kind", kind).put("plural", "trials");
        spec.putArray("versions")
                .addObject()
                .put("name", "v1")
                .put("served", true)
                .put("storage", true)
                .set("schema", version.path("schema"));
        server().create(crd);
        return crd;
    }

    @Override
    public void close() {
        Optional.ofNullable(server).ifPresent(CrdServer::close);
        Optional.ofNullable(plane).ifPresent(ControlPlane::close);
    }
}
