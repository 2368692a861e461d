package dev.watchkeeper.it;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.webhook.Webhooks;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * For tests that need a control plane to themselves, as webhook configurations are cluster-wide. They run one by one,
 * so they begin first.
 */
@Order(1)
@Execution(ExecutionMode.SAME_THREAD)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OwnPlaneTest extends ClusterTest {
    ControlPlane plane;

    String[] apiServerFlags() {
        return new String[0];
    }

    @BeforeAll
    void start() {
        plane = ControlPlane.builder()
                .withoutControllerManager()
                .apiServerFlags(apiServerFlags())
                .start();
    }

    @AfterAll
    void stop() {
        plane.close();
    }

    @Override
    TestCluster choose(TestCluster shared) {
        return shared.closing(new TestCluster(plane));
    }

    Webhooks serve(Webhooks.Builder hooks) {
        Webhooks webhooks = cluster.closing(
                hooks.listen("127.0.0.1", 0).selfIssuedAt("test", "127.0.0.1").start());
        cluster.closing(webhooks::unregister);
        return webhooks;
    }
}
