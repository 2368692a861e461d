package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controlplane.PodBehavior;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.testkit.WithWorkloads;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.workloads.RollingRestart;
import dev.watchkeeper.workloads.Volumes;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudgetBuilder;
import io.fabric8.kubernetes.api.model.storage.StorageClassBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** {@link Volumes} and {@link RollingRestart} beside the real StatefulSet controller, under the derived role. */
@WithWorkloads
class StatefulSetsTest extends ClusterTest {

    private final Set<String> unhealthy = ConcurrentHashMap.newKeySet();

    private volatile String storageClass = "simulated";
    private volatile int replicas = 3;
    private volatile String serviceName = "db";
    private volatile String whenDeleted = "Retain";
    private volatile Apply[] options = {};

    /** The owner's size is that of the volumes, and its config is the image. */
    private StatefulSet statefulSet(Widget.Spec spec) {
        return new KubernetesSerialization()
                .unmarshal(
                        """
                apiVersion: apps/v1
                kind: StatefulSet
                metadata: {name: db}
                spec:
                  replicas: %s
                  serviceName: %s
                  persistentVolumeClaimRetentionPolicy: {whenDeleted: %s}
                  selector: {matchLabels: {app: db}}
                  template:
                    metadata: {labels: {app: db}}
                    spec: {containers: [{name: db, image: %s}]}
                  volumeClaimTemplates:
                  - metadata: {name: data}
                    spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %sGi}}}
                """.formatted(replicas, serviceName, whenDeleted, spec.config(), storageClass, spec.size()),
                        StatefulSet.class);
    }

    private static String image(Pod pod) {
        return pod.getSpec().getContainers().get(0).getImage();
    }

    private boolean isHealthy(Pod pod) {
        return !unhealthy.contains(image(pod))
                && !unhealthy.contains(pod.getMetadata().getName());
    }

    private Result reconcile(Widget db, Context<Widget> context) {
        Volumes volumes = Volumes.apply(context, RollingRestart.prepare(context, statefulSet(db.getSpec())), options);
        Result pods = RollingRestart.of(volumes.statefulSet())
                .inOrder(Comparator.comparing(pod -> pod.getMetadata().getName().equals("db-2")))
                .whenHealthy(this::isHealthy)
                .run(context);
        Result result = volumes.result().isWaiting() ? volumes.result() : pods;
        // The same steps, sooner.
        return result.delay().isPresent()
                ? Result.waiting(result.reason().orElseThrow(), result.message(), Duration.ofMillis(200))
                : result;
    }

    private Manager install(Manager manager) {
        ControllerBuilder<Widget> controller = manager.controller(Widget.class);
        Volumes.declare(controller);
        RollingRestart.declare(controller);
        controller
                .owns(StatefulSet.class)
                .backoff(Duration.ofMillis(5), Duration.ofMillis(200))
                .reportsReady()
                .plannable()
                .reconcile(this::reconcile);
        return manager;
    }

    private Manager start() {
        Config confined = proxy.route(cluster.configWith(install(manager()).rbacRules()));
        return install(manager(builder -> builder.cluster(Cluster.of(confined))))
                .start();
    }

    private void ask(int size, String image) {
        Widget db = Widget.of("db", size);
        db.setSpec(new Widget.Spec(size, image));
        admin.apply(db);
    }

    private Condition awaitReady(String reason) {
        Function<Widget, Optional<Condition>> ready = db -> Conditions.find(db.conditions(), "Ready")
                .filter(found ->
                        found.getReason().equals(reason) && Conditions.isObserved(db, found.getObservedGeneration()));
        return ready.apply(
                        cluster.await(Widget.class, "db", db -> ready.apply(db).isPresent()))
                .orElseThrow();
    }

    private List<Pod> pods() {
        return cluster.client().pods().list().getItems();
    }

    private List<String> uids() {
        return pods().stream().map(pod -> pod.getMetadata().getUid()).toList();
    }

    private List<String> capacities() {
        return cluster.client().persistentVolumeClaims().list().getItems().stream()
                .map(claim -> claim.getStatus().getCapacity().get("storage").toString())
                .toList();
    }

    private String templateSize() {
        return cluster.await(StatefulSet.class, "db", any -> true)
                .getSpec()
                .getVolumeClaimTemplates()
                .get(0)
                .getSpec()
                .getResources()
                .getRequests()
                .get("storage")
                .toString();
    }

    private List<String> evicted() {
        return proxy.requests().stream()
                .filter(request -> request.path().endsWith("/eviction"))
                .map(request -> request.path().replaceFirst(".*/pods/(.*)/eviction", "$1"))
                .toList();
    }

