package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Filters;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVarBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ProbeBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.StatusCause;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.batch.v1.JobBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What an apply stores, and when it is not sent at all. */
class ApplyTest extends ClusterTest {
    private final AtomicInteger runs = new AtomicInteger();

    private static String text(int from, int to) {
        var text = new StringBuilder();
        IntStream.range(from, to)
                .forEach(point -> text.appendCodePoint(point)
                        .append(point % 7 == 0 || Character.getType(point) == Character.SURROGATE ? " " : ""));
        return text.toString();
    }

    private void assertStoredAsByCreate(String name, Map<String, ?> content) {
        Kind<?> kind = Kind.of(Widget.class);
        Object expected =
                admin.create(untyped(kind, name + "-created", content)).get("spec");
        GenericKubernetesResource applied = admin.apply(untyped(kind, name, content));
        assertThat(applied.<Object>get("spec").equals(expected))
                .as("the spec of " + name)
                .isTrue();
        assertThat(admin.applyStatus(admin.create(untyped(kind, name + "-status", Map.of())), content)
                        .<Object>get("status")
                        .equals(expected))
                .as("the status of " + name)
                .isTrue();
    }

    @Test
    void everyCharacterOfUnicodeIsStoredAsByCreateInValuesAndKeys() {
        for (int from = 0; from <= Character.MAX_CODE_POINT; from += 0x10000) {
            String text = text(from, from + 0x10000);
            // Keys may be 50,000 bytes long.
            Map<String, String> content = new HashMap<>(Map.of("all", text));
            for (int part = from; part < from + 0x10000; part += 0x2000) {
                content.put(text(part, part + 0x2000), "");
            }
            assertStoredAsByCreate("plane" + from, content);
        }
    }

    @Test
    void textThatYamlWouldTakeForSomethingElseStaysText() {
        List<String> parts = List.of(
                "\u0085",
                "\u2028",
                "\u007f",
                "\ufeff",
                " ",
                "\t",
                "\n",
                "\r\n",
                "null",
                "~",
                "<<",
                "yes",
                "1e3",
                "0x1",
                "#",
                ": ",
                "? ",
                "---",
                "\"",
                "\\",
                "'",
                "{",
                "&a",
                "*a",
                "!!str",
                "\ud83d\ude00",
                "x".repeat(499));
        var random = new Random(15);
        Supplier<String> any = () -> random.ints(1 + random.nextInt(4), 0, parts.size())
                .mapToObj(parts::get)
                .collect(Collectors.joining());
        Map<String, Object> content = new HashMap<>(Map.of("numbers", List.of(0, -1, 1.5, 1e21, 1e-7, Long.MAX_VALUE)));
        parts.forEach(part -> content.put(part, part));
        IntStream.range(0, 1000).forEach(i -> content.put(any.get(), List.of(any.get())));
        assertStoredAsByCreate("w", content);
    }

    private Manager operate(UnaryOperator<ControllerBuilder<Widget>> options, Action<Context<Widget>> writes) {
        int before = runs.get();
        Manager manager = manager();
        options.apply(manager.controller(Widget.class)).reconcile((widget, context) -> {
            writes.run(context);
            runs.incrementAndGet();
            return Result.done();
        });
        manager.start();
        await().until(() -> runs.get() > before);
        cluster.awaitQuiescence(manager);
        return manager;
    }

    private void touch(Widget widget) {
        int before = runs.get();
        label(widget, "touched", "t" + before);
        await().until(() -> runs.get() > before);
    }

    private static Secret secret(String... keys) {
        return OwnershipTest.secret("s")
                .edit()
                .withStringData(Arrays.stream(keys).collect(Collectors.toMap(key -> key, key -> "é")))
                .build();
    }

    @Test
    void aKeyLeftOutOfStringDataGoesEvenIfAnEarlierReleaseAppliedIt() {
        admin.apply(secret("old"));
        assertThat(admin.apply(secret("new")).getData()).isEqualTo(Map.of("new", "w6k="));
        admin.delete(admin.fetch(Secret.class, key("s")).orElseThrow());

        Secret child = secret("revoked", "kept");
        child.getMetadata().setNamespace(cluster.namespace());
        child.addOwnerReference(admin.create(Widget.of("w", 1))).setController(true);
        cluster.client().resource(child).fieldManager("widget").serverSideApply();
        operate(builder -> builder.owns(Secret.class), context -> context.apply(secret("kept")));
        assertThat(admin.fetch(Secret.class, key("s")).orElseThrow().getData()).containsOnlyKeys("kept");
    }

