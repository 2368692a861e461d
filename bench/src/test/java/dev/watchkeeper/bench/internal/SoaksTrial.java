package dev.watchkeeper.bench.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Postgres;
import dev.watchkeeper.testkit.TestCluster;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Short runs of the soaks. {@code .ci/run} runs them. */
class SoaksTrial {
    private static ControlPlane plane;

    @BeforeAll
    static void start() {
        plane = Soaks.controlPlane();
    }

    @AfterAll
    static void stop() {
        plane.close();
    }

    @Test
    void cachesAndHandlersConvergeAfterRandomFaults() throws Exception {
        assertThat(Soaks.run(plane, "faults", 20, 7, false)).contains("20 faults (1 API server restarts)");
    }

    @Test
    void aKilledWatcherLosesAndInventsNoDelete() throws Exception {
        assertThat(Soaks.run(plane, "kills", 5, 7, false)).matches(".* [1-9]\\d* deletes delivered.*");
    }

    @Test
    void aKilledRecorderJournalsEachEventOnce() throws Exception {
        assertThat(Soaks.run(plane, "recorder", 4, 7, false)).matches("4 kills, [1-9]\\d+ Events.*");
    }

    @Test
    void shardsNeverOverlapAndLeaveNoObjectBehind(@TempDir Path scratch) throws Exception {
        try (var cluster = new TestCluster(plane)) {
            assertThat(new ShardingSoak(cluster, scratch, 6)
                            .run()
                            .get("reconciles")
                            .asInt())
                    .isGreaterThan(300);
        }
    }

    @Test
    void controllersConvergeAndLoseNoChildUnderEverythingThatUsersDo() throws Exception {
        try (Postgres available = Postgres.startIfAvailable().orElse(null)) {
            Assumptions.assumeTrue(
                    available != null || "true".equals(System.getenv("CI")), "PostgreSQL is not installed");
        }
        assertThat(Soaks.controllers(450, 7))
                .matches("450 operations, \\d+ faults, 6 quiet points, [1-9]\\d* orphans kept");
    }
}
