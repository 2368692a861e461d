package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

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

    private List<String> held(Manager replica, List<String> namespaces) {
        return namespaces.stream()
                .filter(namespace ->
                        catchThrowable(() -> assertThat(replica.informer(ours()).list(namespace))
                                        .hasSize(1))
                                == null)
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

    @Test
    void aReplicaOfTheOtherModeDoesNothingUntilTheRestHaveGone() {
        Manager whole = manager(options -> options.sharding(ELECTION)).start();
        await().until(whole::isLeader);
        Manager divided = replica("divided");

        await().untilAsserted(() ->
                assertThat(divided.problems()).anyMatch(problem -> problem.contains("keeps whole caches")));
        assertThat(whole.problems()).isEmpty();
        assertThat(divided.isLeader()).isFalse();

        whole.close();
        await().until(divided::isLeader);
    }

    @Test
    void numberedNamespacesSpreadOverTheShards() {
        assertThat(IntStream.range(0, 200)
                        .map(number -> ShardOwnership.shardOfNamespace("team-" + number))
                        .distinct()
                        .count())
                .isGreaterThan(50);
    }
}
