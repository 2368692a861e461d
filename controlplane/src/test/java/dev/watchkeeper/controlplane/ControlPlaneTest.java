package dev.watchkeeper.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ControlPlaneTest {
    /** Runs in a JVM of its own, which the test kills. */
    public static void main(String[] args) throws Exception {
        ControlPlane plane = ControlPlane.start();
        plane.compactEtcd();
        System.out.println(plane.kubeconfig());
        Thread.currentThread().join();
    }

    @Test
    void enforcesCredentialsAndLeavesNothingBehindWhenTheJvmIsKilled() throws Exception {
        Process jvm = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        getClass().getName())
                .redirectError(Path.of("target", "killed-jvm.log").toFile())
                .start();
        Path kubeconfig;
        List<ProcessHandle> children;
        try {
            kubeconfig = Path.of(jvm.inputReader(UTF_8).readLine());
            children = jvm.descendants().toList();
            assertThat(children)
                    .anyMatch(child -> child.info().command().orElse("").endsWith("kube-apiserver"));
            Config stranger = Config.empty();
            KubeConfigUtils.merge(stranger, null, KubeConfigUtils.parseConfig(kubeconfig.toFile()));
            stranger.setAutoOAuthToken(null);
            stranger.setHttp2Disable(true);
            try (var client = new KubernetesClientBuilder().withConfig(stranger).build()) {
                assertThatThrownBy(() -> client.namespaces().list()).hasMessageContaining("forbidden");
            }
        } finally {
            jvm.destroyForcibly();
        }
        // A process that has ended but is not yet reaped has no command.
        await().atMost(Duration.ofSeconds(30))
                .until(() -> children.stream()
                        .allMatch(child -> child.info().command().isEmpty()));
        assertThat(kubeconfig.getParent()).doesNotExist();
    }
}
