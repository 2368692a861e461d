package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.Manager;
import dev.watchkeeper.Plan;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plans in which one write follows another, or would trigger a reconcile. */
class PlanSequencesTest extends ClusterTest {
    private Manager manager;

    @BeforeEach
    void createOwner() {
        admin.create(Widget.of("a", 1));
        manager = manager(builder -> builder.cluster(proxied()));
    }

    private void controller(String name, Consumer<Context<Widget>> steps) {
        controller(name, UnaryOperator.identity(), steps);
    }

    private void controller(
            String name, UnaryOperator<ControllerBuilder<Widget>> options, Consumer<Context<Widget>> steps) {
        options.apply(manager.controller(Widget.class).named(name).plannable()).reconcile((widget, context) -> {
            steps.accept(context);
            return Result.done();
        });
    }

    private static ConfigMap shared(Map<String, String> data) {
        return new ConfigMapBuilder(map("shared", "")).withData(data).build();
    }

    private static Map<String, Object> setting(String name, String value) {
        return Map.of("data", Collections.singletonMap(name, value));
    }

    @Test
    void anApplyKeepsWhatAnotherControllerHasPlanned() {
        admin.create(shared(Map.of()));
        controller("first", context -> context.unowned().apply(shared(Map.of("one", "1"))));
        controller("second", context -> context.unowned().apply(shared(Map.of("two", "2"))));

        assertThat(manager.plan().toString()).contains("\"1\"", "\"2\"");
    }

    @Test
    void eachControllersElementsOfAListStay() {
        admin.create(web("{name: BASE}"));
        controller("first", context -> context.unowned().apply(web("{name: ONE}")));
        controller("second", context -> context.unowned().apply(web("{name: TWO}")));

        assertThat(manager.plan().toString()).contains("ONE", "TWO").doesNotContain("Incomplete");
    }

    @Test
    void eachControllersConditionsStay() {
        for (String name : List.of("One", "Two")) {
            controller(
                    name.toLowerCase(Locale.ROOT),
                    builder -> builder.finalizer("example.com/" + name, (widget, context) -> {}),
                    context -> context.setCondition(name, true, "Fine", ""));
        }

        assertThat(manager.plan().toString()).contains("\"One\"", "\"Two\"").doesNotContain("Incomplete");
    }

    @Test
    void anApplyPutsBackAFieldOfAnElementThatAnotherHasChanged() {
        admin.create(web("{name: MODE, value: stored}"));
        controller("first", context -> context.unowned().apply(web("{name: MODE, value: other}")));
        controller("second", context -> context.unowned().apply(web("{name: MODE, value: stored}")));

        assertThat(manager.plan()).matches(Plan::isEmpty);
    }

    @Test
    void anApplyLeavesAnElementThatAnotherHasPlannedToo() {
        admin.create(web("{name: BASE}"));
        controller("only", context -> {
            context.unowned().apply(web("{name: BOTH}, {name: MINE}"));
            manager.client().apply(web("{name: BOTH}"));
            context.unowned().apply(web(""));
        });

        assertThat(manager.plan().toString()).contains("BOTH").doesNotContain("MINE", "Incomplete");
    }

    @Test
    void aJsonPatchFollowsTheOneBefore() {
        Deployment stored = admin.create(web("{name: BASE}"));
        controller(
                "only",
                context -> List.of("ONE", "TWO")
                        .forEach(name -> context.unowned()
                                .jsonPatch(
                                        stored,
                                        List.of(Map.of(
                                                "op",
                                                "add",
                                                "path",
                                                "/spec/template/spec/containers/0/env/-",
                                                "value",
                                                Map.of("name", name))))));

        assertThat(manager.plan().toString()).contains("ONE", "TWO").doesNotContain("Incomplete");
    }

    @Test
    void aMapperSeesOnlyWhatItsWatchSelects() {
        controller(
                "only",
                builder -> builder.watches(Source.of(
                        Watch.of(ConfigMap.class).withLabels("tenant"),
                        Mapper.<Widget, ConfigMap>of(
                                map -> List.of(key(map.labels().get("tenant").strip()))))),
                context -> context.unowned().apply(map("plain", "")));

        assertThat(manager.plan().toString()).endsWith("1 to create, 0 to change, 0 to replace, 0 to delete.");
    }

