package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What every store must do, seen through informers and controllers. */
abstract class StoreContract extends ClusterTest {
    String location;

    abstract String newLocation() throws Exception;

    /** Makes writes fail for real, until the result is closed. */
    abstract AutoCloseable breakWrites(SqlStore store) throws Exception;

    @BeforeEach
    void locate() throws Exception {
        location = newLocation();
    }

    /** One life of a process: it runs until it is synced, and must hear exactly these lines. */
    <T extends HasMetadata> List<Change<T>> life(Watch<T> watch, String... expected) throws InterruptedException {
        var heard = new Heard<T>();
        try (SqlStore store = Stores.open(location);
                Informer<T> informer = Informer.open(proxied().withStallTimeout(STALL), watch, store)) {
            assertThat(informer.subscribe(Delivery.durable("test"), heard).awaitSync(MINUTE))
                    .isTrue();
        }
        assertThat(heard.lines()).containsExactly(expected);
        return heard.changes;
    }

    void loseHistory() {
        proxy.inject(WATCH, Fault.answer(200, EXPIRED), 1);
    }

    int count(SqlStore store, String from) throws IOException {
        return store.transaction(sql -> {
            try (Statement statement = sql.createStatement();
                    ResultSet row = statement.executeQuery("SELECT count(*) FROM " + from)) {
                return row.next() ? row.getInt(1) : -1;
            }
        });
    }

    @Test
    void withHistoryEveryChangeIsDeliveredAndNothingTwice() throws Exception {
        create("kept");
        ConfigMap gone = create("gone");
        life(maps(), "Added gone", "Added kept", "Synced");
        admin.delete(create("brief"));
        admin.delete(gone);
        life(maps(), "Added brief", "Deleted brief", "Deleted gone", "Synced");
        life(maps(), "Synced");
        try (SqlStore store = Stores.open(location)) {
            assertThat(count(store, "watchkeeper_entries WHERE name LIKE 'o%'"))
                    .as("its size follows the live objects")
                    .isOne();
        }
    }

    @Test
    void withoutHistoryAGapPrecedesWhatCanBeInferred() throws Exception {
        Watch<ConfigMap> watch = maps().withLabels("side=in");
        List<ConfigMap> all = Stream.of("changed", "kept", "leaver", "reborn")
                .map(this::create)
                .toList();
        life(watch, "Added changed", "Added kept", "Added leaver", "Added reborn", "Synced");
        label(all.get(0), "x", "y");
        admin.delete(all.get(3));
        admin.create(map("reborn", "second"));
        loseHistory();
        List<Change<ConfigMap>> heard =
                life(watch, "Gap", "Deleted reborn?", "Updated changed?", "Added reborn?", "Synced");
        assertThat(((Change.Deleted<ConfigMap>) heard.get(1)).object().decode().getData())
                .containsEntry("value", "first");
        label(all.get(2), "side", "out");
        loseHistory();
        life(watch, "Gap", "LEFT_SCOPE leaver?", "Synced");
    }

    @Test
    void anAddThatWasSeenButNotAcknowledgedStillGetsItsDelete() throws Exception {
        life(maps(), "Synced");
        ConfigMap map = create("a");
        var attempts = new AtomicInteger();
        try (SqlStore store = Stores.open(location);
                Informer<ConfigMap> informer = Informer.open(proxied(), maps(), store)) {
            informer.subscribe(Delivery.durable("test"), change -> {
                attempts.incrementAndGet();
                throw new IOException("dies half-way");
            });
            await().until(() ->
                    attempts.get() > 1 && informer.problem().orElse("").contains("dies half-way"));
        }
        admin.delete(map);
        loseHistory();
        life(maps(), "Gap", "Deleted a?", "Synced");
    }

