package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LeadershipTest extends ClusterTest {
    private final Queue<String> log = new ConcurrentLinkedQueue<>();

    private Manager candidate(String name, Cluster through, Reconciler<ConfigMap> reconciler) {
        Manager manager = manager(options -> options.cluster(through).leaderElection(Replica.QUICK.withIdentity(name)));
        manager.controller(ConfigMap.class)
                .sweep(Sweep.of(
                        () -> {
                            log.add(name + " sweeps");
                            return List.of();
                        },
                        entry -> {}))
                .reconcile(reconciler);
        return manager.start();
    }

    private Lease lease() {
        return admin.fetch(Lease.class, key("test")).orElseThrow();
    }

    @Test
    void aPartitionedLeaderStopsAndRefusesWritesBeforeTheStandbyStarts() {
        create("a");
        Manager first = candidate("first", proxied(), (map, context) -> {
            log.add("first works");
            assertThatThrownBy(() -> Thread.sleep(Long.MAX_VALUE)).isInstanceOf(InterruptedException.class);
            assertThatThrownBy(() -> context.delete(map)).hasMessageContaining("no longer holds the lease");
            log.add("first is fenced");
            return Result.done();
        });
        await().until(() -> log.size() == 2);
        Manager second = candidate("second", Cluster.of(cluster.config()), (map, context) -> {
            log.add("second works");
            return Result.done();
        });
        await().until(() -> second.problems().isEmpty());
        assertThat(second.informer(ConfigMap.class).list()).as("a warm cache").hasSize(1);
        log.clear();
        proxy.inject(ANY, Fault.stall());
        await().until(() -> log.contains("second works") && log.contains("second sweeps"));
        assertThat(log).startsWith("first is fenced");
        assertThat(first.isLeader()).isFalse();
        assertThat(lease().getSpec().getLeaseTransitions()).isOne();
    }

    @Test
    void closingKeepsRenewingWhileItDrainsThenReleases() {
        create("a");
        var finish = new CompletableFuture<Result>();

        Manager first = candidate("first", proxied().withRateLimit(0.01, 20), (map, context) -> {
            log.add("first works");
            return finish.get();
        });
        await().until(() -> log.contains("first works"));
        // The rate limit is used up for minutes, which must not delay a renewal.
        var hog = new Thread(() -> assertThatThrownBy(() ->
                        IntStream.range(0, 40).forEach(i -> first.client().fetch(ConfigMap.class, key("a"))))
                .isInstanceOf(ApiException.class));
        hog.start();
        cluster.closing(hog::interrupt);
        await().until(() -> hog.getState() == Thread.State.TIMED_WAITING);
        var closing = CompletableFuture.runAsync(first::close, task -> new Thread(task).start());
        int renewals = proxy.count(WRITE);
        await().until(() -> proxy.count(WRITE) > renewals + 3);
        assertThat(closing).isNotDone();
        finish.complete(Result.done());
        closing.join();
        assertThat(lease().getSpec().getHolderIdentity()).isEmpty();
    }

    @Test
    void aNewLeaderCatchesUpBeforeItReconciles() {
        create("a");
        Manager first = candidate("first", Cluster.of(cluster.config()), (map, context) -> Result.done());
        await().until(first::isLeader);
        FaultProxy.Rule held = proxy.inject(WATCH, Fault.holdBody());
        Manager second = candidate("second", proxied(), (map, context) -> {
            log.add("saw " + context.cache(ConfigMap.class).list().size());
            return Result.done();
        });
        await().until(() -> second.problems().isEmpty());
        create("last-write-of-the-first");
        first.close();
        await().until(() -> second.isLeader() && proxy.count(LIST) > 1);
        held.close();
        await().until(() -> log.contains("saw 2"));
        assertThat(log).doesNotContain("saw 1");
    }

    @Test
    void expiryIsJudgedByTheRecordsDurationAndNotByItsClock() {
        admin.create(new LeaseBuilder()
                .withNewMetadata()
                .withName("test")
                .endMetadata()
                .withNewSpec()
                .withHolderIdentity("other")
                .withLeaseDurationSeconds(2)
                .withRenewTime(ZonedDateTime.parse("2999-01-01T00:00:00Z"))
                .endSpec()
                .build());
        long start = System.nanoTime();
        await().until(candidate("first", proxied(), (map, context) -> Result.done())::isLeader);
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(2));
    }

    @Test
    void aFrozenLeaderWritesNothingWhenItWakesAndSigtermReleasesTheLease() {
        create("a");
        Spawned first = spawn(Replica.class, kubeconfig(), cluster.namespace(), "one");
        cluster.await(ConfigMap.class, "a", map -> map.getData().containsValue("one"));
        Spawned second = spawn(Replica.class, kubeconfig(), cluster.namespace(), "second");
        first.signal("STOP");
        cluster.await(ConfigMap.class, "a", map -> map.getData().containsValue("second"));
        Heard<ConfigMap> heard = listen(informer(maps()));
        heard.expect("Added a", "Synced");
        first.signal("CONT");
        first.awaitOutput("Lost the lease");
        create("b");
        heard.expect("Added b");
        first.close();
        second.process.destroy();
        second.exit();
        assertThat(lease().getSpec().getHolderIdentity()).isEmpty();
    }

    @Test
    void takesTurnsWithKubeControllerManager() {
        Path binary = required(
                cluster.controlPlane()
                        .kubectl()
                        .flatMap(kubectl -> Programs.in(kubectl.getParent(), "kube-controller-manager")),
                "kube-controller-manager");
        Manager first = candidate("first", proxied(), (map, context) -> Result.done());
        await().until(first::isLeader);
        Spawned go = cluster.closing(new Spawned(List.of(
                binary,
                "--kubeconfig=" + kubeconfig(),
                "--controllers=ttl",
                "--secure-port=0",
                "--leader-elect-resource-name=test",
                "--leader-elect-resource-namespace=" + cluster.namespace(),
                "--leader-elect-lease-duration=6s",
                "--leader-elect-renew-deadline=4s",
                "--leader-elect-retry-period=500ms")));
        go.awaitOutput("to acquire leader lease");
        await().during(Duration.ofSeconds(7))
                .until(() -> lease().getSpec().getHolderIdentity().equals("first"));
        first.close();
        go.awaitOutput("acquired lease");
        Manager second = candidate("second", proxied(), (map, context) -> Result.done());
        await().during(Duration.ofSeconds(7)).until(() -> !second.isLeader());
        go.close();
        await().until(second::isLeader);
    }
}
