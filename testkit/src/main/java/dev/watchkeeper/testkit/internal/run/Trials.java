package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Plays runs, one after the other. */
public final class Trials implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Trials.class);

    private final Setup setup;
    private final Mirror mirror;
    /** Runs of the same steps agree on which specs are broken, although a fault changes when a spec is first seen. */
    private final Map<List<Step>, Health> healths = new HashMap<>();

    private int played;

    public Trials(Setup setup) {
        this.setup = setup;
        mirror = new Mirror(Cluster.of(setup.plane.config()));
    }

    public Trial.Result play(List<Step> steps, Disturbance fault, Trial.Care care) {
        played++;
        try {
            long began = System.nanoTime();
            Health health = steps.stream().anyMatch(Step::unhealthy)
                    ? healths.computeIfAbsent(List.copyOf(steps), unused -> new Health())
                    : new Health();
            Trial.Result result = new Trial(setup, mirror, health, steps, fault, care).play();
            log.debug(
                    "{} ms, {}: {}, with {}",
                    Clock.SYSTEM.since(began).toMillis(),
                    care,
                    steps.stream().map(Step::title).toList(),
                    fault.describe(result.struck));
            return result;
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw new AssertionError("the scenario failed: " + Text.of(e), e);
        }
    }

    public int played() {
        return played;
    }

    /** Why the server would not create an object. That takes no run to find out. */
    public Optional<ApiException> refusalOf(ObjectNode object) {
        ObjectNode alone = object.deepCopy();
        alone.withObject("/metadata").remove("namespace");
        Resource resource = mirror.server()
                .discovery()
                .resolveForWrite(Kind.of(
                        object.path("apiVersion").asString(),
                        object.path("kind").asString()));
        try {
            mirror.server()
                    .tree(Request.write(
                                    "POST",
                                    resource.path(resource.namespaced() ? "kube-node-lease" : ""),
                                    Request.JSON,
                                    Json.tree(Json.text(alone)
                                            .replace(State.NAMESPACE, "run-probe")
                                            .getBytes(UTF_8)))
                            .with("dryRun", "All"));
            return Optional.empty();
        } catch (ApiException e) {
            return Optional.of(e);
        }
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