    @Test
    void volumesGrowUnderTheirPodsThoughEveryWriteFailsOnceAndNeverShrink() {
        start();
        ask(10, "db:1");
        awaitReady("Reconciled");
        List<String> before = uids();

        // The module remembers nothing, so a write whose outcome is unknown is as good as a crash.
        Set<String> refused = ConcurrentHashMap.newKeySet();
        Set<String> unanswered = ConcurrentHashMap.newKeySet();
        Predicate<FaultProxy.Request> real = WRITE.and(request -> !request.uri().contains("dryRun"));
        proxy.inject(real.and(request -> refused.add(request.method() + request.path())), Fault.answer(500, "{}"));
        proxy.inject(
                real.and(request -> refused.contains(request.method() + request.path())
                        && unanswered.add(request.method() + request.path())),
                Fault.loseAnswer());
        ask(20, "db:1");
        awaitReady("Reconciled");

        assertThat(capacities()).containsExactly("20Gi", "20Gi", "20Gi");
        assertThat(templateSize()).isEqualTo("20Gi");
        assertThat(refused).hasSizeGreaterThanOrEqualTo(8);
        assertThat(pods())
                .allSatisfy(pod -> assertThat(pod.getMetadata().getOwnerReferences())
                        .extracting(OwnerReference::getKind)
                        .containsExactly("StatefulSet"));

        ask(15, "db:1");
        assertThat(awaitReady("ShrinkRefused").getMessage()).contains("20Gi", "15Gi");
        String first = cluster.await(StatefulSet.class, "db", any -> true)
                .getMetadata()
                .getUid();
        admin.delete(cluster.await(StatefulSet.class, "db", any -> true), Propagation.ORPHAN);
        cluster.await(
                StatefulSet.class, "db", set -> !set.getMetadata().getUid().equals(first));
        assertThat(templateSize())
                .as("also in a StatefulSet that is made again")
                .isEqualTo("20Gi");
        assertThat(uids()).isEqualTo(before);
    }

    @Test
    void anOwnerThatIsDeletedWhileItsStatefulSetIsReplacedLeavesNoPod() {
        Manager manager = start();
        ask(10, "db:1");
        awaitReady("Reconciled");

        var deleted = new AtomicBoolean();
        proxy.inject(
                request -> request.isWrite()
                        && request.isFor("statefulsets")
                        && deleted.getAndSet(deleted.get() || request.method().equals("DELETE")),
                Fault.cut());
        ask(20, "db:1");
        cluster.awaitGone(StatefulSet.class, "db");
        manager.close();
        assertThat(pods()).hasSize(3);

        cluster.client().resources(Widget.class).withName("db").delete();
        await().until(() -> pods().isEmpty());
    }

    @Test
    void claimsThatGoWithTheirStatefulSetStillDoAfterAScaleDownAndAGrowth() {
        whenDeleted = "Delete";
        start();
        ask(10, "db:1");
        awaitReady("Reconciled");
        var claims = cluster.client().persistentVolumeClaims();
        await().until(() -> claims.list().getItems().stream()
                .noneMatch(claim -> claim.getMetadata().getOwnerReferences().isEmpty()));
        replicas = 2;
        ask(10, "db:2");
        awaitReady("Reconciled");

        ask(20, "db:2");
        awaitReady("Reconciled");
        assertThat(capacities()).containsExactly("20Gi", "20Gi", "10Gi");

        cluster.client().resources(Widget.class).withName("db").delete();
        await().until(() -> claims.list().getItems().isEmpty());
    }

    @Test
    void aReplacementThatIsGivenUpLeavesNoPodHeld() {
        Manager manager = start();
        ask(10, "db:1");
        awaitReady("Reconciled");
        FaultProxy.Rule crash = proxy.inject(
                request -> request.method().equals("DELETE") && !request.uri().contains("dryRun"), Fault.cut());
        ask(20, "db:1");
        await().until(() -> pods().stream()
                .allMatch(pod -> pod.getMetadata().getOwnerReferences().size() == 2));
        manager.close();
        crash.close();

        whenDeleted = "Delete";
        start();
        await().until(() -> pods().stream()
                .allMatch(pod -> pod.getMetadata().getOwnerReferences().size() == 1));
        assertThat(templateSize()).isEqualTo("10Gi");
    }

    @Test
    void aGrowthWaitsForAScaleDownAndKeepsItsOrder() {
        Manager manager = start();
        ask(10, "db:1");
        awaitReady("Reconciled");
        List<String> before = uids();
        admin.patch(pods().get(2), Map.of("metadata", Map.of("finalizers", List.of("example.com/slow"))));

        replicas = 1;
        ask(20, "db:1");
        await().until(() -> pods().get(2).isMarkedForDeletion() && capacities().contains("20Gi"));
        cluster.awaitQuiescence(manager);
        assertThat(uids()).isEqualTo(before);
        assertThat(templateSize()).isEqualTo("10Gi");

        admin.patch(pods().get(2), Map.of("metadata", Map.of("finalizers", List.of())));
        await().ignoreExceptions().until(() -> templateSize().equals("20Gi"));
        assertThat(uids()).containsExactly(before.get(0));
    }

