package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Filters;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Children under every sort of delete, with the real garbage collector. The owners are ConfigMaps. */
class OwnershipTest extends ClusterTest {
    private static final Predicate<FaultProxy.Request> OWNER_WATCH = WATCH.and(request -> request.isFor("configmaps"));
    private static final String HOLD = "example.com/hold";

    private final Set<String> made = ConcurrentHashMap.newKeySet();
    private final Queue<Exception> failures = new ConcurrentLinkedQueue<>();
    private final AtomicInteger runs = new AtomicInteger();
    private Manager manager;
    private Controller<ConfigMap> controller;

    static Secret secret(String name) {
        return new SecretBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .build();
    }

    private void operate(Reconciler<ConfigMap> reconciler) {
        operate(builder -> builder, reconciler);
    }

    private void operate(UnaryOperator<ControllerBuilder<ConfigMap>> options, Reconciler<ConfigMap> reconciler) {
        manager = manager();
        controller = options.apply(manager.controller(ConfigMap.class).owns(Secret.class))
                .reconcile((owner, context) -> {
                    try {
                        return reconciler.reconcile(owner, context);
                    } catch (RuntimeException e) {
                        failures.add(e);
                        throw e;
                    } finally {
                        runs.incrementAndGet();
                    }
                });
        cluster.awaitQuiescence(manager.start());
    }

    private Result applyChild(ConfigMap owner, Context<ConfigMap> context) {
        made.add(context.apply(secret("child")).getMetadata().getUid());
        return Result.done();
    }

    private void delete(String owner, DeletionPropagation how) {
        cluster.client().configMaps().withName(owner).withPropagationPolicy(how).delete();
    }

    private void runAgain(String name) {
        int before = runs.get();
        controller.trigger(key(name));
        await().until(() -> runs.get() > before);
    }

    private List<OwnerReference> ownersOfChild() {
        return admin.fetch(Secret.class, key("child"))
                .orElseThrow()
                .getMetadata()
                .getOwnerReferences();
    }

    private ConfigMap held(String name) {
        return admin.create(map(name, "")
                .edit()
                .editMetadata()
                .withFinalizers(HOLD)
                .endMetadata()
                .build());
    }

    @ParameterizedTest
    @CsvSource({"ORPHAN,true", "ORPHAN,false", "FOREGROUND,false", "BACKGROUND,false"})
    void noChildIsAdoptedOrMadeAgainThoughOurCacheHasNotSeenTheDeletion(DeletionPropagation how, boolean ownerLingers) {
        if (ownerLingers) {
            held("o");
        } else {
            create("o");
        }
        operate(this::applyChild);
        proxy.inject(OWNER_WATCH, Fault.holdBody());
        delete("o", how);
        await().until(() -> runs.get() > 1);
        cluster.awaitQuiescence(manager);

        assertThat(made).hasSize(1);
        if (how == DeletionPropagation.ORPHAN) {
            assertThat(ownersOfChild()).isEmpty();
        } else {
            cluster.awaitGone(Secret.class, "child");
        }
        assertThat(manager.metrics()
                        .get("controller.runtime.reconcile.errors")
                        .counter()
                        .count())
                .isZero();
    }