    @Test
    void anEnormousOwnerNameAndAStrayInterruptStopNothing() throws Exception {
        String name = "n".repeat(5 * 16_384);
        ConfigMap odd = admin.create(map("odd", "")
                .edit()
                .editMetadata()
                .addNewOwnerReference()
                .withApiVersion("absent.example.com/v1")
                .withKind("Absent")
                .withName(name)
                .withUid("u")
                .endOwnerReference()
                .endMetadata()
                .build());
        try (SqlStore store = Stores.open(location);
                Informer<ConfigMap> informer = Informer.open(proxied(), maps(), store)) {
            assertThat(informer.subscribe(
                                    Delivery.durable("test"),
                                    change -> Thread.currentThread().interrupt())
                            .awaitSync(MINUTE))
                    .isTrue();
        }
        admin.delete(odd);
        loseHistory();
        assertThat(((Change.Deleted<ConfigMap>)
                                life(maps(), "Gap", "Deleted odd?", "Synced").get(1))
                        .object()
                        .owners()
                        .get(0)
                        .name())
                .isEqualTo(name);
    }

    @Test
    void aRestoredCacheIsNotSyncedUntilItIsProven() throws Exception {
        ConfigMap old = create("old");
        create("kept");
        try (SqlStore store = Stores.open(location)) {
            try (Informer<ConfigMap> informer = Informer.open(proxied(), maps(), store)) {
                assertThat(informer.awaitSync(MINUTE)).isTrue();
            }
            admin.delete(old);
            FaultProxy.Rule held = proxy.inject(request -> request.isFor("configmaps"), Fault.holdBody());
            Manager manager = manager(options -> options.store(store));
            Heard<ConfigMap> heard = listen(manager.informer(maps()));
            manager.start();
            await().ignoreExceptions()
                    .until(() -> manager.metrics()
                                    .get("watchkeeper.informer.objects")
                                    .gauge()
                                    .value()
                            == 2);
            assertThat(manager.problems()).isNotEmpty();
            assertThat(heard.lines()).isEmpty();
            held.close();
            heard.expect("Added kept", "Synced");
            manager.close();
        }
    }

    @Test
    void anotherScopeIsRefusedUntilTheStateIsReset() throws Exception {
        create("a");
        life(maps(), "Added a", "Synced");
        assertThatThrownBy(() -> life(maps().withLabels("side=out")))
                .isInstanceOf(StateException.class)
                .hasMessageContaining("labels=side=out");
        life(maps(), "Synced");
        try (SqlStore store = Stores.open(location)) {
            store.reset("");
        }
        life(maps().withLabels("side=out"), "Synced");
    }

    @Test
    void onDeletedSurvivesRestartsUntilItHasSucceeded() throws Exception {
        ConfigMap doomed = create("doomed");
        create("kept");
        Queue<String> log = new ConcurrentLinkedQueue<>();
        for (String life : List.of("first", "failing", "working", "last")) {
            try (SqlStore store = Stores.open(location);
                    Manager manager = manager(options -> options.store(store))) {
                manager.controller(ConfigMap.class)
                        .onDeleted(last -> {
                            log.add(life + " hears of " + last.name());
                            if (life.equals("failing")) {
                                throw new IOException("down");
                            }
                        })
                        .reconcile((map, context) -> {
                            log.add(life + " reconciles " + map.getMetadata().getName());
                            return Result.done();
                        });
                manager.start();
                await().until(() -> log.contains(life + " reconciles kept")
                        && (life.equals("last")
                                || log.contains(
                                        life + (life.equals("first") ? " reconciles doomed" : " hears of doomed"))));
                if (life.equals("last")) {
                    cluster.awaitQuiescence(manager);
                }
            }
            admin.delete(doomed);
        }
        assertThat(log)
                .filteredOn(line -> line.contains("hears"))
                .containsOnly("failing hears of doomed", "working hears of doomed")
                .containsOnlyOnce("working hears of doomed");
    }