    @Test
    void aGrowthKeepsTheRecordThatSparesAnUnhealthyPod() {
        Supplier<String> record = () -> cluster.await(StatefulSet.class, "db", any -> true)
                .getMetadata()
                .getAnnotations()
                .get("watchkeeper.dev/healthy-revision");
        start();
        ask(1, "db:1");
        awaitReady("Reconciled");
        List<String> before = uids();
        String healthy = record.get();

        unhealthy.add("db-0");
        ask(2, "db:2");
        awaitReady("WaitingForHealth");
        assertThat(templateSize()).isEqualTo("2Gi");
        assertThat(uids()).isEqualTo(before);
        assertThat(pods()).allMatch(pod -> pod.getMetadata().getAnnotations().isEmpty());
        assertThat(record.get()).isEqualTo(healthy + ",restarting");
    }

    @Test
    void aClassThatCannotExpandIsRefusedAndTheRestIsStillApplied() {
        storageClass = cluster.namespace();
        admin.create(new StorageClassBuilder()
                .withNewMetadata()
                .withName(storageClass)
                .endMetadata()
                .withProvisioner("example.com/fixed")
                .build());
        start();
        ask(10, "db:1");
        awaitReady("Reconciled");

        ask(20, "db:2");
        assertThat(awaitReady("ExpansionRefused").getMessage()).contains("must support resize");
        await().until(() ->
                pods().stream().filter(pod -> image(pod).equals("db:2")).count() == 3);
        assertThat(templateSize()).isEqualTo("10Gi");
        assertThat(evicted()).as("the leader last").containsExactly("db-1", "db-0", "db-2");
    }

    @Test
    void aRestartWaitsForHealthAndForTheBudget() {
        start();
        ask(1, "db:1");
        awaitReady("Reconciled");
        List<String> before = uids();

        unhealthy.add("db:1");
        ask(1, "db:2");
        awaitReady("WaitingForHealth");
        PodDisruptionBudget budget = admin.create(new PodDisruptionBudgetBuilder()
                .withNewMetadata()
                .withName("db")
                .endMetadata()
                .withNewSpec()
                .withNewMinAvailable(3)
                .withNewSelector()
                .addToMatchLabels("app", "db")
                .endSelector()
                .endSpec()
                .build());
        cluster.await(PodDisruptionBudget.class, "db", seen -> seen.getStatus().getObservedGeneration() != null);
        unhealthy.clear();
        awaitReady("DisruptionBudget");
        assertThat(uids()).isEqualTo(before);

        admin.delete(budget);
        awaitReady("Reconciled");
        assertThat(pods()).extracting(StatefulSetsTest::image).containsExactly("db:2", "db:2", "db:2");
    }

    @Test
    void aBadSpecBreaksOnePodAndCanBeUndone() {
        cluster.simulate(pod -> image(pod).equals("db:crashes"), PodBehavior.CRASH_LOOP);
        unhealthy.add("db:sick");
        start();
        ask(1, "db:1");
        awaitReady("Reconciled");
        List<String> before = uids();

        for (String bad : List.of("db:crashes", "db:sick")) {
            ask(1, bad);
            cluster.await(
                    Pod.class,
                    "db-1",
                    pod -> image(pod).equals(bad)
                            && !pod.getStatus().getContainerStatuses().isEmpty());
            awaitReady(bad.equals("db:sick") ? "WaitingForHealth" : "WaitingForPods");
            assertThat(Rollout.of(cluster.await(StatefulSet.class, "db", any -> true))
                            .isDone())
                    .isFalse();

            ask(1, "db:1");
            awaitReady("Reconciled");
            assertThat(pods()).extracting(StatefulSetsTest::image).containsExactly("db:1", "db:1", "db:1");
            assertThat(uids()).contains(before.get(0), before.get(2));
        }
    }

    private void rollOutPlainly(String controller) {
        Manager earlier = manager();
        earlier.controller(Widget.class)
                .named(controller)
                .owns(StatefulSet.class)
                .reconcile((db, context) -> {
                    context.apply(statefulSet(db.getSpec()));
                    return Result.done();
                });
        earlier.start();
        ask(1, "db:1");
        cluster.await(StatefulSet.class, "db", set -> Rollout.of(set).isDone());
        earlier.close();
    }

    @Test
    void aSetThatKubernetesRolledIsSwitchedOverWithoutARestart() {
        rollOutPlainly("widget");
        List<String> before = uids();

        Manager manager = start();
        awaitReady("Reconciled");
        assertThat(uids()).isEqualTo(before);

        manager.close();
        ask(1, "db:2");
        assertThat(install(manager()).plan().toString()).containsIgnoringCase("rolls");
    }

