package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.workloads.Volumes;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaPropsBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.apps.StatefulSetPersistentVolumeClaimRetentionPolicy;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An exploration passes only on what it has seen. {@code scripts/check-exploration} runs it. */
class VerdictOfExplorationTrial extends ClusterTest {
    private static final String THREE =
            "a: {type: string}, b: {type: string}, deep: {type: object, properties: {c: {type: string}}}";

    private Exploration exploring(String fields, String sample, Reconciler<GenericKubernetesResource> reconciler) {
        return new Specimen(
                        "", fields, sample, "", op -> op.owning(ConfigMap.class).reconcile(reconciler))
                .exploration(cluster, false)
                .within(Duration.ofMinutes(5));
    }

    private static Result publish(Context<?> context, Object... values) {
        context.apply(map("settings", Arrays.toString(values)));
        return Result.done();
    }

    @Test
    void aSearchThatRunsOutOfTimeDoesNotPassAndSaysWhatIsLeft() {
        assertThatThrownBy(
                        exploring(THREE, "", (app, context) -> publish(context)).within(Duration.ofMillis(1))::run)
                .hasMessageContainingAll(
                        "Inconclusive",
                        "Not judged: spec.a, spec.b, spec.deep",
                        "crashes at the sample's writes",
                        "within(...)",
                        "Covered 0 fields");
    }

    @Test
    void aFieldOfWhichNoValueIsTakenIsNotCovered() {
        Exploration exploration = exploring("region: {type: string}", "", (app, context) -> {
            if (app.get("spec", "region") != null && !"north".equals(app.get("spec", "region"))) {
                throw new IllegalArgumentException("there is no such region");
            }
            return publish(context, app.<Object>get("spec", "region"));
        });
        assertThatThrownBy(exploration::run)
                .hasMessageContainingAll("Inconclusive", "is accepted for spec.region", "values(...)");
        assertThat(exploration.values("spec.region", "north").run().fields()).containsExactly("spec.region");
    }

    @Test
    void theRuntimesOwnIllegalArgumentExceptionIsNoRefusal() {
        assertThatThrownBy(exploring("extra: {type: boolean}", "", (app, context) -> {
                    if (Boolean.TRUE.equals(app.get("spec", "extra"))) {
                        context.apply(new ConfigMap());
                    }
                    return publish(context);
                })::run)
                .hasMessageContainingAll("It throws", "IllegalArgumentException", "set spec.extra to true");
    }

    @Test
    void aDifferenceThatDoesNotComeAgainIsNoPass() {
        var once = new AtomicReference<String>();
        assertThatThrownBy(exploring("a: {type: string}", "a: hi", (app, context) -> {
                            if (app.getMetadata().getGeneration() == 2) {
                                once.compareAndSet(null, app.getMetadata().getUid());
                            }
                            return publish(
                                    context,
                                    app.getMetadata().getUid().equals(once.get()) ? "wrong" : app.get("spec", "a"));
                        })
                        .values("spec.a", "ho")::run)
                .hasMessageContainingAll("Inconclusive", "One run differed", "[wrong]");
    }

    @Test
    void eachFieldIsInOnePartAndASkippedOneInNone() {
        Exploration exploration = exploring(
                        THREE,
                        "",
                        (app, context) -> publish(context, app.get("spec", "a"), app.get("spec", "deep", "c")))
                .values("spec.a", "x")
                .values("spec.deep.c", "y");
        assertThatThrownBy(exploration.part(2, 2)::run)
                .hasMessageContainingAll("Failure 1 of 1", "spec.b changes nothing");
        Exploration.Coverage first = exploration.part(1, 2).skipping("spec.a").run();
        assertThat(first.fields()).containsExactly("spec.deep", "spec.deep.c");
        assertThat(first.gaps()).contains("the skipped spec.a", "the other parts of 2");
    }

    @Test
    void aClusterScopedOwnerThatAnotherTestHasLeftChangesNothing() {
        Kind<GenericKubernetesResource> kind = Kind.of(newGroup() + "/v1", "Tenant");
        CustomResourceDefinition crd = Widget.crd(kind.group(), "Tenant");
        crd.getSpec().setScope("Cluster");
        cluster.controlPlane().installCrd(crd);
        GenericKubernetesResource tenant = untyped(kind, "sample", Map.of("size", 1));
        tenant.getMetadata().setNamespace(null);
        admin.create(tenant);
        Set<String> seen = ConcurrentHashMap.newKeySet();
        Exploration.Coverage coverage = Exploration.of(
                        cluster,
                        (manager, run) -> manager.controller(Watch.of(kind))
                                .owns(ConfigMap.class)
                                .reconcile((owner, context) -> {
                                    seen.add(owner.getMetadata().getName());
                                    return publish(context, owner.<Object>get("spec"));
                                }))
                .from(tenant)
                .values("spec.size", 2)
                .only("spec.size")
                .within(Duration.ofMinutes(5))
                .run();
        assertThat(seen).containsExactly("sample-2");
        assertThat(coverage.fields()).containsExactly("spec.size");
        assertThat(admin.fetch(kind, new Key("", "sample"))).isPresent();
    }

    @Test
    void aSwitchThatOnlyMakesTheOperatorWaitIsNotJudged() {
        assertThatThrownBy(exploring(
                        "tls: {type: boolean}",
                        "tls: false",
                        (app, context) -> Boolean.FALSE.equals(app.get("spec", "tls"))
                                ? publish(context)
                                : Result.waiting("NoSecret", "the Secret tls is missing"))::run)
                .hasMessageContainingAll("Inconclusive", "is accepted for spec.tls");
    }

