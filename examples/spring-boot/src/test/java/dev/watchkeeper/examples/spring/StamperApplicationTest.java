package dev.watchkeeper.examples.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

@ExtendWith(ControlPlaneExtension.class)
class StamperApplicationTest {
    private static ConfigMap named(String name) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .build();
    }

    private static ConfigurableApplicationContext run(
            TestCluster cluster, StamperApplication.Stamps stamps, String... properties) {
        return cluster.closing(new SpringApplicationBuilder(StamperApplication.class)
                .properties("spring.jmx.enabled=true", "watchkeeper.namespaces[0]=" + cluster.namespace())
                .properties(properties)
                .initializers((GenericApplicationContext context) -> {
                    context.registerBean(
                            KubernetesClient.class,
                            () -> new KubernetesClientBuilder()
                                    .withConfig(cluster.config())
                                    .build());
                    context.registerBean(
                            "given", StamperApplication.Stamps.class, () -> stamps, bean -> bean.setPrimary(true));
                })
                .run());
    }

    /** By way of JMX, as the endpoint's class differs between the versions of Boot. */
    private static String health() throws Exception {
        return ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new ObjectName("org.springframework.boot:type=Endpoint,name=Health"),
                        "health",
                        new Object[0],
                        new String[0])
                .toString();
    }

    @Test
    void theManagerUsesTheApplicationsClientAndRegistryAndEndsWithIt(TestCluster cluster) throws Exception {
        var reached = new CountDownLatch(1);
        var released = new CountDownLatch(1);
        ConfigurableApplicationContext spring = run(
                cluster,
                map -> {
                    if (map.getMetadata().getName().equals("slow")) {
                        reached.countDown();
                        released.await();
                    }
                    return "yes";
                },
                "management.endpoint.health.show-details=always");

        cluster.client().resource(named("quick")).create();
        cluster.await(ConfigMap.class, "quick", map -> map.getData().containsKey("seen"));
        await().untilAsserted(() -> {
            assertThat(health()).contains("watchkeeper=", "problems=[]").doesNotContain("OUT_OF_SERVICE");
            assertThat(spring.getBean(MeterRegistry.class)
                            .get("controller.runtime.reconcile")
                            .tags("controller", "stamper", "result", "success")
                            .counter()
                            .count())
                    .isPositive();
        });
        spring.getBean(Manager.class).readinessCheck("disk", () -> Optional.of("full"));
        assertThat(health()).contains("OUT_OF_SERVICE", "disk: full");

        cluster.client().resource(named("slow")).create();
        assertThat(reached.await(1, TimeUnit.MINUTES)).isTrue();
        CompletableFuture<Void> closing = CompletableFuture.runAsync(spring::close);
        await().during(Duration.ofMillis(500)).until(() -> !closing.isDone());
        released.countDown();
        closing.get(1, TimeUnit.MINUTES);

        assertThat(cluster.client().configMaps().withName("slow").get().getData())
                .containsKey("seen");
        assertThat(cluster.client()
                        .leases()
                        .withName("spring-operator")
                        .get()
                        .getSpec()
                        .getHolderIdentity())
                .isNullOrEmpty();
        await().untilAsserted(() -> assertThat(Thread.getAllStackTraces().keySet())
                .extracting(Thread::getName)
                .noneMatch(name -> name.startsWith("watchkeeper-")));
    }

    @Test
    void aFatalErrorStopsTheApplicationWhoseBeansAreLazy(TestCluster cluster) {
        ConfigurableApplicationContext spring = run(cluster, map -> "yes", "spring.main.lazy-initialization=true");
        cluster.client().resource(named("quick")).create();
        cluster.await(ConfigMap.class, "quick", map -> map.getData().containsKey("seen"));

        spring.getBean(Manager.class).whileLeading(() -> {
            throw new IllegalStateException("fatal");
        });

        await().until(() -> !spring.isActive());
    }

    @Test
    void aMalformedPropertyIsNamed(TestCluster cluster) {
        assertThatThrownBy(() -> run(cluster, map -> "yes", "watchkeeper.shutdownTimeout=soon"))
                .hasMessageContaining("watchkeeper.shutdown-timeout");
    }

    @Test
    void withoutItsManagerTheApplicationStartsAndIsHealthy(TestCluster cluster) throws Exception {
        assertThat(run(cluster, map -> "yes", "watchkeeper.enabled=false")
                        .getBean(Manager.class)
                        .problems())
                .isNotEmpty();
        assertThat(health()).contains("UP").doesNotContain("OUT_OF_SERVICE");
    }

    static final class Doomed {
        private Doomed() {}

        public static void main(String[] args) {
            new SpringApplicationBuilder(StamperApplication.class)
                    .initializers((GenericApplicationContext context) ->
                            context.registerBean(Cluster.class, () -> Cluster.fromKubeconfig(Path.of(args[0]), null)))
                    .run("--watchkeeper.namespaces=" + args[1], "--watchkeeper.plan=" + args[2])
                    .getBean(Manager.class)
                    .livenessCheck("test", () -> Optional.of("fatal"));
        }
    }

    private static Process spawn(TestCluster cluster, String plan) throws IOException {
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Doomed.class.getName(),
                        cluster.controlPlane().kubeconfig(cluster.config()).toString(),
                        cluster.namespace(),
                        plan)
                .redirectErrorStream(true)
                .start();
        cluster.closing(process::destroyForcibly);
        return process;
    }

    @Test
    void aPlanEndsTheProcessWithItsStatus(TestCluster cluster) throws Exception {
        Process process = spawn(cluster, "true");
        assertThat(new String(process.getInputStream().readAllBytes(), UTF_8))
                .endsWith("Incomplete: 0 failed, 1 not planned.\n");
        assertThat(process.waitFor()).isEqualTo(1);
    }

    @Test
    void aManagerBeanThatIgnoresThePropertiesDoesNotRunInPlaceOfAPlan(TestCluster cluster) {
        assertThatThrownBy(() -> new SpringApplicationBuilder(StamperApplication.class)
                        .initializers((GenericApplicationContext context) ->
                                context.registerBean(Manager.class, cluster::manager))
                        .run("--watchkeeper.plan=true"))
                .hasStackTraceContaining("has not read it");
    }

    @Test
    void aFatalErrorEndsTheProcessWithAFailure(TestCluster cluster) throws Exception {
        Process process = spawn(cluster, "false");
        assertThat(new String(process.getInputStream().readAllBytes(), UTF_8)).contains("The manager cannot go on");
        assertThat(process.waitFor()).isEqualTo(1);
    }
}