    private static Deployment deployment(Consumer<Container> edit) {
        Deployment deployment = new DeploymentBuilder()
                .withNewMetadata()
                .withName("d")
                .addToLabels("side", "in")
                .endMetadata()
                .withNewSpec()
                .withNewSelector()
                .addToMatchLabels("a", "b")
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .addToLabels("a", "b")
                .endMetadata()
                .withNewSpec()
                .withHostNetwork(false)
                .addNewContainer()
                .withName("app")
                .withImage("app:1")
                .withArgs("one", "two")
                .addNewEnv()
                .withName("A")
                .withValue("1")
                .endEnv()
                .addNewEnv()
                .withName("B")
                .withValue("2")
                .endEnv()
                .addNewPort()
                .withContainerPort(80)
                .endPort()
                .withNewReadinessProbe()
                .withNewTcpSocket()
                .withNewPort(80)
                .endTcpSocket()
                .endReadinessProbe()
                .endContainer()
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
        edit.accept(container(deployment));
        return deployment;
    }

    private static Container container(Deployment deployment) {
        return deployment.getSpec().getTemplate().getSpec().getContainers().get(0);
    }

    private Deployment live() {
        return admin.fetch(Deployment.class, key("d")).orElseThrow();
    }

    @ParameterizedTest
    @ValueSource(strings = {"owned", "twice", "metadata", "transformed", "read", "unwatched", "elsewhere"})
    void aConvergedOperatorWritesNothingWithAnyWatchesNorAfterARestart(String watches) {
        Widget widget = admin.create(Widget.of("w", 1));
        Watch<Deployment> all = Watch.of(Deployment.class);
        UnaryOperator<ControllerBuilder<Widget>> options = builder -> switch (watches) {
            case "owned" -> builder.owns(all);
            case "twice" ->
                builder.owns(all.metadataOnly()).owns(all.withLabels("side=in").withManagedFields());
            case "metadata" -> builder.owns(all.metadataOnly());
            case "transformed" -> builder.owns(all.transformed(each -> each));
            case "read" -> builder.reads(all);
            case "elsewhere" -> builder.owns(all.withLabels("side=out"));
            default -> builder;
        };
        Action<Context<Widget>> writes = context -> {
            context.apply(deployment(container -> {}));
            context.applyStatus(Map.of(
                    "conditions",
                    Conditions.set(widget, context.snapshot().decode().conditions(), "Ready", true, "Fine", ""),
                    "none",
                    List.of()));
        };
        Manager first = operate(options, writes);
        touch(widget);
        assertThat(proxy.count(WRITE)).isEqualTo(2);
        first.close();
        int before = proxy.count(
                request -> request.path().endsWith("/d") || request.path().endsWith("/w"));
        operate(options, writes);
        assertThat(proxy.count(WRITE)).isEqualTo(2);
        if (watches.equals("owned")) {
            assertThat(proxy.count(request ->
                            request.path().endsWith("/d") || request.path().endsWith("/w")))
                    .as("nor does it read")
                    .isEqualTo(before);
        }
    }

    static Stream<Consumer<Container>> edits() {
        return Stream.of(
                container -> container.getEnv().remove(1),
                container -> Collections.reverse(container.getEnv()),
                container -> container.getEnv().get(0).setValue(""),
                container -> container.setArgs(List.of("one")),
                container -> container.getPorts().get(0).setProtocol("UDP"),
                container -> container.setName("renamed"),
                container -> container
                        .getEnv()
                        .set(
                                0,
                                new EnvVarBuilder()
                                        .withName("A")
                                        .withNewValueFrom()
                                        .withNewSecretKeyRef("k", "s", false)
                                        .endValueFrom()
                                        .build()),
                container -> container.setReadinessProbe(new ProbeBuilder()
                        .withNewExec()
                        .withCommand("ok")
                        .endExec()
                        .build()));
    }

    private void assertAsIfMadeAfresh(Consumer<Container> edit) {
        Deployment fresh = deployment(edit);
        fresh.getMetadata().setName("fresh");
        assertThat(live().getSpec()).isEqualTo(admin.create(fresh).getSpec());
    }

