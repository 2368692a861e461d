package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;

/** Plays runs, one after the other. */
public final class Trials implements AutoCloseable {
    private final Setup setup;
    private final Mirror mirror;
    private final boolean hasWorkloads;
    private int played;

    public Trials(Setup setup) {
        this.setup = setup;
        mirror = new Mirror(Cluster.of(setup.plane.config()));
        hasWorkloads = !mirror.server()
                        .tree(Request.get("/api/v1/nodes").with("limit", 1))
                        .path("items")
                        .isEmpty()
                && !mirror.server()
                        .tree(Request.get("/apis/storage.k8s.io/v1/storageclasses"))
                        .path("items")
                        .isEmpty();
    }

    public Trial.Result play(List<Step> steps, Disturbance fault, Trial.Care care) {
        played++;
        try {
            return new Trial(setup, mirror, hasWorkloads, steps, fault, care).play();
        } catch (Exception e) {
            throw new AssertionError("the scenario failed: " + Text.of(e), e);
        }
    }

    public int played() {
        return played;
    }

    /** The schema of an object's kind; missing if it is no custom resource. */
    public JsonNode schemaOf(JsonNode object) {
        ArrayNode crds = Json.object().arrayNode();
        mirror.list(Request.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions"), crds);
        return crds.valueStream()
                .filter(crd -> crd.at("/spec/names/kind").equals(object.path("kind")))
                .flatMap(crd -> crd.at("/spec/versions")
                        .valueStream()
                        .filter(version -> object.path("apiVersion")
                                .asString()
                                .equals(crd.at("/spec/group").asString() + "/"
                                        + version.path("name").asString())))
                .map(version -> version.at("/schema/openAPIV3Schema"))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    @Override
    public void close() {
        mirror.close();
    }
}
