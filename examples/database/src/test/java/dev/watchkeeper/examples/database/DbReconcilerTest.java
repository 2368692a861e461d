package dev.watchkeeper.examples.database;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.testkit.InMemoryCluster;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The reconcilers' decisions, with no server. */
class DbReconcilerTest {
    private final InMemoryCluster cluster =
            InMemoryCluster.running(manager -> DbOperator.install(manager, "monitoring", key -> "dumps/" + key));

    @AfterEach
    void close() {
        cluster.close();
    }

    private static DbCluster orders(String userSecret) {
        return DbCluster.of(
                "orders",
                new DbCluster.Spec("16", 3, "1Gi", userSecret, "db.example.com", false, true, false, null, null));
    }

    @Test
    void trafficComesOnlyAfterThePodsAndTheMigration() throws Exception {
        DbCluster db = cluster.give(orders(null));
        assertThat(cluster.reconcile(db).reason()).contains("WaitingForPods");

        cluster.markReady(StatefulSet.class, "orders");
        assertThat(cluster.reconcile(db).reason()).contains("Migrating");
        assertThat(cluster.get(Ingress.class, "orders")).isEmpty();

        cluster.markReady(Job.class, "orders-migrate");
        cluster.reconcile(db);
        assertThat(cluster.writes())
                .map(Object::toString)
                .containsExactly("apply Ingress default/orders", "apply DbCluster default/orders status");

        cluster.reconcile(db);
        assertThat(cluster.writes()).isEmpty();
    }

    @Test
    void aMissingSecretIsNamedAndNothingStarts() throws Exception {
        assertThat(cluster.reconcile(cluster.give(orders("users"))).message()).contains("users");
        assertThat(cluster.get(StatefulSet.class, "orders")).isEmpty();
    }

    @Test
    void aBackupWaitsForItsDatabase() throws Exception {
        assertThat(cluster.reconcile(cluster.give(Backup.of("nightly", "orders")))
                        .reason())
                .contains("Pending");
    }

    @Test
    void conversionLosesNothing() {
        assertThat(DbClusterAlpha.FIELDS.down(orders("users")).getSpec().instances())
                .isEqualTo(3);
        assertThat(DbClusterAlpha.FIELDS.up(DbClusterAlpha.FIELDS.down(orders("users"))))
                .isEqualTo(orders("users"));
    }
}
