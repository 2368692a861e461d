package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controlplane.internal.Postgres;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One test stops the database, so they take turns. */
@org.junit.jupiter.api.parallel.Execution(org.junit.jupiter.api.parallel.ExecutionMode.SAME_THREAD)
class PostgresStoreTest extends StoreContract {
    private static Postgres postgres;

    @BeforeAll
    static void start() throws Exception {
        postgres = required(Postgres.startIfAvailable(), "PostgreSQL");
    }

    @AfterAll
    static void stop() throws IOException {
        if (postgres != null) {
            postgres.close();
        }
    }

    @Override
    String newLocation() throws SQLException {
        return postgres.newSchema();
    }

    @Override
    AutoCloseable breakWrites(SqlStore store) {
        postgres.stop();
        return postgres::start;
    }

    @Test
    void aWriterThatHasBeenTakenOverIsFencedOut() throws Exception {
        try (SqlStore first = Stores.open(location);
                SqlStore second = Stores.open(location);
                StateStore.Checkpoint old = first.open("a", true);
                StateStore.Checkpoint current = second.open("a", true)) {
            current.commit(Map.of("key", new byte[] {2}), 0);
            assertThatThrownBy(() -> old.commit(Map.of("key", new byte[] {1}), 0))
                    .isInstanceOf(StateException.class)
                    .hasMessageContaining("taken over");
            Map<String, byte[]> stored = new HashMap<>();
            current.load(stored::put);
            assertThat(stored.get("key")).containsExactly(2);
        }
    }

    @Test
    void theStateFollowsTheLeader() {
        ConfigMap map = create("a");
        List<Heard<ConfigMap>> heard = List.of(new Heard<>(), new Heard<>());
        List<Manager> replicas = heard.stream()
                .map(handler -> {
                    SqlStore store = cluster.closing(Stores.open(location));
                    Manager manager = manager(options -> options.store(store).leaderElection(Replica.QUICK));
                    manager.informer(maps()).subscribe(Delivery.durable("test"), handler);
                    return manager;
                })
                .toList();
        replicas.get(0).start();
        heard.get(0).expect("Added a", "Synced");
        replicas.get(1).start();
        replicas.get(0).close();
        admin.delete(map);
        await().untilAsserted(() -> assertThat(heard.get(1).lines()).containsExactlyInAnyOrder("Deleted a", "Synced"));
    }

    @Test
    void onDeletedAndSweepsFollowTheirShards() {
        List<ConfigMap> maps =
                IntStream.range(0, 12).mapToObj(i -> create("m" + i)).toList();
        Set<String> log = ConcurrentHashMap.newKeySet();
        Set<Sweep.Entry> outside = new CopyOnWriteArraySet<>(List.of(
                new Sweep.Entry("orphan", key("m0"), maps.get(0).getMetadata().getUid())));
        List<Manager> replicas = Stream.of(false, true)
                .map(works -> {
                    SqlStore store = cluster.closing(Stores.open(location));
                    Manager manager = manager(options -> options.store(store).sharding(Replica.QUICK));
                    manager.controller(ConfigMap.class)
                            .sweep(Sweep.of(() -> outside, entry -> outside.removeIf(unused -> works)))
                            .onDeleted(last -> {
                                if (!works) {
                                    throw new IOException("down");
                                }
                                log.add("deleted " + last.name());
                            })
                            .reconcile((map, context) -> {
                                log.add(map.getMetadata().getName());
                                return Result.done();
                            });
                    return manager;
                })
                .toList();
        replicas.get(0).start();
        await().until(() -> log.size() == 12);
        maps.forEach(admin::delete);
        replicas.get(1).start();
        await().until(() ->
                replicas.get(1).metrics().get("watchkeeper.shards").gauge().value() == 32);
        replicas.get(0).close();
        await().until(() -> log.size() == 24 && outside.isEmpty());
    }

    @Test
    void withDividedCachesOnDeletedFollowsItsNamespacesAndAHandOverIsNoDeletion() {
        Watch<ConfigMap> ours =
                Watch.of(ConfigMap.class).in(Namespaces.all()).withLabels("test=" + cluster.namespace());
        List<ConfigMap> maps = Stream.generate(cluster::newNamespace)
                .limit(16)
                .map(namespace -> {
                    ConfigMap map = map("m", "x");
                    map.getMetadata().setNamespace(namespace);
                    map.getMetadata().getLabels().put("test", cluster.namespace());
                    return admin.create(map);
                })
                .toList();
        Set<Key> reconciled = ConcurrentHashMap.newKeySet();
        Set<Key> deleted = ConcurrentHashMap.newKeySet();
        List<Manager> replicas = Stream.of(false, true)
                .map(works -> {
                    SqlStore store = cluster.closing(Stores.open(location));
                    Manager manager = manager(options ->
                            options.store(store).sharding(Replica.QUICK).dividedCaches());
                    manager.controller(ours)
                            .onDeleted(last -> {
                                if (!works) {
                                    throw new IOException("down");
                                }
                                deleted.add(last.key());
                            })
                            .reconcile((map, context) -> {
                                reconciled.add(Key.of(map));
                                return Result.done();
                            });
                    return manager;
                })
                .toList();
        replicas.get(0).start();
        await().until(() -> reconciled.size() == 16);
        maps.subList(0, 6).forEach(admin::delete);
        replicas.get(1).start();
        await().until(() ->
                replicas.get(1).metrics().get("watchkeeper.shards").gauge().value() == 32);
        maps.subList(6, 12).forEach(admin::delete);
        replicas.get(0).close();
        await().until(() -> deleted.size() >= 12);
        cluster.awaitQuiescence(replicas.get(1));
        assertThat(deleted)
                .containsExactlyInAnyOrderElementsOf(
                        maps.subList(0, 12).stream().map(Key::of).toList());
    }

    @Test
    void twoRecordersHandOverWithoutLoss(@TempDir Path directory) throws Exception {
        Supplier<Spawned> replica = () -> spawn(
                Main.class,
                "record",
                "cm",
                "--state",
                location,
                "--sink",
                "file:" + directory.resolve("sink"),
                "--kubeconfig",
                kubeconfig(),
                "-n",
                cluster.namespace());
        Spawned first = replica.get();
        first.awaitOutput("recording");
        Spawned second = replica.get();
        IntStream.range(0, 20).forEach(i -> create("m" + i));
        first.close();
        IntStream.range(20, 40).forEach(i -> create("m" + i));
        second.awaitOutput("recording");
        await().untilAsserted(() ->
                assertThat(Files.readString(directory.resolve("sink"))).contains("\"m39\""));
        Spawned history = spawn(Main.class, "history", "--state", location, "-o", "jsonl", "--type", "added");
        history.output();
        assertThat(history.json())
                .extracting(record -> record.get("name").asString())
                .hasSize(40)
                .doesNotHaveDuplicates();
        assertThat(Files.readAllLines(directory.resolve("sink")))
                .containsAll(history.out().lines().toList());
        assertThat(first.toString() + second + history)
                .doesNotContain(location.replaceFirst(".*password=([^&]*).*", "$1"));
    }
}
