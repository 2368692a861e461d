package dev.watchkeeper.examples.database;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/check-exploration} runs it. */
@ExtendWith(ControlPlaneExtension.class)
class ExplorationTrial {
    @Test
    void findsNothing(TestCluster cluster) {
        String dashboards = cluster.newNamespace();
        Secret users = new SecretBuilder()
                .withNewMetadata()
                .withName("users")
                .endMetadata()
                .addToStringData("app", "secret")
                .build();
        Exploration.Coverage coverage = Exploration.of(
                        cluster, (manager, run) -> DbOperator.install(manager, dashboards, db -> "dump"))
                .from(
                        users,
                        DbCluster.of(
                                "orders",
                                new DbCluster.Spec("16", 1, "1Gi", null, null, false, true, false, null, null)))
                .values("spec.userSecret", "users")
                .values("spec.backups", "0 3 1 1 *", "0 4 1 1 *")
                .values("spec.statefulSet", Map.of("spec", Map.of("minReadySeconds", 5)))
                .within(Duration.ofMinutes(12))
                .run();
        assertThat(coverage.gaps()).isEmpty();
        assertThat(coverage.fields()).hasSize(10);
    }
}
