package dev.watchkeeper.examples.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Two control planes and one PostgreSQL server. The first cluster is lost, and the second gets its backup. */
@ExtendWith(ControlPlaneExtension.class)
class RestoreTest {
    private static final List<String> NAMES = List.of("early", "paused", "late", "released");
    private static final String PAUSED = "postgres.example.com/paused";

    private static final String STABLE_UID = "watchkeeper.dev/stable-uid";

    private Server server;
    private String namespace;

    @Test
    void restoredObjectsReadTheirOldRowsInWhateverOrderTheyComeBack(TestCluster lost) throws Exception {
        server = new Server(lost.closing(PostgresOperatorTest.start()).newSchema());
        namespace = lost.namespace();
        lost.client().resource(PostgresOperatorTest.credential(server.url())).create();
        NAMES.forEach(name ->
                lost.client().resource(PostgresOperatorTest.database(name)).create());
        makeAsTheReleaseDid(database(lost.client(), "released"));
        try (Manager first = operate(lost)) {
            for (String name : List.of("early", "paused", "late")) {
                execute(login(lost.client(), name), "CREATE TABLE notes AS SELECT '" + name + "' AS note");
            }
            assertThat(rows(lost.client(), "released")).containsExactly("released");
            assertThat(first.findings()).isEmpty();
        }

        List<GenericKubernetesResource> backup = backUp(lost.client());

        try (ControlPlane plane =
                        ControlPlane.builder().withoutControllerManager().start();
                var other = new TestCluster(plane)) {
            KubernetesClient client = other.client();
            CustomResourceDefinition crd = lost.client()
                    .apiextensions()
                    .v1()
                    .customResourceDefinitions()
                    .withName("databases.postgres.example.com")
                    .require();
            crd.getMetadata().setManagedFields(List.of());
            plane.installCrd(reset(crd));
            client.resource(new NamespaceBuilder()
                            .withNewMetadata()
                            .withName(namespace)
                            .endMetadata()
                            .build())
                    .create();
            Manager second = operate(other);
            backup.stream()
                    .filter(object -> object.getMetadata().getName().equals("paused"))
                    .forEach(object -> object.getMetadata().getAnnotations().put(PAUSED, "true"));
            Predicate<GenericKubernetesResource> late = object ->
                    List.of("late", "released").contains(object.getMetadata().getName());

            backup.stream().filter(late.negate()).forEach(object -> restore(client, object));
            assertThat(rows(client, "early")).containsExactly("early");
            await().atMost(Duration.ofMinutes(1))
                    .untilAsserted(() -> assertThat(second.findings())
                            .anySatisfy(finding -> assertThat(finding.code() + finding.evidence())
                                    .contains("leftover-entry", "/late", "/released")));

            backup.stream().filter(late).forEach(object -> restore(client, object));
            client.resources(Database.class)
                    .inNamespace(namespace)
                    .withName("paused")
                    .edit(db -> {
                        db.getMetadata().getAnnotations().remove(PAUSED);
                        return db;
                    });
            for (String name : NAMES) {
                assertThat(rows(client, name)).containsExactly(name);
                assertThat(client.secrets()
                                .inNamespace(namespace)
                                .withName(name + "-login")
                                .require()
                                .getMetadata()
                                .getOwnerReferences())
                        .extracting(OwnerReference::getUid)
                        .containsExactly(database(client, name).getMetadata().getUid());
            }

            // The old cluster was not lost after all, and someone clears it out while its operator is away.
            lost.client().resources(Database.class).delete();
            operate(lost);
            NAMES.forEach(name -> lost.awaitGone(Database.class, name));
            assertThat(rows(client, "early")).containsExactly("early");
            assertThat(server.entries()).hasSize(NAMES.size());
        }
    }

