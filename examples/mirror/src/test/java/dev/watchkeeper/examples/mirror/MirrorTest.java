package dev.watchkeeper.examples.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class MirrorTest {
    private static ControlPlane start() {
        return ControlPlane.builder().withoutControllerManager().start();
    }

    private static void eventually(org.awaitility.core.ThrowingRunnable assertion) {
        await().atMost(Duration.ofMinutes(1)).untilAsserted(assertion);
    }

    private static String value(ControlPlane plane, String name) {
        ConfigMap map = plane.client()
                .configMaps()
                .inNamespace("default")
                .withName(name)
                .get();
        return map == null ? null : map.getData().get("value");
    }

    private static void put(ControlPlane plane, String name, String value, String... labels) {
        var map = new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .addToData("value", value)
                .build();
        Arrays.stream(labels).forEach(label -> map.getMetadata().getLabels().put(label, "yes"));
        plane.client().resource(map).inNamespace("default").forceConflicts().serverSideApply();
    }

    private static void enrol(TestCluster hub, String name, String kubeconfig) {
        hub.client()
                .resource(new SecretBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .addToLabels(Mirror.MEMBER, "yes")
                        .endMetadata()
                        .addToData("kubeconfig", Base64.getEncoder().encodeToString(kubeconfig.getBytes(UTF_8)))
                        .build())
                .serverSideApply();
    }

    private static String kubeconfig(TestCluster member, List<PolicyRule> rules) throws IOException {
        return Files.readString(member.controlPlane().kubeconfig(member.configWith(rules)));
    }

    @Test
    void copiesFollowTheHubWhileOneMemberIsStoppedAndAnotherLeaves() throws Exception {
        try (ControlPlane home = start();
                ControlPlane east = start();
                ControlPlane west = start();
                var hub = new TestCluster(home);
                var inEast = new TestCluster(east);
                var inWest = new TestCluster(west)) {
            UnaryOperator<Manager.Builder> options = builder -> builder.namespaces(Namespaces.of("default"))
                    .leaderElection("mirror")
                    .diagnoseAfter(Duration.ofSeconds(1));
            Manager declared = hub.closing(options.apply(hub.builder()).build());
            Mirror.install(declared);
            Manager manager =
                    hub.closing(options.apply(hub.builder().cluster(Cluster.of(hub.configWith(declared.rbacRules()))))
                            .build());
            Mirror.install(manager);
            enrol(hub, "east", kubeconfig(inEast, List.of()));
            enrol(hub, "west", kubeconfig(inWest, declared.members().rbacRules()));
            enrol(
                    hub,
                    "plugin",
                    "{contexts: [{name: a, context: {cluster: a, user: a}}], clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}], users: [{name: a, user: {exec: {command: 'true'}}}]}");
            put(home, "a", "1", Mirror.COPY);
            put(home, "b", "1", Mirror.COPY);
            manager.start();

            eventually(() -> {
                assertThat(value(west, "a")).isEqualTo("1");
                assertThat(manager.findings())
                        .extracting(finding ->
                                finding.code() + " " + finding.subject().replaceFirst(".*@", "@"))
                        .contains("forbidden-watch @east", "unusable-kubeconfig plugin");
            });
            hub.client().secrets().withName("plugin").delete();
            enrol(hub, "east", kubeconfig(inEast, declared.members().rbacRules()));
            eventually(() -> {
                assertThat(value(east, "a")).isEqualTo("1");
                assertThat(value(east, "b")).isEqualTo("1");
            });
            put(east, "a", "drift");
            eventually(() -> assertThat(value(east, "a")).isEqualTo("1"));

            west.stopApiServer();
            put(home, "a", "2", Mirror.COPY);
            home.client().configMaps().inNamespace("default").withName("b").delete();
            eventually(() -> {
                assertThat(value(east, "a")).isEqualTo("2");
                assertThat(value(east, "b")).isNull();
            });
            assertThat(value(home, "b")).as("it waits for its copy in the west").isNotNull();
            assertThat(manager.problems()).isEmpty();

            west.startApiServer();
            eventually(() -> {
                assertThat(value(west, "a")).isEqualTo("2");
                assertThat(value(west, "b")).isNull();
                assertThat(value(home, "b")).isNull();
            });

            hub.client()
                    .secrets()
                    .withName("east")
                    .edit(secret -> secret.edit()
                            .editMetadata()
                            .addToAnnotations("watchkeeper.dev/retired", "true")
                            .endMetadata()
                            .build());
            eventually(() -> assertThat(manager.members().names()).containsExactly("west"));
            home.client().configMaps().inNamespace("default").withName("a").delete();
            eventually(() -> assertThat(value(home, "a")).isNull());
            assertThat(value(west, "a")).isNull();
            assertThat(value(east, "a")).as("leaving is not deletion").isEqualTo("2");
        }
    }
}
