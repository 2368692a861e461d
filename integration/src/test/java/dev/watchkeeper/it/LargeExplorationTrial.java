package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.workloads.Overrides;
import dev.watchkeeper.workloads.Volumes;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A CRD that embeds a StatefulSet's spec and a Service's, as database operators' do. {@code scripts/check-exploration}
 * runs it.
 */
class LargeExplorationTrial extends ClusterTest {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();
    private static final List<String> IGNORED = List.of(
            "delaySeconds",
            "encrypted",
            "logLevel",
            "tls.strict",
            "tolerations",
            "vault.role",
            "override.set.template.spec.hostAliases");

    @Test
    void judgesEveryFieldAndFindsTheIgnoredOnesWithinTheDefaultBudget() {
        String report = catchThrowable(exploration(true)::run).getMessage();
        System.out.println("| Seven ignored fields | "
                + report.lines().reduce((first, last) -> last).orElseThrow());
        assertThat(report.lines()
                        .filter(line -> line.startsWith("Failure "))
                        .map(line -> line.replaceFirst(".*?\\. ", "")))
                .containsExactlyInAnyOrderElementsOf(IGNORED.stream()
                        .map(field -> "The field spec." + field + " changes nothing.")
                        .toList());
        assertThat(report).doesNotContain("Not everything was checked");
    }

    @Test
    void passesTheRightOperatorWithinTheDefaultBudget() {
        assertThat(exploration(false).run().fields())
                .hasSizeGreaterThan(1000)
                .contains("spec.override", "spec.storage");
    }

    private Exploration exploration(boolean buggy) {
        Kind<GenericKubernetesResource> kind = Kind.of(newGroup() + "/v1", "App");
        JsonNode types = Json.tree(
                        cluster.client().raw("/openapi/v3/apis/apps/v1").getBytes(UTF_8))
                .at("/components/schemas");
        JsonNode core = Json.tree(cluster.client().raw("/openapi/v3/api/v1").getBytes(UTF_8))
                .at("/components/schemas");
        Function<String, JsonNode> ofCore = name -> inlined(core.get("io.k8s.api.core.v1." + name), core);
        cluster.controlPlane()
                .installCrd(Specimen.parse(CustomResourceDefinition.class, "apps." + kind.group(), """
                spec: {group: %s, scope: Namespaced, names: {kind: App, plural: apps}, versions: [{name: v1, served: true, storage: true,
                  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
                    status: {type: object, x-kubernetes-preserve-unknown-fields: true},
                    spec: {type: object, properties: {
                      image: {type: string, default: 'app:1'}, replicas: {type: integer, default: 1, minimum: 1},
                      storage: {type: string, default: 10Gi, pattern: '^[0-9]+Gi$'}, delaySeconds: {type: integer},
                      encrypted: {type: boolean}, verbose: {type: boolean}, logLevel: {type: string, enum: [info, debug]},
                      plugins: {type: array, items: {type: string}}, config: {type: string},
                      tls: {type: object, properties: {secretName: {type: string}, ca: {type: string}, strict: {type: boolean}}},
                      vault: {type: object, properties: {path: {type: string}, role: {type: string}}},
                      affinity: %s, tolerations: {type: array, items: %s},
                      override: {type: object, properties: {service: %s, set: %s}}}}}}}}]}
                """.formatted(
                                kind.group(),
                                ofCore.apply("Affinity"),
                                ofCore.apply("Toleration"),
                                ofCore.apply("ServiceSpec"),
                                ((ObjectNode) inlined(types.get("io.k8s.api.apps.v1.StatefulSetSpec"), types))
                                        .without("required"))));
        return Exploration.of(cluster, (manager, run) -> {
                    var controller = manager.controller(Watch.of(kind))
                            .owns(ConfigMap.class)
                            .owns(Service.class)
                            .owns(StatefulSet.class)
                            .reportsReady();
                    Volumes.declare(controller);
                    controller.reconcile((app, context) -> reconcile(specOf(app, buggy), context));
                })
                .from(untyped(kind, "shop", Map.of("replicas", 1)));
    }

    private static JsonNode specOf(GenericKubernetesResource app, boolean buggy) {
        JsonNode spec = Json.treeOf(app.get("spec"));
        for (String field : buggy ? IGNORED : List.<String>of()) {
            JsonPointer at = JsonPointer.compile("/" + field.replace('.', '/'));
            if (spec.at(at.head()) instanceof ObjectNode parent) {
                parent.remove(at.last().getMatchingProperty());
            }
        }
        return spec;
    }

    private static Result reconcile(JsonNode spec, Context<GenericKubernetesResource> context) {
        String settings = Stream.of(
                        "delaySeconds",
                        "encrypted",
                        "verbose",
                        "logLevel",
                        "plugins",
                        "config",
                        "vault/path",
                        "vault/role",
                        "tls/secretName",
                        "tls/ca",
                        "tls/strict")
                .filter(name -> !spec.at("/" + name).isMissingNode()
                        && (!name.startsWith("tls") || spec.path("tls").has("secretName")))
                .map(name -> name + " = " + spec.at("/" + name))
                .collect(Collectors.joining("\n"));
        context.apply(map("settings", settings));
        context.apply(Overrides.merge(
                Specimen.parse(Service.class, "shop", "spec: {selector: {app: shop}, ports: [{name: web, port: 80}]}"),
                override(spec, "service")));
        StatefulSet set = Specimen.parse(StatefulSet.class, "shop", """
                spec: {replicas: %s, serviceName: shop, selector: {matchLabels: {app: shop}},
                  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}],
                  template: {metadata: {labels: {app: shop}}, spec: {affinity: %s, tolerations: %s, containers: [{name: app, image: %s}]}}}
                """.formatted(
                        spec.get("replicas"),
                        spec.get("storage"),
                        spec.get("affinity"),
                        spec.has("tolerations") ? spec.get("tolerations") : "[]",
                        spec.get("image")));
        Volumes volumes = Volumes.apply(context, Overrides.merge(set, override(spec, "set")));
        Rollout rollout = Rollout.of(volumes.statefulSet());
        return volumes.result().isWaiting() || rollout.isDone()
                ? volumes.result()
                : Result.waiting("Rolling", rollout.why());
    }

    private static Object override(JsonNode spec, String name) {
        return spec.path("override").has(name)
                ? JSON.unmarshal("{\"spec\": " + spec.at("/override/" + name) + "}", Map.class)
                : null;
    }

    /** As controller-gen writes a type into a CRD. */
    private static JsonNode inlined(JsonNode schema, JsonNode types) {
        String reference =
                schema.path("$ref").asString(schema.at("/allOf/0/$ref").asString(""));
        if (reference.matches(".*(Quantity|IntOrString)")) {
            return Json.object().put("x-kubernetes-int-or-string", true);
        }
        if (!reference.isEmpty()) {
            var type = (ObjectNode) inlined(types.get(reference.replaceFirst(".*/", "")), types);
            if (reference.endsWith("ObjectMeta")) {
                type.withObject("/properties").retain("name", "labels", "annotations");
            }
            return type;
        }
        ObjectNode copy = ((ObjectNode) schema).deepCopy().retain("type", "required");
        schema.path("properties")
                .forEachEntry((name, inner) -> copy.withObject("/properties").set(name, inlined(inner, types)));
        Stream.of("items", "additionalProperties")
                .filter(schema::has)
                .forEach(name -> copy.set(name, inlined(schema.get(name), types)));
        return copy;
    }
}