    @Test
    void neitherANewObjectNorACopyNorAForgeryGetsAnothersDatabase(TestCluster cluster) throws Exception {
        server = new Server(cluster.closing(PostgresOperatorTest.start()).newSchema());
        namespace = cluster.namespace();
        KubernetesClient client = cluster.client();
        client.resource(PostgresOperatorTest.credential(server.url())).create();
        client.resource(PostgresOperatorTest.database("shop")).create();
        operate(cluster);
        String shops = nameOf(client, "shop");
        String annotation =
                database(client, "shop").getMetadata().getAnnotations().get(STABLE_UID);

        for (String name : List.of("copy", "forgery")) {
            Database db = PostgresOperatorTest.database(name);
            db.getMetadata()
                    .setAnnotations(Map.of(
                            STABLE_UID, name.equals("copy") ? annotation : annotation.replace("/shop", "/forgery")));
            client.resource(db).create();
        }

        assertThat(nameOf(client, "copy")).isNotEqualTo(shops);
        cluster.await(
                Database.class, "forgery", db -> String.valueOf(db.getStatus()).contains("belongs to another object"));
        client.resources(Database.class).withName("forgery").delete();
        cluster.awaitGone(Database.class, "forgery");
        assertThat(server.read(shops)).isNotEmpty();

        client.resources(Database.class).withName("shop").delete();
        cluster.awaitGone(Database.class, "shop");
        cluster.awaitGone(Secret.class, "shop-login");
        client.resource(PostgresOperatorTest.database("shop")).create();
        assertThat(nameOf(client, "shop")).isNotEqualTo(shops);
    }

    private Manager operate(TestCluster cluster) {
        Manager declared = cluster.manager();
        PostgresOperator.install(declared);
        Manager manager = cluster.closing(cluster.builder()
                .cluster(Cluster.of(cluster.configWith(declared.rbacRules())))
                .namespaces(Namespaces.of(namespace))
                .build());
        PostgresOperator.install(manager);
        return manager.start();
    }

    /** Commit 17030bc named a database by its object's UID, and left that out of the comment. */
    private void makeAsTheReleaseDid(Database db) throws SQLException {
        String name = "db_" + db.getMetadata().getUid();
        execute(
                server,
                "CREATE ROLE \"" + name + "\" LOGIN PASSWORD 'old'; COMMENT ON ROLE \"" + name + "\" IS '" + Key.of(db)
                        + "'");
        execute(server, "CREATE DATABASE \"" + name + "\" OWNER \"" + name + "\"");
        execute(as(name, "old"), "CREATE TABLE notes AS SELECT 'released' AS note");
    }

    private static void execute(Server on, String sql) throws SQLException {
        try (var connection = DriverManager.getConnection(on.url());
                var statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    /** Everything in the namespace, in Velero's order, and even the Leases that Velero would leave out. */
    private List<GenericKubernetesResource> backUp(KubernetesClient client) {
        return Stream.of("v1 Secret", "coordination.k8s.io/v1 Lease", "postgres.example.com/v1 Database")
                .map(kind -> kind.split(" ", 2))
                .flatMap(kind -> client.genericKubernetesResources(kind[0], kind[1]).list().getItems().stream()
                        .map(object -> object.edit()
                                .withApiVersion(kind[0])
                                .withKind(kind[1])
                                .build()))
                .toList();
    }

    /** Velero creates the object without its status, and then puts the field managers back. */
    private static void restore(KubernetesClient client, GenericKubernetesResource saved) {
        saved.getAdditionalProperties().remove("status");
        var place = client.resource(reset(saved));
        place.create();
        place.patch(
                PatchContext.of(PatchType.JSON_MERGE),
                client.getKubernetesSerialization()
                        .asJson(Map.of(
                                "metadata",
                                Map.of("managedFields", saved.getMetadata().getManagedFields()))));
    }

    private static <T extends HasMetadata> T reset(T object) {
        object.setMetadata(object.getMetadata()
                .edit()
                .withUid(null)
                .withResourceVersion(null)
                .withGeneration(null)
                .withCreationTimestamp(null)
                .withOwnerReferences(List.of())
                .build());
        return object;
    }

    private Database database(KubernetesClient client, String name) {
        return client.resources(Database.class)
                .inNamespace(namespace)
                .withName(name)
                .require();
    }

    private String nameOf(KubernetesClient client, String name) {
        return await().atMost(Duration.ofMinutes(1))
                .until(() -> database(client, name).getStatus(), status -> status != null && status.name() != null)
                .name();
    }

    /** As an application would: by the name in the status, and the password in the Secret. */
    private Server login(KubernetesClient client, String name) {
        String database = nameOf(client, name);
        Secret secret = client.secrets()
                .inNamespace(namespace)
                .withName(name + "-login")
                .require();
        return as(
                database, new String(Base64.getDecoder().decode(secret.getData().get("password")), UTF_8));
    }

    private Server as(String name, String password) {
        return new Server(
                server.url().replaceFirst("/postgres\\?.*", "/" + name + "?user=" + name + "&password=" + password));
    }

    private List<String> rows(KubernetesClient client, String name) throws SQLException {
        return login(client, name).query("SELECT note FROM notes");
    }
}