    @ParameterizedTest
    @MethodSource("edits")
    void aChangeThatComesWithARestartIsNeverSkipped(Consumer<Container> edit) {
        admin.create(Widget.of("w", 1));
        operate(builder -> builder.owns(Deployment.class), context -> context.apply(deployment(container -> {})))
                .close();
        operate(builder -> builder.owns(Deployment.class), context -> context.apply(deployment(edit)));
        assertAsIfMadeAfresh(edit);
    }

    @ParameterizedTest
    @MethodSource("edits")
    void aTakeOverRollsNothingSparesOthersAndMakesLaterChangesWork(Consumer<Container> edit) {
        Widget widget = admin.create(Widget.of("w", 1));
        cluster.client()
                .resource(deployment(container -> container.setImage("app:0")))
                .create();
        cluster.client()
                .resource(deployment(container -> {}))
                .fieldManager("applier")
                .forceConflicts()
                .serverSideApply();
        long generation = label(live(), "third", "party").getMetadata().getGeneration();
        widget.setStatus(Map.of("legacy", true));
        cluster.client().resource(widget).updateStatus();
        admin.applyStatus(widget, Map.of("theirs", true));

        var current = new AtomicReference<Consumer<Container>>(container -> {});
        operate(
                builder -> builder.owns(Deployment.class).formerManagers("fabric8-kubernetes-client", "applier"),
                context -> {
                    context.apply(deployment(current.get()));
                    context.applyStatus(Map.of("ours", true));
                });
        assertThat(live().getMetadata().getGeneration()).isEqualTo(generation);
        assertThat(admin.fetch(Widget.class, key("w")).orElseThrow().getStatus())
                .containsOnlyKeys("ours", "theirs");

        current.set(edit);
        touch(widget);
        assertAsIfMadeAfresh(edit);
        assertThat(live().getMetadata().getLabels()).containsKey("third");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whatWeCreatedStaysThroughAnApplyUnlessWeAreOurOwnFormerManager(boolean takeOver) {
        admin.create(Widget.of("w", 1));
        operate(
                builder -> takeOver
                        ? builder.owns(ConfigMap.class).formerManagers("widget")
                        : builder.owns(ConfigMap.class),
                context -> {
                    if (context.get(ConfigMap.class, "m").isEmpty()) {
                        context.create(
                                map("m", "").edit().addToData("created", "").build());
                    }
                    context.apply(map("m", ""));
                });
        assertThat(admin.fetch(ConfigMap.class, key("m"))
                        .orElseThrow()
                        .getData()
                        .containsKey("created"))
                .isEqualTo(!takeOver);
    }

    @Test
    void aStaleWatchThatWouldNotTriggerUsIsNoReasonToSkip() {
        admin.create(Widget.of("w", 1));
        Manager manager = operate(
                builder -> builder.reads(maps().withLabels("side=in")).owns(ConfigMap.class),
                context -> context.apply(map("m", "")));
        proxy.inject(WATCH.and(request -> request.uri().contains("labelSelector")), Fault.holdBody());
        admin.delete(admin.fetch(ConfigMap.class, key("m")).orElseThrow());
        cluster.await(ConfigMap.class, "m", found -> true);
        assertThat(manager.problems()).isEmpty();
    }

    /** A kind whose status has a schema, with conditions that are merged by type or not. */
    private Kind<GenericKubernetesResource> strictKind(boolean merged) {
        CustomResourceDefinition crd = Widget.crd(newGroup(), "Gadget");
        crd.getSpec()
                .getVersions()
                .get(0)
                .getSchema()
                .setOpenAPIV3Schema(new KubernetesSerialization()
                        .unmarshal(
                                """
                type: object
                properties:
                  status:
                    type: object
                    properties:
                      note: {type: string}
                      nested: {type: object, properties: {members: {type: object, additionalProperties: {type: string}}}}
                      conditions:
                        {type: array, %s items: {type: object, required: [type], x-kubernetes-preserve-unknown-fields: true, properties: {type: {type: string}, message: {type: string, maxLength: 32768}}}}
                """.formatted(
                                                merged
                                                        ? "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type],"
                                                        : ""),
                                JSONSchemaProps.class));
        cluster.controlPlane().installCrd(crd);
        return Kind.of(crd.getSpec().getGroup() + "/v1", "Gadget");
    }

    private Kind<GenericKubernetesResource> kindWithDefaults() {
        CustomResourceDefinition crd = Widget.crd(newGroup(), "Gadget");
        crd.getSpec()
                .getVersions()
                .get(0)
                .getSchema()
                .setOpenAPIV3Schema(new KubernetesSerialization().unmarshal("""
                type: object
                properties:
                  spec:
                    type: object
                    properties:
                      mode: {type: string, default: safe}
                      tags: {type: object, additionalProperties: {type: string}}
                      ports:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [name]
                        items:
                          type: object
                          required: [name]
                          properties:
                            name: {type: string}
                            tls:
                              type: object
                              properties:
                                mode: {type: string, default: strict}
                                hosts: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                """, JSONSchemaProps.class));
        cluster.controlPlane().installCrd(crd);
        return Kind.of(crd.getSpec().getGroup() + "/v1", "Gadget");
    }

    @Test
    void anObjectInAListKeepsItsDefaultsWhenItsLastMemberBecomesEmpty() {
        Kind<GenericKubernetesResource> kind = kindWithDefaults();
        Map<String, ?> other = Map.of("name", "b", "tls", Map.of("mode", "lax"));
        admin.apply(untyped(
                kind, "g", Map.of("ports", List.of(Map.of("name", "a", "tls", Map.of("hosts", List.of("h"))), other))));
        var emptied = untyped(
                kind, "g", Map.of("ports", List.of(other, Map.of("name", "a", "tls", Map.of("hosts", List.of())))));

        for (var client : List.of(admin.dryRun(), admin)) {
            assertThat(client.apply(emptied).<Object>get("spec", "ports", 1, "tls"))
                    .isEqualTo(Map.of("mode", "strict", "hosts", List.of()));
        }
    }

    @Test
    void anEmptySelectorInAListWithoutKeysIsNotTakenForADroppedOne() {
        List<?> peers = List.of(
                Map.of("ipBlock", Map.of("cidr", "10.0.0.0/8")),
                Map.of("podSelector", Map.of("matchLabels", Map.of())));
        var policy = untyped(
                Kind.of("networking.k8s.io/v1", "NetworkPolicy"),
                "p",
                Map.of("podSelector", Map.of(), "ingress", List.of(Map.of("from", peers))));
        Object stored = admin.apply(policy).get("spec");

        assertThat(admin.dryRun().apply(policy).<Object>get("spec")).isEqualTo(stored);
    }

    @Test
    void aPlanShowsThatASpecKeepsItsDefaults() {
        Kind<GenericKubernetesResource> kind = kindWithDefaults();
        Function<List<?>, Manager> applying = ports -> {
            Manager manager = manager();
            manager.controller(Widget.class).plannable().owns(Watch.of(kind)).reconcile((widget, context) -> {
                context.apply(untyped(kind, "child", Map.of("ports", ports)));
                return Result.done();
            });
            return manager;
        };
        admin.apply(Widget.of("w", 1));
        try (Manager earlier = applying.apply(List.of(Map.of("name", "a")))) {
            cluster.awaitQuiescence(earlier.start());
        }

        assertThat(applying.apply(List.of()).plan().toString())
                .contains("1 to change", "spec.ports")
                .doesNotContain("spec.mode");
    }

    @Test
    void aSpecWhoseLastMemberBecomesEmptyKeepsItsDefaults() {
        Kind<GenericKubernetesResource> kind = kindWithDefaults();
        admin.apply(untyped(kind, "list", Map.of("ports", List.of(Map.of("name", "a")))));
        assertThat(admin.apply(untyped(kind, "list", Map.of("ports", List.of())))
                        .<Object>get("spec"))
                .isEqualTo(Map.of("mode", "safe", "ports", List.of()));
        admin.apply(untyped(kind, "map", Map.of("tags", Map.of("a", "b"))));
        assertThat(admin.apply(untyped(kind, "map", Map.of("tags", Map.of()))).<Object>get("spec"))
                .isEqualTo(Map.of("mode", "safe", "tags", Map.of()));

        Manager manager = manager();
        manager.controller(Widget.class).owns(Watch.of(kind)).reconcile((widget, context) -> {
            List<?> ports = widget.getSpec().size() == 1 ? List.of(Map.of("name", "a")) : List.of();
            context.apply(untyped(kind, "child", Map.of("ports", ports)));
            return Result.done();
        });
        manager.start();
        admin.apply(Widget.of("w", 1));
        await().until(() -> admin.fetch(kind, key("child")).isPresent());
        admin.apply(Widget.of("w", 0));
        await().untilAsserted(() -> assertThat(
                        admin.fetch(kind, key("child")).orElseThrow().<Object>get("spec"))
                .isEqualTo(Map.of("mode", "safe", "ports", List.of())));
    }

    @Test
    void aStatusCanBecomeEmptyAtAnyDepth() {
        GenericKubernetesResource gadget = admin.create(untyped(strictKind(true), "g", Map.of()));
        for (Map<String, ?> next : List.<Map<String, ?>>of(
                Map.of(),
                Map.of("nested", Map.of()),
                Map.of("nested", Map.of("members", Map.of())),
                Collections.singletonMap("note", null))) {
            admin.applyStatus(gadget, Map.of("note", "failed", "nested", Map.of("members", Map.of("a.b", "up"))));
            assertThat(String.valueOf(admin.applyStatus(gadget, next).<Object>get("status")))
                    .doesNotContain("failed", "up");
        }
        admin.applyStatus(
                gadget,
                Map.of(
                        "conditions",
                        Conditions.set(gadget, null, "Ready", false, "Failed", "\ud83d\ude00".repeat(40_000))));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void twoControllersKeepEachOthersConditionsAndEachCanRemoveItsOwn(boolean merged) {
        Kind<GenericKubernetesResource> kind = strictKind(merged);
        GenericKubernetesResource gadget = admin.create(untyped(kind, "g", Map.of()));
        Supplier<String> conditions = () ->
                Widget.conditionsOf(admin.fetch(kind, key("g")).orElseThrow().get("status")).stream()
                        .map(condition -> condition.getType() + condition.getMessage())
                        .sorted()
                        .collect(Collectors.joining(" "));
        var bothHaveRead = new CyclicBarrier(2);
        Manager manager = manager();
        for (String type : List.of("Dns", "Cert")) {
            manager.controller(Watch.of(kind))
                    .named(type)
                    .filter(Filters.labelsChanged())
                    .reconcile((each, context) -> {
                        String round = each.getMetadata().getLabels().getOrDefault("round", "0");
                        List<Condition> list = Conditions.set(
                                each, Widget.conditionsOf(each.get("status")), type, true, "Done", round);
                        list.removeIf(condition -> round.equals("2")
                                && type.equals("Cert")
                                && condition.getType().equals("Cert"));
                        bothHaveRead.await();
                        context.applyStatus(Map.of("conditions", list));
                        return Result.done();
                    });
        }
        manager.start();
        await().until(conditions::get, "Cert0 Dns0"::equals);
        label(gadget, "round", "1");
        await().until(conditions::get, "Cert1 Dns1"::equals);
        label(gadget, "round", "2");
        await().until(conditions::get, "Dns2"::equals);
    }

    @Test
    void aRefusalKeepsItsCausesAndTheirPoints() {
        Function<String, Job> job = image -> new JobBuilder()
                .withNewMetadata()
                .withName("j")
                .endMetadata()
                .withNewSpec()
                .withNewTemplate()
                .withNewSpec()
                .withRestartPolicy("Never")
                .addNewContainer()
                .withName("c")
                .withImage(image)
                .withArgs("x".repeat(100_000))
                .endContainer()
                .endSpec()
                .endTemplate()
                .endSpec()
                .build();
        admin.apply(job.apply("one"));
        assertThatThrownBy(() -> admin.apply(job.apply("two")))
                .hasMessageEndingWith("field is immutable")
                .isInstanceOfSatisfying(
                        ApiException.class,
                        e -> assertThat(e.causes())
                                .extracting(StatusCause::getField)
                                .contains("spec.template"));
    }

    @Test
    void theServersWarningsAreInTheReconcilesRecordAndAReviewIsAnswered() {
        create("a");
        Manager manager = manager(options -> options.listen("127.0.0.1", 0));
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            context.patch(map, Map.of("dtaa", Map.of()));
            var review = new io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReviewBuilder()
                    .withNewSpec()
                    .withUser("jane")
                    .withNewResourceAttributes()
                    .withVerb("get")
                    .withResource("pods")
                    .endResourceAttributes()
                    .endSpec()
                    .build();
            assertThat(context.create(review).getStatus().getAllowed()).isFalse();
            return Result.done();
        });
        manager.start();
        await().untilAsserted(() -> assertThat(get(manager, "/status.json"))
                .contains("\"warnings\":[\"unknown field \\\"dtaa\\\"\"]", "SUCCESS"));
    }