    @Test
    void anApplyOnAStaleCopyOfTheChildDoesNotPutTheReferenceBack() {
        held("o");
        var version = new AtomicInteger();
        operate((owner, context) -> {
            context.apply(secret("child")
                    .edit()
                    .addToStringData("v", "" + version.get())
                    .build());
            return Result.done();
        });
        proxy.inject(WATCH, Fault.holdBody());
        delete("o", DeletionPropagation.ORPHAN);
        await().until(() -> ownersOfChild().isEmpty());
        version.incrementAndGet();
        runAgain("o");
        assertThat(ownersOfChild()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(DeletionPropagation.class)
    void aReconcilerThatAppliesFirstAndThenRemovesItsOwnFinalizerStillLetsGo(DeletionPropagation how) {
        held("o");
        operate(builder -> builder.filter(Filters.changed(Snapshot::deletionTime)), (owner, context) -> {
            applyChild(owner, context);
            if (owner.isMarkedForDeletion() && owner.removeFinalizer(HOLD)) {
                context.update(owner);
            }
            return Result.done();
        });
        delete("o", how);
        cluster.awaitGone(ConfigMap.class, "o");
        if (how == DeletionPropagation.ORPHAN) {
            assertThat(ownersOfChild()).isEmpty();
        } else {
            cluster.awaitGone(Secret.class, "child");
        }
    }

    @ParameterizedTest
    @EnumSource(DeletionPropagation.class)
    void aCleanupCanMakeAChildAndWaitForIt(DeletionPropagation how) {
        create("o");
        operate(
                builder -> builder.finalizer(HOLD, (owner, context) -> {
                    if (!context.apply(secret("job")).getMetadata().getLabels().containsKey("done")) {
                        context.notYet(Duration.ofMinutes(5));
                    }
                }),
                this::applyChild);
        delete("o", how);
        await().ignoreExceptionsInstanceOf(ApiException.class).until(() -> {
            admin.fetch(Secret.class, key("job")).ifPresent(job -> label(job, "done", "yes"));
            controller.trigger(key("o"));
            return admin.fetch(ConfigMap.class, key("o")).isEmpty();
        });
    }

    @Test
    void ofTwoOwnersThatRaceForOneChildTheLoserIsToldWhoHasIt() {
        create("one");
        create("two");
        var both = new CountDownLatch(2);
        operate(builder -> builder.backoff(Duration.ofMinutes(1), Duration.ofMinutes(1)), (owner, context) -> {
            both.countDown();
            both.await();
            return applyChild(owner, context);
        });
        String winner = ownersOfChild().get(0).getName();
        assertThat(failures)
                .isNotEmpty()
                .allSatisfy(
                        failure -> assertThat(failure).hasMessageContaining("is controlled by ConfigMap " + winner));
        assertThat(admin.fetch(Secret.class, key("child"))
                        .orElseThrow()
                        .getMetadata()
                        .getOwnerReferences())
                .hasSize(1);
    }

    @Test
    void anUnownedApplyDoesNotStripAnotherObjectsReference() {
        create("first");
        operate(builder -> builder.backoff(Duration.ofMinutes(1), Duration.ofMinutes(1)), (owner, context) -> {
            (owner.getMetadata().getName().equals("first") ? context : context.unowned()).apply(secret("child"));
            return Result.done();
        });
        create("second");
        await().until(() -> !failures.isEmpty());
        assertThat(ownersOfChild()).extracting(OwnerReference::getName).containsExactly("first");
    }

    @Test
    void aSuccessorAdoptsAChildThatItsPredecessorCreated() {
        ConfigMap successor = create("o");
        // The finalizer keeps the child there until it is adopted, whatever the collector makes of its owner.
        admin.create(secret("child")
                .edit()
                .editMetadata()
                .addToAnnotations("watchkeeper.dev/mark", "controller=configmap child=/Secret/" + key("child"))
                .addToOwnerReferences(new OwnerReference(
                        "v1", true, true, "ConfigMap", "o", UUID.randomUUID().toString()))
                .withFinalizers(HOLD)
                .endMetadata()
                .build());
        operate(this::applyChild);
        assertThat(ownersOfChild())
                .extracting(OwnerReference::getUid)
                .containsExactly(successor.getMetadata().getUid());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void noWriteToTheReconciledObjectBringsItBackOrLandsOnItsSuccessor(boolean replaced) {
        ConfigMap first = create("o");
        Queue<String> landed = new ConcurrentLinkedQueue<>();
        proxy.inject(WATCH, Fault.holdBody());
        operate((owner, context) -> {
            if (runs.get() == 0) {
                admin.delete(first);
                if (replaced) {
                    create("o");
                }
                ConfigMap bare = map("o", "written");
                Map.<String, Runnable>of(
                                "apply",
                                () -> context.apply(bare),
                                "unowned",
                                () -> context.unowned().apply(bare),
                                "patch",
                                () -> context.patch(bare, Map.of("data", Map.of("value", "written"))),
                                "update",
                                () -> context.update(owner))
                        .forEach((name, write) ->
                                landed.add(catchThrowable(write::run) instanceof ApiException ? "refused" : name));
            }
            return Result.done();
        });
        assertThat(landed).hasSize(4).containsOnly("refused");
        assertThat(admin.fetch(ConfigMap.class, key("o"))
                        .map(map -> map.getData().get("value")))
                .isEqualTo(replaced ? Optional.of("first") : Optional.empty());
    }

    @Test
    void pruneSparesAChildThatChangedHandsAndTakesOneThatMerelyChanged() {
        create("o");
        operate((owner, context) -> {
            if (runs.get() == 0) {
                List.of("child", "edited").forEach(name -> context.apply(secret(name)));
            }
            context.prune(Secret.class);
            proxy.inject(WATCH, Fault.holdBody());
            return Result.done();
        });
        admin.patch(secret("child"), Map.of("metadata", Map.of("ownerReferences", List.of())));
        label(secret("edited"), "a", "b");
        runAgain("o");
        cluster.awaitGone(Secret.class, "edited");
        cluster.awaitQuiescence(manager);
        assertThat(ownersOfChild()).isEmpty();
    }

    @Test
    void deletingAnOldChildTriggersOneMoreReconcileAndATemporaryOneNone() {
        ConfigMap owner = create("o");
        operate((each, context) -> {
            context.delete(context.create(secret("temporary")));
            Optional<Secret> outdated = context.get(Secret.class, "child")
                    .filter(child ->
                            made.size() == 1 && each.getMetadata().getLabels().containsKey("renew"));
            return outdated.map(context::delete).isPresent() ? Result.done() : applyChild(each, context);
        });
        assertThat(runs).hasValue(1);
        label(owner, "renew", "yes");
        await().until(() -> made.size() == 2);
        cluster.awaitQuiescence(manager);
        assertThat(runs).hasValue(3);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"never reconciled", "never fit", "did fit", "never fit, own finalizer", "did fit, own finalizer"
            })
    void theCleanupOfAnObjectThatDoesNotFitGetsTheLastStateThatDidOrWaits(String story) {
        GenericKubernetesResource odd = untyped(
                Kind.of(Widget.class), "odd", Map.of("size", story.startsWith("did fit") ? 7 : List.of("large")));
        odd.getMetadata().setFinalizers(story.equals("never reconciled") ? List.of() : List.of(HOLD));
        odd = admin.create(odd);
        Queue<Integer> cleaned = new ConcurrentLinkedQueue<>();
        manager = manager(options -> options.diagnoseAfter(Duration.ofSeconds(1)));
        ControllerBuilder<Widget> builder = manager.controller(Widget.class);
        if (!story.endsWith("own finalizer")) {
            builder.finalizer(
                    HOLD, (widget, context) -> cleaned.add(widget.getSpec().size()));
        }
        builder.reconcile((widget, context) -> {
            if (widget.isMarkedForDeletion() && widget.removeFinalizer(HOLD)) {
                cleaned.add(widget.getSpec().size());
                context.patch(widget, Map.of("metadata", Map.of("finalizers", widget.getFinalizers())));
            }
            return Result.done();
        });
        cluster.awaitQuiescence(manager.start());

        admin.delete(admin.patch(odd, Map.of("spec", Map.of("size", List.of("large")))));

        if (story.startsWith("never fit")) {
            await().untilAsserted(() -> assertThat(manager.findings())
                    .anySatisfy(finding ->
                            assertThat(finding.evidence()).contains("size", "until that field is corrected")));
            assertThat(cleaned).isEmpty();
            admin.patch(odd, Map.of("spec", Map.of("size", 7)));
        }
        Kind<GenericKubernetesResource> raw = Kind.of(odd.getApiVersion(), "Widget");
        await().until(() -> admin.fetch(raw, key("odd")).isEmpty());
        assertThat(Set.copyOf(cleaned)).isEqualTo(story.equals("never reconciled") ? Set.of() : Set.of(7));
    }

    @Test
    void aTerminatingNamespaceIsNoFailure() {
        held("o");
        operate(this::applyChild);
        cluster.client().namespaces().withName(cluster.namespace()).delete();
        await().until(() -> !failures.isEmpty());
        cluster.awaitQuiescence(manager);
        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure).hasMessageContaining("being terminated"))
                .hasSizeLessThan(6);
        assertThat(manager.metrics()
                        .get("controller.runtime.reconcile.errors")
                        .counter()
                        .count())
                .isZero();
    }
}
