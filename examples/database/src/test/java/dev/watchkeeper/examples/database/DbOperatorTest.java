package dev.watchkeeper.examples.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controlplane.PodBehavior;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.testkit.WithWorkloads;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBinding;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The whole operator under its derived role, on simulated nodes. */
@WithWorkloads
class DbOperatorTest {
    private final AtomicInteger dumps = new AtomicInteger();
    private TestCluster cluster;
    private String dashboards;

    @BeforeEach
    void start(TestCluster cluster) {
        this.cluster = cluster;
        dashboards = cluster.newNamespace();
        BackupReconciler.Dumper dumper = key -> "dump-" + dumps.incrementAndGet();
        Manager declared = cluster.manager();
        DbOperator.install(declared, dashboards, dumper);
        Manager manager = cluster.closing(cluster.builder()
                .cluster(Cluster.of(cluster.configWith(declared.rbacRules())))
                .build());
        DbOperator.install(manager, dashboards, dumper);
        manager.start();
    }

    private void ask(String version, String storage, boolean extras) {
        var spec = new DbCluster.Spec(
                version, 2, storage, "users", extras ? "db.example.com" : null, !extras, extras, extras, null, null);
        cluster.client().resource(DbCluster.of("orders", spec)).serverSideApply();
    }

    private void giveUsers(String password) {
        cluster.client()
                .resource(new SecretBuilder()
                        .withNewMetadata()
                        .withName("users")
                        .endMetadata()
                        .addToStringData("app", password)
                        .build())
                .serverSideApply();
    }

    private DbCluster awaitReady() {
        return cluster.await(DbCluster.class, "orders", db -> Rollout.of(db).isDone());
    }

    private String uid(Class<? extends HasMetadata> type, String name) {
        return cluster.await(type, name, any -> true).getMetadata().getUid();
    }

    @Test
    void aDatabaseComesUpGrowsIsBackedUpAndLeavesNothing() {
        giveUsers("one");
        ask("16", "1Gi", true);
        cluster.client().resource(Backup.of("nightly", "orders")).create();
        assertThat(awaitReady().getStatus().conditions())
                .extracting(Condition::getReason)
                .contains("NoCrd");
        assertThat(cluster.await(
                                Backup.class,
                                "nightly",
                                backup -> Rollout.of(backup).isDone())
                        .getStatus()
                        .location())
                .isEqualTo("dump-1");
        String global = cluster.namespace() + ".orders";
        var binding = cluster.client().resources(ClusterRoleBinding.class).withName(global);
        binding.delete();
        cluster.await(ClusterRoleBinding.class, global, repaired -> true);
        String pod = uid(Pod.class, "orders-0");
        String password = uid(Secret.class, "orders-admin");

        ask("16", "2Gi", false);
        awaitReady();
        cluster.await(
                PersistentVolumeClaim.class,
                "data-orders-1",
                claim -> claim.getStatus().getCapacity().get("storage").equals(new Quantity("2Gi")));
        cluster.await(
                Service.class,
                "orders",
                service -> service.getSpec().getClusterIP().equals("None"));
        cluster.awaitGone(Ingress.class, "orders");
        cluster.awaitGone(PodDisruptionBudget.class, "orders");
        assertThat(uid(Pod.class, "orders-0")).as("growing restarts nothing").isEqualTo(pod);

        giveUsers("two");
        cluster.await(
                Pod.class, "orders-0", rolled -> !rolled.getMetadata().getUid().equals(pod));
        ask("17", "2Gi", false);
        assertThat(awaitReady().schemaVersion()).isEqualTo("17");
        assertThat(uid(Secret.class, "orders-admin")).isEqualTo(password);

        cluster.client().resources(DbCluster.class).withName("orders").delete();
        cluster.awaitGone(DbCluster.class, "orders");
        assertThat(cluster.client().pods().withLabel(Children.LABEL).list().getItems())
                .isEmpty();
        cluster.awaitGone(PersistentVolumeClaim.class, "data-orders-0");
        assertThat(binding.get()).isNull();
        assertThat(cluster.client()
                        .configMaps()
                        .inNamespace(dashboards)
                        .withName(global)
                        .get())
                .isNull();
        assertThat(dumps).hasValue(1);
    }

    @Test
    void aFailedMigrationStallsUntilTheNextVersion() {
        cluster.simulate(
                pod -> pod.getMetadata().getName().contains("migrate")
                        && pod.getSpec().getContainers().get(0).getImage().endsWith(":16"),
                PodBehavior.FAIL);
        giveUsers("one");
        ask("16", "1Gi", true);
        assertThat(Rollout.of(cluster.await(
                                DbCluster.class, "orders", db -> Rollout.of(db).isFailed()))
                        .why())
                .contains("orders-migrate");
        assertThat(cluster.client().resources(Ingress.class).list().getItems()).isEmpty();

        ask("17", "1Gi", true);
        assertThat(awaitReady().schemaVersion()).isEqualTo("17");
    }

    @Test
    void anOrphanedDatabaseKeepsItsVolumes() {
        giveUsers("one");
        ask("16", "1Gi", false);
        cluster.client()
                .resource(awaitReady())
                .withPropagationPolicy(DeletionPropagation.ORPHAN)
                .delete();
        cluster.awaitGone(DbCluster.class, "orders");
        assertThat(cluster.client().persistentVolumeClaims().list().getItems())
                .hasSize(2)
                .noneMatch(HasMetadata::isMarkedForDeletion);
        assertThat(cluster.client().configMaps().inNamespace(dashboards).list().getItems())
                .hasSize(1);
    }

    @Test
    void backupsFollowTheirScheduleAndAnOverrideReachesThePods() {
        Map<String, Object> override = Map.of(
                "spec",
                Map.of("template", Map.of("spec", Map.of("containers", List.of(Map.of("name", "db", "tty", true))))));
        cluster.client()
                .resource(DbCluster.of(
                        "orders",
                        new DbCluster.Spec("16", 1, "1Gi", null, null, false, false, false, "@yearly", override)))
                .create();
        awaitReady();
        assertThat(cluster.await(Pod.class, "orders-0", any -> true)
                        .getSpec()
                        .getContainers()
                        .get(0)
                        .getTty())
                .isTrue();

        cluster.advance(Duration.ofDays(366));
        await().atMost(Duration.ofMinutes(1)).until(() -> dumps.get() == 1);
    }
}