    @Test
    void discoveryIsAskedAgainBeforeAWriteIsRefused() {
        CustomResourceDefinition crd = Widget.crd(newGroup(), "Gadget");
        Kind<GenericKubernetesResource> kind = Kind.of(crd.getSpec().getGroup() + "/v1", "Gadget");
        assertThatThrownBy(() -> admin.create(untyped(kind, "g", Map.of()))).isInstanceOf(KindNotServedException.class);
        cluster.controlPlane()
                .installCrd(crd.edit()
                        .editSpec()
                        .editFirstVersion()
                        .withSubresources(null)
                        .endVersion()
                        .endSpec()
                        .build());
        GenericKubernetesResource gadget = admin.create(untyped(kind, "g", Map.of()));
        assertThatThrownBy(() -> admin.applyStatus(gadget, Map.of("a", 1)))
                .hasMessageContaining("no status subresource");
        cluster.controlPlane().installCrd(crd);
        await().ignoreExceptions()
                .until(() -> admin.applyStatus(gadget, Map.of("a", 1)).get("status") != null);
    }

    @Test
    void aChildsNameThatCannotBeSentDoesNotWedgeItsOwner() {
        Manager manager = manager();
        manager.controller(Widget.class).owns(ConfigMap.class).reportsReady().reconcile((widget, context) -> {
            context.apply(map(widget.getSpec().size() == 1 ? "50%" : "half", ""));
            return Result.done();
        });
        manager.start();
        admin.apply(Widget.of("w", 1));
        cluster.await(
                Widget.class, "w", widget -> widget.conditions().toString().contains("50%"));
        admin.apply(Widget.of("w", 2));
        cluster.await(ConfigMap.class, "half", any -> true);
    }