    @Test
    void notingTheTimeIsNoStep() {
        manager.controller(Widget.class).plannable().reconcile((widget, context) -> {
            context.apply(map("checked", Instant.now().toString()));
            return Result.againAfter(Duration.ofSeconds(5));
        });

        assertThat(manager.plan().toString()).endsWith("1 to create, 0 to change, 0 to replace, 0 to delete.");
    }

    @Test
    void aCaughtRefusalOutlastsAnotherWriteToItsObject() {
        Deployment stored = admin.create(web(""));
        proxy.inject(request -> request.uri().contains("/web?"), Fault.answer(403, "{}"));
        controller("only", context -> {
            assertThatThrownBy(() -> context.unowned().patch(stored, Map.of("spec", Map.of("paused", true))))
                    .isInstanceOf(ApiException.class);
            context.unowned().scale(stored, 1);
        });

        assertThat(manager.plan().toString()).endsWith("0 failed, 1 not planned.");
    }

    @Test
    void aSecretsValuesAreHiddenWhereverTheyAreCopied() {
        admin.create(OwnershipTest.secret("login")
                .edit()
                .addToStringData(Map.of(
                        "password",
                        "plum-tree\n",
                        "user",
                        "postgres",
                        "key",
                        "first\nfig-tree",
                        "long",
                        "elm-tree ".repeat(300)))
                .build());
        admin.create(shared(Map.of("url", "db://postgres:rotated-away@db:5432")));
        NetworkPolicy keyed = new NetworkPolicyBuilder()
                .withNewMetadata()
                .withName("keyed")
                .endMetadata()
                .withNewSpec()
                .withNewPodSelector()
                .endPodSelector()
                .endSpec()
                .build();
        admin.apply(keyed);
        controller("copies", context -> {
            String encoded = context.reference(Secret.class, key("login"))
                    .orElseThrow()
                    .getData()
                    .get("password");
            String password = new String(Base64.getDecoder().decode(encoded), UTF_8).strip();
            context.apply(OwnershipTest.secret("made")
                    .edit()
                    .addToStringData("token", "pear-tree")
                    .build());
            context.unowned()
                    .apply(shared(
                            Map.of("url", "db://app:" + password + "@db:5432", "raw", encoded, "token", "pear-tree")));
            context.unowned()
                    .apply(keyed.edit()
                            .editSpec()
                            .addNewIngress()
                            .addNewFrom()
                            .withNewPodSelector()
                            .addToMatchLabels(password, "yes")
                            .endPodSelector()
                            .endFrom()
                            .endIngress()
                            .endSpec()
                            .build());
            throw new IllegalStateException(
                    "the server refuses " + password + ", first\nfig-tree and " + "elm-tree ".repeat(300));
        });

        Plan plan = manager.plan();
        assertThat(plan + plan.toJson()).doesNotContain("-tree", "rotated-away", "cGx1bS10cmVl");
        assertThat(plan.toString())
                .contains(
                        "\"(hidden)\" -> \"db://app:(hidden)@db:5432\"",
                        "the server refuses (hidden)",
                        "{\"(hidden)\":\"yes\"}");
    }

    @ParameterizedTest
    @ValueSource(ints = {403, 500})
    void aFailedReadThatTheReconcilerCatchesIsNotPlanned(int code) {
        proxy.inject(request -> request.isFor("secrets"), Fault.answer(code, "{}"));
        controller(
                "refers",
                context -> assertThatThrownBy(() -> context.reference(Secret.class, key("login")))
                        .isInstanceOf(ApiException.class));
        controller(
                "fetches",
                context -> assertThatThrownBy(() -> context.fetch(Secret.class, key("login")))
                        .isInstanceOf(ApiException.class));

        controller(
                "applies",
                context -> assertThatThrownBy(() -> context.apply(OwnershipTest.secret("login")))
                        .isInstanceOf(ApiException.class));
        controller(
                "borrows",
                context -> assertThatThrownBy(() -> manager.client().fetch(Secret.class, key("login")))
                        .isInstanceOf(ApiException.class));

        assertThat(manager.plan().toString()).endsWith("0 failed, 4 not planned.");
    }

    @Test
    void anOwnerIsPlannedAgainWhenItsObstacleGoes() {
        ConfigMap obstacle = admin.create(map("wanted", "old"));
        controller("early", builder -> builder.owns(ConfigMap.class), context -> context.apply(map("wanted", "new")));
        controller("late", context -> context.unowned().delete(obstacle));

        assertThat(manager.plan().toString()).endsWith("0 to create, 0 to change, 1 to replace, 0 to delete.");
    }

