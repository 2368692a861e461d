package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The fixtures are stores that commit c6d8c25 wrote. Never regenerate one; add another for a new format.
 *
 * <p>{@code ledgers} has seen one ConfigMap in each of three namespaces, through the controller {@code divided} with
 * divided caches, and through the controller {@code each} in the member {@code eu}. None of them exists on the test's
 * server. {@code journal} is an indexed journal of three ConfigMaps, of which {@code kid} is owned by {@code m}.
 */
class ReleasedStateTest extends ClusterTest {
    private static final String CLUSTER = "f56c9360-415a-4814-a474-3c8a4343494b";
    private static final Watch<ConfigMap> MAPS =
            Watch.of(ConfigMap.class).in(Namespaces.all()).withLabels("fixture=yes");

    @TempDir
    Path directory;

    private final Set<String> deleted = ConcurrentHashMap.newKeySet();

    private void unpack(String fixture) throws IOException {
        try (InputStream in = new GZIPInputStream(getClass().getResourceAsStream("/c6d8c25/" + fixture + ".db.gz"))) {
            Files.copy(in, directory.resolve("state.db"));
        }
    }

    /** Both databases have the same tables, so SQLite stands in for a shared store. */
    private StateStore ledgers() throws IOException {
        unpack("ledgers");
        proxy.inject(
                request -> request.path().endsWith("/namespaces/kube-system"),
                Fault.answer(200, "{\"metadata\":{\"name\":\"kube-system\",\"uid\":\"" + CLUSTER + "\"}}"));
        SqlStore store = cluster.closing(Stores.sqlite(directory));
        return new StateStore() {
            @Override
            public Checkpoint open(String name, boolean takeOver) throws IOException {
                return store.open(name, takeOver);
            }

            @Override
            public boolean isShared() {
                return true;
            }
        };
    }

    private void awaitTheOwedDeletes(Manager manager, ControllerBuilder<ConfigMap> controller) {
        controller
                .onDeleted(last ->
                        deleted.add(last.key() + "=" + last.decode().getData().get("value")))
                .reconcile((map, context) -> Result.done());
        manager.start();
        await().untilAsserted(() ->
                assertThat(deleted).containsExactlyInAnyOrder("team-a/m=team-a", "team-b/m=team-b", "team-c/m=team-c"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"divided", "sharded", "leader", "none"})
    void theLedgersOfDividedCachesStillOweTheirDeletesInEveryMode(String mode) throws IOException {
        StateStore store = ledgers();
        Manager manager = manager(options ->
                options.store(store).sharding(Replica.QUICK).settings(Map.of("watchkeeper.election.mode", mode)::get));
        awaitTheOwedDeletes(manager, manager.controller(MAPS).named("divided"));
    }

    @Test
    void aMembersCheckpointsStillOweTheirDeletes() throws IOException {
        StateStore store = ledgers();
        Manager manager = manager(options -> options.store(store));
        manager.members().join("eu", proxied());
        awaitTheOwedDeletes(manager, manager.controller(MAPS).named("each").onEveryMember());
    }

    @Test
    void anIndexedJournalAnswersForATree() throws IOException {
        unpack("journal");
        Spawned history = spawn(Main.class, "history", "--state", directory, "cm/m", "--tree", "-o", "jsonl");
        history.output();
        assertThat(history.json())
                .extracting(record ->
                        record.path("id").asInt() + " " + record.path("type").asString() + " "
                                + record.path("name").asString())
                .containsExactly("1 ADDED m", "2 ADDED kid", "3 UPDATED kid", "4 ADDED e", "5 DELETED kid");
    }
}
