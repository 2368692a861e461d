package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.internal.schema.SchemaValues;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Takes generated objects from one version of a custom resource through another, on the real server. */
record RoundTrips(KubernetesClient client, Kind<?> from, Kind<?> through) {
    private static final int OBJECTS = 30;

    void check() {
        JsonNode crd = Json.treeOf(client.apiextensions()
                .v1()
                .customResourceDefinitions()
                .withName(from.plural() + "." + from.group())
                .require());
        JsonNode schema = schemaOf(crd, from);

        int valid = 0;
        String refusal = "";
        for (int seed = 0; seed < OBJECTS; seed++) {
            var object = (ObjectNode) SchemaValues.random("", schema, new SplittableRandom(seed), 0);
            object.put("apiVersion", from.apiVersion())
                    .put("kind", from.name())
                    .putObject("metadata")
                    .put("generateName", "round-trip-");
            object.withObject("/spec");
            GenericKubernetesResource stored;
            try {
                stored = create(object);
            } catch (KubernetesClientException e) {
                refusal = Text.of(e);
                continue;
            }
            check(stored);
            valid++;
        }
        if (valid == 0) {
            throw new AssertionError(
                    "the server took none of " + OBJECTS + " generated objects of " + from + ": " + refusal);
        }
    }

    static JsonNode schemaOf(JsonNode crd, Kind<?> kind) {
        return crd.at("/spec/versions")
                .valueStream()
                .filter(version ->
                        kind.apiVersion().endsWith("/" + version.path("name").asString()))
                .findFirst()
                .orElseThrow(() -> new AssertionError("the CRD has no version " + kind.apiVersion()))
                .at("/schema/openAPIV3Schema");
    }

    private GenericKubernetesResource create(ObjectNode object) {
        GenericKubernetesResource wanted =
                client.getKubernetesSerialization().unmarshal(Json.text(object), GenericKubernetesResource.class);
        GenericKubernetesResource stored =
                whenConverting(() -> client.resource(wanted).create());
        if (!object.has("status") || stored.getAdditionalProperties().containsKey("status")) {
            return stored;
        }
        stored.setAdditionalProperty("status", wanted.get("status"));
        try {
            return client.resource(stored).updateStatus();
        } catch (KubernetesClientException invalidStatus) {
            return client.resource(stored).require();
        }
    }

    /** The API server takes a moment to learn of a conversion. */
    private static <V> V whenConverting(Supplier<V> request) {
        var answer = new AtomicReference<V>();
        var failure = new AtomicReference<>("");
        TestCluster.await(
                () -> {
                    try {
                        answer.set(request.get());
                        return true;
                    } catch (KubernetesClientException e) {
                        failure.set(Text.of(e));
                        if (Text.of(e).contains("cannot convert")) {
                            throw new AssertionError(Text.of(e), e);
                        }
                        if (e.getCode() < 500) {
                            throw e;
                        }
                        return false;
                    }
                },
                () -> String.valueOf(failure.get()));
        return requireNonNull(answer.get());
    }

    private void check(GenericKubernetesResource stored) {
        String name = stored.getMetadata().getName();
        GenericKubernetesResource other =
                whenConverting(() -> client.genericKubernetesResources(through.apiVersion(), through.name())
                        .withName(name)
                        .require());
        String story =
                "\n" + from.apiVersion() + ": " + content(stored) + "\n" + through.apiVersion() + ": " + content(other);
        try {
            var copy = new GenericKubernetesResource();
            copy.setApiVersion(other.getApiVersion());
            copy.setKind(other.getKind());
            copy.setMetadata(new ObjectMetaBuilder().withName(name + "-copy").build());
            copy.setAdditionalProperties(other.getAdditionalProperties());
            client.resource(copy).dryRun().create();
            other.getMetadata().getLabels().put("written-through", "the-other-version");
            client.resource(other).update();
        } catch (KubernetesClientException e) {
            throw new AssertionError(
                    "a valid object is not valid once it is converted; is a rename missing?" + story + "\n"
                            + Text.of(e),
                    e);
        }
        String returned = content(client.resource(stored).require());
        if (!returned.equals(content(stored))) {
            throw new AssertionError("a round trip has changed an object" + story + "\nback again: " + returned);
        }
    }

    private static String content(GenericKubernetesResource object) {
        return new String(Json.sortedBytes(Json.treeOf(object.getAdditionalProperties())), UTF_8);
    }
}