    @Test
    void aSecondApplyDropsWhatOnlyTheFirstHad() {
        admin.create(shared(Map.of("kept", "0")));
        controller("only", context -> {
            context.unowned().apply(shared(Map.of("one", "1")));
            context.unowned().apply(shared(Map.of("two", "2")));
        });

        assertThat(manager.plan().toString()).contains("data.two").doesNotContain("data.one", "data.kept");
    }

    @Test
    void aWriteThatGoesBackToTheStoredValueUndoesTheOneBefore() {
        ConfigMap stored = admin.create(shared(Map.of("mode", "on")));
        Deployment web = admin.create(web(""));
        controller("only", context -> {
            context.unowned().patch(stored, setting("lock", "held"));
            context.unowned().patch(stored, setting("lock", null));
            ConfigMap off = context.unowned().patch(stored, setting("mode", "off"));
            context.unowned().update(off.edit().withData(stored.getData()).build());
            context.unowned().scale(web, 0);
            context.unowned().scale(web, 1);
        });

        assertThat(manager.plan())
                .hasToString("Reconciled 1 object: no changes.")
                .matches(Plan::isEmpty);
    }

    @Test
    void anApplyToAPlannedObjectKeepsWhatAPatchHasAdded() {
        controller("only", context -> {
            context.patch(context.apply(shared(Map.of("one", "1"))), setting("patched", "yes"));
            assertThat(context.apply(shared(Map.of("two", "2"))).getData()).containsOnlyKeys("patched", "two");
        });

        assertThat(manager.plan().toString()).endsWith("1 to create, 0 to change, 0 to replace, 0 to delete.");
    }

