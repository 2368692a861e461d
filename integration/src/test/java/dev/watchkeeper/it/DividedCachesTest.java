package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.shard.internal.Partitioning;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DividedCachesTest extends ClusterTest {
    private static final String FINALIZER = "example.com/divided";
    private static final Election ELECTION = Election.named("divided")
            .withTiming(Duration.ofSeconds(15), Duration.ofSeconds(10), Duration.ofMillis(500));

    private final List<String> deletions = new CopyOnWriteArrayList<>();
    private final Set<String> reconciled = ConcurrentHashMap.newKeySet();

    private Watch<ConfigMap> ours() {
        return Watch.of(ConfigMap.class).in(Namespaces.all()).withLabels("test=" + cluster.namespace());
    }

    private Manager replica(String name) {
        Manager manager = manager(options -> options.sharding(ELECTION).dividedCaches());
        manager.controller(ours())
                .finalizer(FINALIZER, (map, context) -> deletions.add("cleanup " + Key.of(map)))
                .reconcile((map, context) -> {
                    reconciled.add(name + " " + map.getMetadata().getNamespace());
                    return Result.done();
                });
        manager.informer(ours()).subscribe(change -> {
            if (change instanceof Change.Deleted<ConfigMap> deleted) {
                deletions.add("deleted " + deleted.object().key());
            }
        });
        return manager.start();
    }

    /** A namespace that a replica does not hold is refused as such. Any other failure fails the test. */
    private List<String> held(Manager replica, List<String> namespaces) {
        return namespaces.stream()
                .filter(namespace -> {
                    try {
                        return replica.informer(ours()).list(namespace).size() == 1;
                    } catch (IllegalStateException e) {
                        if (!e.getMessage()
                                .matches(".*(does not hold the namespace " + namespace
                                        + "|cannot be read before it is synced).*")) {
                            throw e;
                        }
                        return false;
                    }
                })
                .toList();
    }

    @Test
    void eachReplicaHoldsItsOwnNamespacesAndAHandOverIsNoDeletion() {
        List<String> namespaces =
                Stream.generate(cluster::newNamespace).limit(24).toList();
        for (String namespace : namespaces) {
            ConfigMap map = map("m", "x");
            map.getMetadata().setNamespace(namespace);
            map.getMetadata().getLabels().put("test", cluster.namespace());
            admin.create(map);
        }
        Manager first = replica("first");
        await().until(() -> reconciled.size() == 24);

        Manager second = replica("second");
        await().untilAsserted(() -> {
            assertThat(held(second, namespaces))
                    .isNotEmpty()
                    .doesNotContainAnyElementsOf(held(first, namespaces))
                    .allMatch(namespace -> reconciled.contains("second " + namespace));
            assertThat(held(first, namespaces).size() + held(second, namespaces).size())
                    .isEqualTo(24);
        });
        String moved = held(second, namespaces).get(0);
        assertThatThrownBy(() -> first.informer(ours()).get(moved, "m"))
                .hasMessageContaining("does not hold the namespace " + moved);
        assertThatThrownBy(() -> first.informer(ours()).list()).hasMessageContaining("everywhere()");
        Informer<ConfigMap> whole = first.informer(ours().everywhere());
        await().ignoreExceptions().until(() -> whole.list().size() == 24);
        assertThat(deletions).isEmpty();

        second.close();
        admin.delete(admin.fetch(ConfigMap.class, new Key(moved, "m")).orElseThrow());
        await().until(() -> admin.fetch(ConfigMap.class, new Key(moved, "m")).isEmpty()
                && held(first, namespaces).size() == 23);
        assertThat(deletions).contains("cleanup " + moved + "/m").allMatch(line -> line.endsWith(moved + "/m"));
    }

    @ParameterizedTest
    @CsvSource({
        "leader,sharded",
        "sharded,leader",
        "sharded,divided",
        "divided,sharded",
        "divided,leader",
        "leader,divided"
    })
    void aReplicaOfAnotherModeIsAReadyStandbyUntilTheRestHaveGone(String from, String to) {
        Map<String, Manager> replicas = new HashMap<>();
        create("a");
        for (String mode : List.of(from, to)) {
            Manager replica = manager(options ->
                    options.leaderElection(ELECTION).settings(Map.of("watchkeeper.election.mode", mode)::get));
            replica.controller(maps()).reconcile((map, context) -> {
                reconciled.add(mode);
                return Result.done();
            });
            replicas.put(mode, replica.start());
            await().until(() -> reconciled.contains(from));
        }
        int before = proxy.count(request -> request.isFor("leases"));
        await().until(() ->
                replicas.get(to).problems().isEmpty() && proxy.count(request -> request.isFor("leases")) > before + 30);
        assertThat(reconciled).containsExactly(from);
        assertThat(replicas.get(to).isLeader()).isFalse();

        replicas.get(from).close();
        await().until(() -> reconciled.contains(to));
    }

    @Test
    void numberedNamespacesSpreadOverTheShards() {
        assertThat(IntStream.range(0, 200)
                        .map(number -> Partitioning.shardOfNamespace("team-" + number))
                        .distinct()
                        .count())
                .isGreaterThan(50);
    }
}
