package dev.watchkeeper.examples.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/check-exploration} runs it. */
@ExtendWith(ControlPlaneExtension.class)
class ExplorationTrial {
    @Test
    void findsNothing(TestCluster cluster) throws Exception {
        var server = new Server(cluster.closing(PostgresOperatorTest.start()).newSchema());
        Exploration.Coverage coverage = Exploration.of(cluster, (manager, run) -> PostgresOperator.install(manager))
                .from(PostgresOperatorTest.credential(server.url()), PostgresOperatorTest.database("shop"))
                .observing(
                        run -> server.query(
                                "SELECT concat_ws(' ', rolname, rolconnlimit, datname) FROM pg_roles r LEFT JOIN pg_database ON datdba = r.oid WHERE rolname LIKE 'db%'"))
                .cleaningUp(run -> {
                    for (Sweep.Entry entry : server.entries()) {
                        server.drop(entry);
                    }
                })
                .values("spec.server", "admin")
                .within(Duration.ofMinutes(10))
                .run();
        assertThat(coverage.fields()).contains("spec.connections");
        assertThat(coverage.gaps()).noneMatch(gap -> gap.contains("budget"));
    }
}