    @Test
    void aBugThatShowsOnlyInTheSearchForAnEffectIsReported() {
        assertThatThrownBy(exploring("expires: {type: boolean}", "", (app, context) -> {
                    if (Boolean.TRUE.equals(app.get("spec", "expires"))
                            && context.now()
                                    .isAfter(Instant.parse(app.getMetadata().getCreationTimestamp())
                                            .plus(Duration.ofDays(30)))) {
                        throw new IllegalStateException("expired");
                    }
                    publish(context);
                    return Result.againAfter(Duration.ofHours(1));
                })::run)
                .hasMessageContainingAll("It throws", "expired");
    }

    @Test
    void aSecretAmongTheSamplesStaysOutOfTheReport() {
        Secret login = new SecretBuilder()
                .withNewMetadata()
                .withName("login")
                .endMetadata()
                .addToStringData("password", "correct-horse")
                .build();
        assertThatThrownBy(exploring("a: {type: string}", "a: hi", (app, context) -> {
                            if (app.get("spec", "a") == null) {
                                throw new IllegalStateException("cannot log in with correct-horse");
                            }
                            return publish(
                                    context, "correct-horse", app.getMetadata().getGeneration());
                        })
                        .from(login)
                        .values("spec.a", "ho")::run)
                .hasMessageContainingAll(
                        "[<password of Secret login>, 2]", "cannot log in with <password of Secret login>")
                .hasMessageNotContaining("horse");
    }

    @Test
    void theSpecOfASampleThatIsOnlyProvidedIsCompared() {
        Service web = Specimen.parse(Service.class, "web", "spec: {selector: {app: web}, ports: [{port: 80}]}");
        assertThatThrownBy(exploring("sticky: {type: boolean}", "", (app, context) -> {
                            if (Boolean.TRUE.equals(app.get("spec", "sticky"))) {
                                cluster.client()
                                        .services()
                                        .inNamespace(app.getMetadata().getNamespace())
                                        .withName("web")
                                        .patch(
                                                PatchContext.of(PatchType.JSON_MERGE),
                                                "{\"spec\": {\"sessionAffinity\": \"ClientIP\"}}");
                            }
                            return publish(context, app.<Object>get("spec", "sticky"));
                        })
                        .from(web)::run)
                .hasMessageContaining("+ Service web /spec/sessionAffinity = ClientIP");
    }

    @Test
    void fieldsBesideTheSpecAreNoPass() {
        Kind<GenericKubernetesResource> kind = Kind.of(newGroup() + "/v1", "Flat");
        CustomResourceDefinition crd = Widget.crd(kind.group(), "Flat");
        crd.getSpec()
                .getVersions()
                .get(0)
                .getSchema()
                .getOpenAPIV3Schema()
                .setProperties(Map.of(
                        "provisioner",
                        new JSONSchemaPropsBuilder().withType("string").build()));
        cluster.controlPlane().installCrd(crd);
        GenericKubernetesResource flat = untyped(kind, "sample", Map.of());
        flat.getAdditionalProperties().clear();
        Exploration exploration = Exploration.of(
                        cluster,
                        (manager, run) ->
                                manager.controller(Watch.of(kind)).reconcile((owner, context) -> Result.done()))
                .from(flat);
        assertThatThrownBy(exploration::run).hasMessageContainingAll("Inconclusive", "these were not: provisioner");
        assertThat(exploration.skipping("provisioner").run().gaps()).contains("the skipped provisioner");
    }

    @ParameterizedTest
    @CsvSource({"Deployment,1", "Deployment,3", "StatefulSet,3"})
    void loweringAScaleUpWhosePodsAreNeverReadyEndsWithReadyPods(String kind, int lowered) {
        Class<? extends HasMetadata> type = kind.equals("Deployment") ? Deployment.class : StatefulSet.class;
        IntFunction<Action<CrashTest.Run>> scale = replicas -> run -> run.apply("""
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop"}, "data": {"replicas": "%d"}}
                """.formatted(replicas));
        CrashTest test = CrashTest.of(
                cluster,
                (manager, run) -> manager.controller(ConfigMap.class).owns(type).reconcile((app, context) -> {
                    context.apply(Specimen.parse(
                            type, "shop", """
                            spec: {replicas: %s, selector: {matchLabels: {app: shop}},
                              template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: shop}]}}}
                            """.formatted(app.getData().get("replicas"))));
                    return Result.done();
                }));

        assertThat(test.step(scale.apply(1))
                        .unhealthyStep(scale.apply(4))
                        .step(scale.apply(lowered))
                        .endingLike(scale.apply(lowered))
                        .run())
                .isPositive();
    }

    @Test
    void aClaimTemplateMayKeepItsSizeIfTheClaimsGrow() {
        var specimen = new Specimen(
                "the template stays",
                "storage!: {type: string, enum: [1Gi, 2Gi]}",
                "storage: 1Gi",
                "",
                op -> op.owning(StatefulSet.class).reconcile((app, context) -> {
                    StatefulSet set = StatefulSpecimens.set("shop:1", app.get("spec", "storage"));
                    set.getSpec()
                            .setPersistentVolumeClaimRetentionPolicy(
                                    new StatefulSetPersistentVolumeClaimRetentionPolicy("Delete", "Retain"));
                    return Volumes.apply(context, set).result();
                }));
        assertThat(specimen.exploration(cluster, false).run().fields()).containsExactly("spec.storage");
    }
}