    @Test
    void secretsAreStoredWithoutValuesAndFetchedAgain() throws Exception {
        Watch<Secret> secrets = Watch.of(Secret.class).in(cluster.namespace());
        List<Secret> all = IntStream.range(0, 8)
                .mapToObj(i -> admin.create(new SecretBuilder()
                        .withNewMetadata()
                        .withName("s" + i)
                        .addToAnnotations("copy", "hunter2")
                        .endMetadata()
                        .addToStringData("password", "hunter2")
                        .build()))
                .toList();
        life(
                secrets,
                Stream.concat(IntStream.range(0, 8).mapToObj(i -> "Added s" + i), Stream.of("Synced"))
                        .toArray(String[]::new));
        admin.delete(all.get(0));
        loseHistory();
        assertThat(((Change.Deleted<Secret>)
                                life(secrets, "Gap", "Deleted s0?", "Synced").get(1))
                        .object()
                        .json())
                .asString(UTF_8)
                .contains("s0")
                .doesNotContain("hunter2", "password");
        try (SqlStore store = Stores.open(location)) {
            for (int life = 0; life < 2; life++) {
                try (Informer<Secret> informer = Informer.open(proxied(), secrets, store)) {
                    assertThat(informer.awaitSync(MINUTE)).isTrue();
                    assertThat(informer.list())
                            .hasSize(7)
                            .allMatch(secret -> secret.decode().getData().containsKey("password"));
                }
            }
            assertThat(count(store, "watchkeeper_entries WHERE name LIKE 'dictionary%'"))
                    .isZero();
        }
    }

    @Test
    void aSecondWriterIsRefusedByNameAndANewerFormatByNumber() throws Exception {
        try (SqlStore store = Stores.open(location);
                StateStore.Checkpoint unused = store.open("a", false)) {
            assertThatThrownBy(() -> {
                        try (SqlStore second = Stores.open(location)) {
                            second.open("a", false);
                        }
                    })
                    .isInstanceOf(StateException.class)
                    .hasMessageContaining("process " + ProcessHandle.current().pid() + "@");
            store.transaction(sql -> execute(sql, "UPDATE watchkeeper_format SET version = 2"));
        }
        assertThatThrownBy(() -> life(maps()))
                .isInstanceOf(StateException.class)
                .hasMessageContaining("format 2");
    }

    @Test
    void aDamagedEntryIsReportedAndKept() throws Exception {
        create("a");
        life(maps(), "Added a", "Synced");
        try (SqlStore store = Stores.open(location)) {
            store.transaction(sql -> execute(
                    sql, "UPDATE watchkeeper_entries SET content = substr(content, 1, 40) WHERE name LIKE 'object%'"));
        }
        for (int attempt = 0; attempt < 2; attempt++) {
            assertThatThrownBy(() -> life(maps()))
                    .isInstanceOf(StateException.class)
                    .hasMessageContaining("checksum");
        }
    }

    @Test
    void aStoreThatCannotWriteTurnsHealthRedAndRecovers() throws Exception {
        var heard = new Heard<ConfigMap>();
        byte[] noise = new byte[100_000];
        new Random(1).nextBytes(noise);
        try (SqlStore store = Stores.open(location);
                Informer<ConfigMap> informer = Informer.open(proxied(), maps(), store)) {
            informer.subscribe(Delivery.durable("test"), heard);
            heard.expect("Synced");
            try (AutoCloseable unused = breakWrites(store)) {
                admin.create(map("large", HexFormat.of().formatHex(noise)));
                await().until(() -> informer.problem().orElse("").contains("cannot store"));
            }
            heard.expect("Added large");
            await().until(() -> informer.problem().isEmpty());
        }
        life(maps(), "Synced");
    }

    @Test
    void aLedgerThatCannotBeLoadedIsAFailedCheckUntilItCan() throws Exception {
        var away = new AtomicBoolean(true);
        try (SqlStore store = Stores.open(location);
                Manager manager = manager(options -> options.store((name, takeOver) -> {
                    if (away.get() && name.contains("audit")) {
                        throw new IOException("the disk is away");
                    }
                    return store.open(name, takeOver);
                }))) {
            manager.controller(ConfigMap.class)
                    .named("audit")
                    .onDeleted(last -> {})
                    .reconcile((map, context) -> Result.done());
            manager.start();
            await().untilAsserted(() ->
                    assertThat(manager.problems()).containsExactly("audit: cannot load the ledger: the disk is away"));
            assertThat(manager.findings())
                    .extracting(finding -> finding.code() + " " + finding.subject())
                    .contains("failed-check audit");
            away.set(false);
            await().until(() -> manager.problems().isEmpty());
        }
    }

    static boolean execute(Connection sql, String text) throws SQLException {
        try (Statement statement = sql.createStatement()) {
            return statement.execute(text);
        }
    }
}
