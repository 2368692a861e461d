package dev.watchkeeper.examples.quarkus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(ControlPlaneExtension.class)
class StamperTest {
    @TempDir
    Path directory;

    private Process run(TestCluster cluster, String stamp) throws IOException {
        return run(cluster, stamp, false);
    }

    private Process run(TestCluster cluster, String stamp, boolean plan) throws IOException {
        var command = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Dquarkus.http.host=127.0.0.1",
                "-Dquarkus.http.port=0",
                "-Dstamp=" + stamp,
                "-Dwatchkeeper.plan=" + plan,
                "-jar",
                "target/quarkus-app/quarkus-run.jar");
        command.environment()
                .put(
                        "KUBECONFIG",
                        cluster.controlPlane().kubeconfig(cluster.config()).toString());
        command.environment().put("WATCHKEEPER_NAMESPACES", cluster.namespace());
        command.environment().put("WATCHKEEPER_ELECTION_NAMESPACE", cluster.namespace());
        command.environment().remove("KUBERNETES_SERVICE_HOST");
        Process process = command.redirectErrorStream(true)
                .redirectOutput(directory.resolve("log").toFile())
                .start();
        cluster.closing(process::destroyForcibly);
        return process;
    }

    private String log() throws IOException {
        return Files.readString(directory.resolve("log"));
    }

    private String get(String path) throws IOException {
        URI uri = URI.create(log().replaceFirst("(?s).*Listening on: (\\S+).*", "$1") + path);
        try (InputStream in = uri.toURL().openStream()) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    @Test
    void itReconcilesReportsThroughQuarkusAndReleasesItsLease(TestCluster cluster) throws Exception {
        Process application = run(cluster, "yes");
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(log()).contains("Listening on"));

        cluster.client()
                .resource(new ConfigMapBuilder()
                        .withNewMetadata()
                        .withName("a")
                        .endMetadata()
                        .build())
                .create();
        cluster.await(ConfigMap.class, "a", map -> "yes".equals(map.getData().get("seen")));
        assertThat(get("/q/health/ready")).contains("watchkeeper", "UP");
        assertThat(get("/q/metrics")).contains("controller_runtime_reconcile_total{controller=\"stamper\"");
        application.destroy();

        assertThat(application.waitFor(1, TimeUnit.MINUTES)).isTrue();
        assertThat(cluster.client()
                        .leases()
                        .withName("quarkus-operator")
                        .require()
                        .getSpec()
                        .getHolderIdentity())
                .isNullOrEmpty();
        assertThat(log()).doesNotContain("WARN", "ERROR");
    }

    @Test
    void aPlanEndsTheProcessWithItsStatus(TestCluster cluster) throws Exception {
        Process application = run(cluster, "yes", true);

        assertThat(application.waitFor(1, TimeUnit.MINUTES)).isTrue();
        assertThat(log()).endsWith("Incomplete: 0 failed, 1 not planned.\n");
        assertThat(application.exitValue()).isOne();
    }

    @Test
    void aFatalErrorEndsTheProcess(TestCluster cluster) throws Exception {
        Process application = run(cluster, "x".repeat(64));

        assertThat(application.waitFor(1, TimeUnit.MINUTES)).isTrue();
        assertThat(application.exitValue()).isOne();
        assertThat(log()).contains("The manager cannot go on", "a stamp has 1 to 63 characters");
    }
}