    @Test
    void anAdoptedSetIsSwitchedOverBeforeItsTemplateChanges() {
        admin.create(statefulSet(new Widget.Spec(1, "db:1")));
        cluster.await(StatefulSet.class, "db", set -> Rollout.of(set).isDone());
        options = new Apply[] {Apply.adopting()};
        ask(2, "db:2");
        assertThat(install(manager()).plan().toString()).containsIgnoringCase("rolls");
        start();

        awaitReady("Reconciled");
        assertThat(evicted()).containsExactly("db-1", "db-0", "db-2");
        assertThat(capacities()).containsExactly("2Gi", "2Gi", "2Gi");
    }

    @Test
    void anotherControllersSetOfTheSameOwnerIsLeftAlone() {
        rollOutPlainly("other");
        ask(2, "db:1");
        long before = proxy.count(WRITE.and(request -> !request.isFor("widgets")));
        start();

        awaitReady("ReconcileFailed");
        assertThat(proxy.count(WRITE.and(request -> !request.isFor("widgets")))).isEqualTo(before);
    }

    @Test
    void growthKeepsWhatOthersHaveSetAndLetsNoOtherFixedFieldChange() {
        start();
        ask(1, "db:1");
        awaitReady("Reconciled");
        serviceName = "other";
        ask(2, "db:1");
        assertThat(awaitReady("ReconcileFailed").getMessage()).contains("Forbidden");
        assertThat(capacities()).containsExactly("1Gi", "1Gi", "1Gi");

        cluster.client().apps().statefulSets().withName("db").patch(PatchContext.of(PatchType.JSON_MERGE), """
                {"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "x"}}}}}""");
        // In this order, as a retry would otherwise take the larger size.
        ask(1, "db:1");
        awaitReady("ReconcileFailed");
        serviceName = "db";
        await().until(() -> evicted().size() == 3);
        awaitReady("Reconciled");
        List<String> before = uids();
        ask(2, "db:1");
        awaitReady("Reconciled");
        assertThat(capacities()).containsExactly("2Gi", "2Gi", "2Gi");
        assertThat(uids()).isEqualTo(before);
    }

    @Test
    void aBadSpecCanBeUndoneInTheEditThatGrowsTheVolumes() {
        unhealthy.add("db:sick");
        start();
        ask(1, "db:1");
        awaitReady("Reconciled");
        ask(1, "db:sick");
        awaitReady("WaitingForHealth");

        ask(2, "db:1");
        awaitReady("Reconciled");
        assertThat(evicted()).containsExactly("db-1", "db-1");
    }

    @Test
    void theOnlyPodIsMendedInTheEditThatGrowsItsVolume() {
        replicas = 1;
        unhealthy.add("db:sick");
        start();
        ask(1, "db:sick");
        awaitReady("WaitingForHealth");

        ask(2, "db:1");
        awaitReady("Reconciled");
        assertThat(pods()).extracting(StatefulSetsTest::image).containsExactly("db:1");
    }

    @Test
    void anUndoEndsWithTheCheckToo() {
        unhealthy.add("db:sick");
        start();
        ask(1, "db:1");
        awaitReady("Reconciled");
        ask(1, "db:sick");
        awaitReady("WaitingForHealth");

        unhealthy.add("db:1");
        ask(1, "db:1");
        cluster.await(Pod.class, "db-1", pod -> image(pod).equals("db:1"));
        awaitReady("WaitingForHealth");
        unhealthy.clear();
        awaitReady("Reconciled");
    }

    @Test
    void newReplicasGetTheSizeOfTheSameEdit() {
        replicas = 0;
        Manager manager = start();
        ask(20, "db:1");
        awaitReady("Reconciled");
        manager.close();

        replicas = 3;
        ask(10, "db:1");
        start();
        awaitReady("Reconciled");
        assertThat(capacities()).containsExactly("10Gi", "10Gi", "10Gi");
    }

    @Test
    void whenNoRestartBringsHealthOnlyOnePodIsTried() {
        unhealthy.addAll(List.of("db:1", "db:2"));
        start();
        ask(1, "db:1");
        awaitReady("WaitingForHealth");

        ask(1, "db:2");
        awaitReady("WaitingForHealth");
        assertThat(evicted()).containsExactly("db-1");
    }

    @Test
    void theClaimsOfSomeoneElsesSetAreLeftAlone() {
        admin.create(statefulSet(new Widget.Spec(1, "db:1")));
        cluster.await(StatefulSet.class, "db", set -> Rollout.of(set).isDone());
        start();
        ask(2, "db:1");

        assertThat(awaitReady("ReconcileFailed").getMessage()).contains("did not make it");
        assertThat(proxy.count(WRITE.and(request -> !request.isFor("widgets")))).isZero();
    }
}
