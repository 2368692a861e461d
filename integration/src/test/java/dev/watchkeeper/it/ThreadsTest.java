package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.testkit.Fault;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

@org.junit.jupiter.api.parallel.Isolated
class ThreadsTest extends ClusterTest {
    @Test
    void closingLeavesNoThreadEvenWithStalledRequestsAndStuckHandlers() throws Exception {
        create("a");
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        var entered = new CountDownLatch(2);
        Manager manager = manager(options ->
                options.leaderElection("test").listen("127.0.0.1", 0).shutdownTimeout(Duration.ofMillis(100)));
        proxy.inject(request -> request.isFor("secrets"), Fault.stall());
        manager.informer(Secret.class);
        manager.informer(ConfigMap.class).subscribe(change -> {
            entered.countDown();
            Thread.sleep(Long.MAX_VALUE);
        });
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            entered.countDown();
            context.fetch(Secret.class, key("x"));
            return Result.done();
        });
        manager.start();
        entered.await();
        manager.close();
        assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> !before.contains(thread))
                .extracting(Thread::getName)
                .noneMatch(name -> name.startsWith("watchkeeper") || name.startsWith("HTTP"));
    }
}