    private static void copy(Context<?> context, ConfigMap source) {
        context.unowned().apply(OwnershipTest.secret("for-" + source.getData().get("value")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"reconciles", "watches", "refers"})
    void aPlannedChangeTriggersAControllerThatHasHadItsTurn(String how) {
        ConfigMap source = admin.create(map("source", "old"));
        admin.create(OwnershipTest.secret("for-old"));
        switch (how) {
            case "reconciles" ->
                manager.controller(ConfigMap.class).named("early").plannable().reconcile((map, context) -> {
                    if (Key.of(map).equals(Key.of(source))) {
                        copy(context, map);
                    }
                    return Result.done();
                });
            case "watches" ->
                controller(
                        "early",
                        builder -> builder.watches(ConfigMap.class, Mapper.toAll()),
                        context -> copy(
                                context, context.get(ConfigMap.class, "source").orElseThrow()));
            default ->
                controller(
                        "early",
                        context -> copy(
                                context,
                                context.reference(ConfigMap.class, key("source"))
                                        .orElseThrow()));
        }
        controller("late", context -> context.unowned().patch(source, setting("value", "new")));

        assertThat(manager.plan().toString())
                .contains("create Secret " + key("for-new"))
                .doesNotContain("Incomplete");
    }

    @Test
    void aFailureThatALaterWriteMendsIsNotReported() {
        controller(
                "early",
                context -> assertThat(context.reference(Secret.class, key("login")))
                        .isPresent());
        controller("late", context -> context.apply(OwnershipTest.secret("login")));

        assertThat(manager.plan().toString())
                .endsWith("Reconciled 2 objects: 1 to create, 0 to change, 0 to replace, 0 to delete.");
    }

    @Test
    void controllersThatKeepTriggeringEachOtherAreNotPlanned() {
        ConfigMap source = admin.create(map("source", ""));
        for (String name : List.of("ping", "pong")) {
            controller(
                    name,
                    builder -> builder.watches(ConfigMap.class, Mapper.toAll()),
                    context -> context.unowned()
                            .patch(source, setting("value", UUID.randomUUID().toString())));
        }

        assertThat(manager.plan().toString()).contains("Not planned: ping " + key("a"));
    }

    @Test
    void aReconcilerThatTakesOneStepInEachTurnIsFollowedToItsEnd() {
        manager.controller(Widget.class).owns(ConfigMap.class).plannable().reconcile((widget, context) -> {
            context.apply(map(context.get(ConfigMap.class, "first").isEmpty() ? "first" : "second", ""));
            return Result.againAfter(Duration.ofSeconds(1));
        });

        assertThat(manager.plan().toString()).endsWith("2 to create, 0 to change, 0 to replace, 0 to delete.");
    }

    private static Deployment web(String variables) {
        return new KubernetesSerialization()
                .unmarshal(
                        "metadata: {name: web}\nspec: {replicas: 1, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, env: ["
                                + variables + "]}]}}}",
                        Deployment.class);
    }

    @ParameterizedTest
    @CsvSource({"true, '{name: KEPT}'", "false, '{name: KEPT}'", "true, ''", "false, ''"})
    void aTakeOverShowsTheFieldsThatGoAndNoDefaults(boolean wasApplied, String kept) {
        Deployment old = web("{name: OLD}, " + kept);
        var unused = wasApplied ? admin.apply(old) : admin.create(old);
        controller(
                "only",
                builder -> builder.owns(Deployment.class).formerManagers("watchkeeper"),
                context -> context.apply(web(kept)));

        assertThat(manager.plan().toString())
                .contains("which rolls its Pods", "OLD")
                .doesNotContain("Incomplete", "strategy", "dnsPolicy", "terminationMessage");
    }

    @Test
    void aTakeOverThatDropsNothingRollsNothing() {
        admin.create(web(""));
        controller(
                "only",
                builder -> builder.owns(Deployment.class).formerManagers("watchkeeper"),
                context -> context.apply(web("")));

        assertThat(manager.plan().toString()).contains("1 to change").doesNotContain("rolls", "spec.", "Incomplete");
    }

    @ParameterizedTest
    @ValueSource(ints = {403, 500})
    void aRefusalThatTheReconcilerCatchesIsNotPlanned(int code) {
        proxy.inject(request -> request.uri().contains("dryRun"), Fault.answer(code, "{}"));
        controller(
                "only",
                context ->
                        assertThatThrownBy(() -> context.apply(map("new", ""))).isInstanceOf(ApiException.class));

        assertThat(manager.plan().toString()).endsWith("0 failed, 1 not planned.");
    }

    @Test
    void aDeleteNamesTheCleanupThatItWouldCause() {
        ConfigMap held = admin.create(new ConfigMapBuilder(map("held", ""))
                .editMetadata()
                .addToFinalizers("example.com/drop")
                .endMetadata()
                .build());
        controller("only", context -> context.unowned().delete(held));

        assertThat(manager.plan().toString()).contains("example.com/drop").endsWith("0 failed, 1 not planned.");
        admin.patch(held, Map.of("metadata", Map.of("finalizers", List.of())));
    }

    @Test
    void aSubresourceThatMayIgnoreADryRunIsNeverCalled() {
        Service web = admin.create(new KubernetesSerialization()
                .unmarshal("metadata: {name: web}\nspec: {clusterIP: None}", Service.class));
        controller("only", context -> {
            context.unowned().createSubresource(web, "proxy", Map.of(), Object.class);
            context.unowned().patchSubresource(web, "proxy", Map.of(), Object.class);
        });

        assertThat(manager.plan().toString()).contains("the proxy of Service").endsWith("0 failed, 1 not planned.");
        assertThat(proxy.requests()).noneMatch(request -> request.uri().contains("/proxy"));
    }

    @Test
    void aReconcilerThatLeavesAnInterruptBehindCostsNoObjectItsTurn() {
        admin.create(Widget.of("b", 1));
        controller(
                "only",
                builder -> builder.workers(1),
                context -> Thread.currentThread().interrupt());

        assertThat(manager.plan().toString()).isEqualTo("Reconciled 2 objects: no changes.");
    }

    @Test
    void anInterruptEndsAPlanWhoseReconcilerHangs() {
        Thread planning = Thread.currentThread();
        manager.controller(Widget.class).plannable().reconcile((widget, context) -> {
            planning.interrupt();
            new CountDownLatch(1).await();
            return Result.done();
        });

        assertThatIllegalStateException().isThrownBy(manager::plan).withMessage("the plan was interrupted");
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void aTimeoutIsCalledOne() {
        manager.controller(Widget.class)
                .plannable()
                .timeout(Duration.ofMillis(50))
                .reconcile((widget, context) -> {
                    new CountDownLatch(1).await();
                    return Result.done();
                });

        assertThat(manager.plan().toString()).contains("timed out");
    }
}
