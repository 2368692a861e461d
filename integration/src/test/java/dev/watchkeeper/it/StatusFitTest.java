package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

/** Ready and conditions on CRDs that others have written. */
class StatusFitTest extends ClusterTest {
    private static final String TEXT = "{type: string}";
    private static final String PLAIN = "type: %1$s, status: %1$s, reason: %1$s, message: %1$s".formatted(TEXT);

    private final String group = newGroup();
    private final Kind<GenericKubernetesResource> kind = Kind.of(group + "/v1", "Broker");

    private static String conditions(String members, String more) {
        return "conditions: {type: array, items: {type: object, properties: {%s}%s}}".formatted(members, more);
    }

    private void install(String statusFields) {
        CustomResourceDefinition crd = Widget.crd(group, "Broker");
        crd.getSpec()
                .getVersions()
                .get(0)
                .getSchema()
                .setOpenAPIV3Schema(new KubernetesSerialization()
                        .unmarshal(
                                "type: object\nproperties: {spec: {type: object, properties: {size: {type: integer}}}"
                                        + (statusFields == null
                                                ? ""
                                                : ", status: {type: object, properties: {address: {type: string}, "
                                                        + statusFields + "}}")
                                        + "}",
                                JSONSchemaProps.class));
        cluster.controlPlane().installCrd(crd);
    }

    private Manager operator(Object status) {
        Manager manager = manager();
        manager.controller(Watch.of(kind)).reportsReady().plannable().reconcile((broker, context) -> {
            context.setStatus(status);
            context.setCondition("Joined", true, "AllNodes", "x".repeat(100));
            return Result.done();
        });
        return manager;
    }

    private JsonNode status() {
        return Json.treeOf(admin.fetch(kind, key("a")).orElseThrow()).path("status");
    }

    private int statusWrites() {
        return proxy.count(request -> request.isWrite() && request.path().endsWith("/status"));
    }

    static Stream<Arguments> schemas() {
        return Stream.of(
                Arguments.of("observedGeneration: {type: string}", List.of()),
                Arguments.of("conditions: {type: array, items: " + TEXT + "}", List.of()),
                Arguments.of(
                        conditions(PLAIN, "")
                                .replace(
                                        "items:",
                                        "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], items:")
                                .replace("type: object", "type: object, required: [type]"),
                        List.of("Joined", "Ready")),
                Arguments.of(
                        conditions(
                                "type: {type: string, enum: [Joined]}, status: " + TEXT
                                        + ", message: {type: string, maxLength: 20}",
                                ""),
                        List.of("Joined")),
                Arguments.of(
                        conditions(
                                "type: %1$s, status: %1$s, lastUpdateTime: %1$s, reason: {type: string, enum: [Reconciled]}"
                                        .formatted(TEXT),
                                ", required: [lastUpdateTime]"),
                        List.of("Joined", "Ready")));
    }

    @ParameterizedTest
    @MethodSource("schemas")
    void whatTheSchemaHoldsIsWrittenAndThenNothingMore(String fields, List<String> types) {
        install(fields);
        admin.apply(untyped(kind, "a", Map.of("size", 1)));
        Manager manager = operator(Map.of("address", "broker:5672")).start();

        await().until(() -> status().has("address"));
        cluster.awaitQuiescence(manager);
        assertThat(status().path("conditions").findValuesAsString("type")).containsExactlyInAnyOrderElementsOf(types);
        assertThat(manager.findings()).isEmpty();

        int before = statusWrites();
        admin.apply(untyped(kind, "a", Map.of("size", 2)));
        cluster.awaitQuiescence(manager);
        assertThat(statusWrites()).as("the status is as it should be").isEqualTo(before);
        assertThat(operator(Map.of("address", "broker:5672")).plan().toString())
                .doesNotContain("Incomplete", "conditions[");
    }

    @Test
    void aTransitionTimeUnderAnotherNameIsKept() {
        install(conditions(PLAIN + ", lastUpdateTime: " + TEXT, ", required: [lastUpdateTime]"));
        GenericKubernetesResource broker = admin.apply(untyped(kind, "a", Map.of("size", 1)));
        String then = "2020-01-01T00:00:00Z";
        broker.setAdditionalProperty(
                "status",
                Map.of("conditions", List.of(Map.of("type", "Joined", "status", "True", "lastUpdateTime", then))));
        admin.updateStatus(broker);
        operator(Map.of("address", "broker:5672")).start();

        await().until(() -> status().has("address"));
        assertThat(status().at("/conditions/0/reason").asString()).isEqualTo("AllNodes");
        assertThat(status().at("/conditions/0/lastUpdateTime").asString()).isEqualTo(then);
    }

    @Test
    void aCrdThatGainsAFieldGetsIt() {
        install(conditions(PLAIN, ""));
        admin.apply(untyped(kind, "a", Map.of("size", 1)));
        operator(Map.of()).start();
        await().until(() -> status().has("conditions"));

        inAGap(() -> install("observedGeneration: {type: integer}, " + conditions(PLAIN, "")));
        var size = new AtomicInteger(1);
        await().pollInterval(Duration.ofMillis(300)).until(() -> {
            admin.apply(untyped(kind, "a", Map.of("size", size.incrementAndGet())));
            return status().has("observedGeneration");
        });
    }

    @Test
    void aFieldOfTheUsersOwnThatTheSchemaLacksStillFails() {
        install(conditions(PLAIN, ""));
        admin.apply(untyped(kind, "a", Map.of("size", 1)));
        operator(Map.of("adress", "typo")).start();

        await().untilAsserted(() -> assertThat(status().path("conditions").findValuesAsString("message"))
                .anyMatch(message -> message.contains("adress")));
    }

    @Test
    void aMapNamedConditionsStaysAMap() {
        install("conditions: {type: object, additionalProperties: " + TEXT + "}");
        admin.apply(untyped(kind, "a", Map.of("size", 1)));
        operator(Map.of("conditions", Map.of("disk", "full"))).start();

        await().until(() -> status().at("/conditions/disk").asString("").equals("full"));
    }

    @Test
    void aCrdWithoutAStatusFailsNoReconcile() {
        install(null);
        admin.apply(untyped(kind, "a", Map.of("size", 1)));
        Manager manager = operator(Map.of()).start();

        await().until(() -> statusWrites() > 0);
        cluster.awaitQuiescence(manager);
        assertThat(manager.metrics()
                        .get("controller.runtime.reconcile.errors")
                        .counter()
                        .count())
                .isZero();
    }
}
