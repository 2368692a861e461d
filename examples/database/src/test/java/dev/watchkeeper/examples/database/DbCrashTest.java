package dev.watchkeeper.examples.database;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.TestCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ControlPlaneExtension.class)
class DbCrashTest {
    @Test
    void anyCrashOnTheWayUpEndsTheSame(TestCluster cluster) {
        String dashboards = cluster.newNamespace();
        var spec = new DbCluster.Spec("16", 1, "1Gi", null, null, false, true, false, null, null);
        int faults = CrashTest.of(cluster, (manager, run) -> new DbReconciler(dashboards).install(manager))
                .step(run -> run.client().apply(DbCluster.of("orders", spec)))
                .ignoring("/data/password")
                .run();
        assertThat(faults).isGreaterThan(15);
    }
}
