package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.testkit.Fault;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@org.junit.jupiter.api.parallel.Isolated
class ThreadsTest extends ClusterTest {
    /** The JVM's own list of threads leaves out virtual ones, so a dump is read where it can make one. */
    private static List<String> threadNames() throws Exception {
        if (Runtime.version().feature() < 21) {
            return Thread.getAllStackTraces().keySet().stream()
                    .map(thread -> thread.getId() + " " + thread.getName())
                    .toList();
        }
        Path dump = Path.of("target", "threads-" + UUID.randomUUID()).toAbsolutePath();
        ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new javax.management.ObjectName("com.sun.management:type=HotSpotDiagnostic"),
                        "dumpThreads",
                        new Object[] {dump.toString(), "TEXT_PLAIN"},
                        new String[] {"java.lang.String", "java.lang.String"});
        return Files.readAllLines(dump).stream()
                .filter(line -> line.startsWith("#"))
                .map(line -> line.replaceFirst("#(\\d+) \"([^\"]*)\".*", "$1 $2"))
                .toList();
    }

    /** The workers after a crowd of 32 are virtual, where the JVM has them. */
    @ParameterizedTest
    @ValueSource(ints = {1, 32})
    void closingLeavesNoThreadEvenWithStalledRequestsAndStuckHandlers(int crowd) throws Exception {
        create("a");
        List<String> before = threadNames();
        var entered = new CountDownLatch(3);
        Manager manager = manager(options ->
                options.leaderElection("test").listen("127.0.0.1", 0).shutdownTimeout(Duration.ofMillis(100)));
        proxy.inject(request -> request.isFor("secrets"), Fault.stall());
        manager.informer(Secret.class);
        manager.informer(ConfigMap.class).subscribe(change -> {
            entered.countDown();
            Thread.sleep(Long.MAX_VALUE);
        });
        manager.controller(Service.class).workers(crowd).reconcile((service, context) -> Result.done());
        manager.controller(ConfigMap.class).reconcile((map, context) -> {
            context.inBackground("long", () -> {
                entered.countDown();
                Thread.sleep(Long.MAX_VALUE);
                return true;
            });
            entered.countDown();
            context.fetch(Secret.class, key("x"));
            return Result.done();
        });
        manager.start();
        entered.await();
        assertThat(threadNames())
                .anyMatch(name -> name.endsWith("watchkeeper-configmap-0"))
                .anyMatch(name -> name.endsWith("watchkeeper-configmap-background"));

        manager.close();

        assertThat(threadNames())
                .filteredOn(name -> !before.contains(name))
                .noneMatch(name -> name.matches("\\d+ (watchkeeper|HTTP).*"));
    }
}
