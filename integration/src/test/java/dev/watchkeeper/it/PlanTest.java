package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.Plan;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.client.internal.state.FieldChange;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class PlanTest extends ClusterTest {
    private final AtomicInteger sideEffects = new AtomicInteger();

    /** Release 2 changes, replaces and drops children of release 1, and rolls a Deployment. */
    private Manager operator(int release) {
        Manager manager = manager(builder -> builder.leaderElection("planned"));
        manager.controller(Widget.class)
                .plannable()
                .reportsReady()
                .owns(Secret.class)
                .owns(ConfigMap.class)
                .owns(Deployment.class)
                .finalizer("example.com/planned", (widget, context) -> sideEffects.incrementAndGet())
                .reconcile((widget, context) -> {
                    String name = widget.getMetadata().getName();
                    Secret secret = context.apply(OwnershipTest.secret(name)
                            .edit()
                            .addToStringData("password", "plum-" + release)
                            .build());
                    context.apply(
                            map(name + "-frozen", "v" + release)
                                    .edit()
                                    .withImmutable(true)
                                    .build(),
                            Apply.replacing(Propagation.BACKGROUND));
                    context.apply(map(name + "-" + release, "x"));
                    context.apply(deployment(name), Apply.rollingWith(secret));
                    context.prune(ConfigMap.class);
                    context.setStatus(Map.of(
                            "cached",
                                    context.get(ConfigMap.class, name + "-" + release)
                                            .isPresent(),
                            "fetched",
                                    context.fetch(ConfigMap.class, key(name + "-" + release))
                                            .isPresent(),
                            "listed",
                                    context
                                            .fetchAll(ConfigMap.class, cluster.namespace(), Selector.everything())
                                            .stream()
                                            .anyMatch(map ->
                                                    map.getMetadata().getName().equals(name + "-" + release))));
                    context.event("Seen", "again");
                    return Result.done();
                });
        manager.controller(ServiceAccount.class).reconcile((account, context) -> Result.done());
        return manager;
    }

    private static Deployment deployment(String name) {
        return new KubernetesSerialization()
                .unmarshal(
                        "metadata: {name: " + name
                                + "}\nspec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}",
                        Deployment.class);
    }

    private Map<String, JsonNode> objects() {
        return Stream.of(Widget.class, Secret.class, ConfigMap.class, Deployment.class, Lease.class, Event.class)
                .flatMap(type -> admin.fetchAll(type, cluster.namespace(), Selector.everything()).stream())
                .collect(Collectors.toMap(object -> object.getKind() + " " + Key.of(object), Json::treeOf));
    }

    /** Each change as its action, its object, and for a change in place the paths that differ. */
    private static List<String> changes(Plan plan) {
        return Json.tree(plan.toJson().getBytes(UTF_8))
                .get("changes")
                .valueStream()
                .map(change -> change.get("action").asString() + " "
                        + change.get("object").asString()
                        + (change.get("action").asString().equals("change")
                                ? new TreeSet<>(change.get("fields").findValuesAsString("path"))
                                : ""))
                .toList();
    }

    private static List<String> changes(Map<String, JsonNode> before, Map<String, JsonNode> after) {
        return Stream.concat(before.keySet().stream(), after.keySet().stream())
                .distinct()
                .filter(name -> !name.matches("(Lease|Event) .*"))
                .flatMap(name -> {
                    if (!before.containsKey(name) || !after.containsKey(name)) {
                        return Stream.of((before.containsKey(name) ? "delete " : "create ") + name);
                    }
                    var paths = new TreeSet<>(FieldChange.between(before.get(name), after.get(name), 100).stream()
                            .map(FieldChange::path)
                            .toList());
                    return paths.contains("metadata.uid")
                            ? Stream.of("replace " + name)
                            : paths.isEmpty() ? Stream.empty() : Stream.of("change " + name + paths);
                })
                .toList();
    }

    @Test
    void aPlanChangesNothingAndEqualsWhatARunThenWrites() {
        admin.create(Widget.of("a", 1));
        admin.create(Widget.of("b", 1));
        for (int release = 1; release <= 2; release++) {
            try (Manager manager = operator(release)) {
                Map<String, JsonNode> before = objects();
                Plan plan = manager.plan();
                assertThat(objects()).isEqualTo(before);
                assertThat(plan.toString() + plan.toJson())
                        .doesNotContain("plum", "cGx1", "Failed", "\"cached\":false")
                        .contains("Not planned: serviceaccount");
                assertThat(plan.toString().contains("Deployment " + key("a") + ", which rolls its Pods"))
                        .as("%s", plan)
                        .isEqualTo(release == 2);

                manager.start();
                await().untilAsserted(() -> assertThat(changes(plan))
                        .as("%s", plan)
                        .containsExactlyInAnyOrderElementsOf(changes(before, objects())));
                cluster.awaitQuiescence(manager);
                assertThat(manager.plan().toString())
                        .endsWith(
                                "0 to create, 0 to change, 0 to replace, 0 to delete. Incomplete: 0 failed, 1 not planned.");
            }
        }
    }

    @Test
    void aPlanRunsNoCleanupAndNoLongWorkAndSaysWhatFailed() {
        Widget doomed = Widget.of("doomed", 1);
        doomed.getMetadata().setFinalizers(List.of("example.com/planned"));
        admin.delete(admin.create(doomed));
        admin.create(Widget.of("slow", 1));
        admin.create(Widget.of("broken", 0));
        Manager manager = manager();
        manager.controller(Widget.class)
                .plannable()
                .finalizer("example.com/planned", (widget, context) -> sideEffects.incrementAndGet())
                .reconcile((widget, context) -> {
                    assertThat(context.isDryRun()).isTrue();
                    manager.client().apply(map("by-" + 1 / widget.getSpec().size(), ""));
                    return context.inBackground("backup", sideEffects::incrementAndGet)
                                    .isPresent()
                            ? Result.done()
                            : Result.waiting("Backup", "it runs");
                });

        assertThat(manager.plan().toString())
                .contains(
                        "doomed: it is being deleted",
                        "slow: the reconciler waits, so its later steps are not shown",
                        "Failed: widget " + key("broken") + ": / by zero",
                        "create ConfigMap " + key("by-1"));
        assertThat(sideEffects).hasValue(0);
        assertThat(admin.fetch(ConfigMap.class, key("by-1"))).isEmpty();
    }

    private Manager broker(String policy, String disk, Propagation propagation) {
        Manager manager = manager();
        manager.controller(Widget.class).owns(StatefulSet.class).plannable().reconcile((widget, context) -> {
            context.apply(
                    new KubernetesSerialization().unmarshal("""
                    metadata: {name: broker}
                    spec:
                      podManagementPolicy: %s
                      serviceName: broker
                      selector: {matchLabels: {app: broker}}
                      template:
                        metadata: {labels: {app: broker}}
                        spec:
                          nodeSelector: {%s}
                          containers: [{name: c, image: i, resources: {limits: {memory: 1024Mi}}}]
                    """.formatted(policy, disk), StatefulSet.class),
                    Apply.replacing(propagation));
            return Result.done();
        });
        return manager;
    }

    @Test
    void aReplacementShowsItsTrueDifference() {
        admin.create(Widget.of("a", 1));
        try (Manager first = broker("OrderedReady", "disk: fast", Propagation.ORPHAN)) {
            first.start();
            cluster.await(StatefulSet.class, "broker", set -> true);
        }
        String replace = "  replace StatefulSet " + key("broker");
        String policy = "    spec.podManagementPolicy: \"OrderedReady\" -> \"Parallel\"";

        assertThat(indented(broker("Parallel", "disk: fast", Propagation.ORPHAN)))
                .containsExactly(replace, policy);
        assertThat(indented(broker("Parallel", "disk: fast", Propagation.BACKGROUND)))
                .containsExactly(replace + ", which rolls its Pods", policy);
        assertThat(indented(broker("Parallel", "", Propagation.ORPHAN)))
                .containsExactlyInAnyOrder(
                        replace + ", which rolls its Pods",
                        policy,
                        "    spec.template.spec.nodeSelector.disk: \"fast\" -> (none)");
    }

    private static Stream<String> indented(Manager manager) {
        return manager.plan().toString().lines().filter(line -> line.startsWith(" ") || line.startsWith("Failed"));
    }

    @Test
    void anObjectWithAGeneratedNameIsShown() {
        admin.create(Widget.of("a", 1));
        Manager manager = manager();
        manager.controller(Widget.class).owns(ConfigMap.class).plannable().reconcile((widget, context) -> {
            context.create(map("", "")
                    .edit()
                    .withNewMetadata()
                    .withGenerateName("run-")
                    .endMetadata()
                    .build());
            return Result.done();
        });

        assertThat(indented(manager)).singleElement().asString().startsWith("  create ConfigMap " + key("run-"));
    }
}
