package dev.watchkeeper.examples.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controlplane.internal.Postgres;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ControlPlaneExtension.class)
class PostgresOperatorTest {
    static Postgres start() throws Exception {
        Optional<Postgres> postgres = Postgres.startIfAvailable();
        Assumptions.assumeTrue(
                postgres.isPresent() || "true".equals(System.getenv("CI")), "PostgreSQL is not installed");
        return postgres.orElseThrow();
    }

    static Secret credential(String url) {
        return new SecretBuilder()
                .withNewMetadata()
                .withName("admin")
                .endMetadata()
                .addToStringData("url", url)
                .build();
    }

    static Database database(String name) {
        var db = new Database();
        db.getMetadata().setName(name);
        db.setSpec(new Database.Spec("admin", 5));
        return db;
    }

    @Test
    void plansKeepsAndSweepsDatabases(TestCluster cluster) throws Exception {
        var server = new Server(cluster.closing(start()).newSchema());
        String strangers = "db_" + UUID.randomUUID();
        server.put(new Sweep.Entry(strangers, new Key(cluster.namespace(), "gone"), "unknown"), "it's; secret", 1);
        Manager declared = cluster.manager();
        PostgresOperator.install(declared);
        Manager manager = cluster.closing(cluster.builder()
                .cluster(Cluster.of(cluster.configWith(declared.rbacRules())))
                .build());
        PostgresOperator.install(manager);
        cluster.client().resource(credential(server.url())).create();
        Database shop = cluster.client().resource(database("shop")).create();
        String name = "db_" + shop.getMetadata().getUid();

        assertThat(manager.plan().toString()).contains("shop-login");
        assertThat(server.read(name)).isEmpty();

        manager.start();
        cluster.await(
                Database.class,
                "shop",
                db -> db.getStatus() != null && name.equals(db.getStatus().name()));
        String password = new String(
                Base64.getDecoder()
                        .decode(cluster.client()
                                .secrets()
                                .withName("shop-login")
                                .require()
                                .getData()
                                .get("password")),
                UTF_8);
        assertThat(new Server(server.url()
                                .replaceFirst("/postgres\\?.*", "/" + name + "?user=" + name + "&password=" + password))
                        .query("SELECT current_user"))
                .containsExactly(name);
        Database missed = cluster.client().resource(database("missed")).create();
        String orphan = "db_" + missed.getMetadata().getUid();
        cluster.await(
                Database.class,
                "missed",
                db -> db.getStatus() != null && orphan.equals(db.getStatus().name()));
        manager.close();
        cluster.client().resources(Database.class).withName("missed").edit(db -> {
            db.getMetadata().setFinalizers(List.of());
            return db;
        });
        cluster.client().resource(missed).delete();
        Manager next = cluster.manager();
        PostgresOperator.install(next);
        next.start();
        await().atMost(Duration.ofMinutes(1)).until(() -> server.read(orphan).isEmpty());

        cluster.client().resource(shop).delete();
        cluster.awaitGone(Database.class, "shop");
        assertThat(server.entries()).extracting(Sweep.Entry::id).containsExactly(strangers);
    }
}