    @Test
    void aStatusPatchSparesASuccessor() {
        Widget first = admin.create(Widget.of("w", 1));
        label(first, "changed", "meanwhile");
        Map<String, ?> patch = Map.of("status", Map.of("seen", true));
        assertThat(admin.patchSubresource(first, "status", patch, Widget.class).getStatus())
                .containsEntry("seen", true);
        admin.delete(first);
        Widget successor = admin.create(Widget.of("w", 2));
        assertThatThrownBy(() -> admin.patchSubresource(first, "status", patch, Widget.class))
                .hasMessageContaining("replaced");
        assertThat(admin.fetch(Widget.class, key("w"))).contains(successor);
    }

    @Test
    void thePlainClientRevokesAKeyThatWasAppliedAsStringData() {
        Secret both = OwnershipTest.secret("s")
                .edit()
                .addToStringData("kept", "1")
                .addToStringData("revoked", "2")
                .build();
        cluster.client().resource(both).fieldManager("watchkeeper").serverSideApply();
        assertThat(admin.apply(both.edit().removeFromStringData("revoked").build())
                        .getData())
                .containsOnlyKeys("kept");
    }

    @Test
    void aReferenceThatDoesNotControlTakesNoSiblingsChild() {
        Manager manager = manager();
        manager.controller(Widget.class).owns(ConfigMap.class).reportsReady().reconcile((widget, context) -> {
            ConfigMap shared = map("shared", "");
            if (widget.getSpec().size() == 2) {
                shared.getMetadata().setNamespace(cluster.namespace());
                shared.addOwnerReference(widget);
            }
            context.apply(shared);
            return Result.done();
        });
        manager.start();
        admin.create(Widget.of("a", 1));
        ConfigMap child = cluster.await(ConfigMap.class, "shared", any -> true);
        admin.create(Widget.of("b", 2));
        cluster.await(
                Widget.class, "b", widget -> widget.conditions().toString().contains("controlled by Widget a"));
        assertThat(admin.fetch(ConfigMap.class, key("shared"))).contains(child);
    }
}
