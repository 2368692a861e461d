package dev.watchkeeper.examples.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

@ExtendWith(ControlPlaneExtension.class)
class OperatorConfigurationTest {
    /** A reconcile of the ConfigMap {@code slow} waits in the middle. */
    record Pause(CountDownLatch reached, CountDownLatch released) {}

    @EnableAutoConfiguration
    @Import(OperatorConfiguration.class)
    static class Application {
        @Bean
        KubernetesClient client(Config config) {
            return new KubernetesClientBuilder().withConfig(config).build();
        }

        @Bean
        Controller<ConfigMap> stamper(Manager manager, Pause pause) {
            return manager.controller(ConfigMap.class).named("stamper").reconcile((map, context) -> {
                if (map.getMetadata().getName().equals("slow")) {
                    pause.reached().countDown();
                    pause.released().await();
                }
                context.patch(map, Map.of("data", Map.of("seen", "yes")));
                return Result.done();
            });
        }
    }

    private static ConfigMap named(String name) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .build();
    }

    @Test
    void theManagerUsesTheApplicationsClientAndRegistryAndEndsWithIt(TestCluster cluster) throws Exception {
        var pause = new Pause(new CountDownLatch(1), new CountDownLatch(1));
        ConfigurableApplicationContext spring = cluster.closing(new SpringApplicationBuilder(Application.class)
                .properties("spring.jmx.enabled=true")
                .initializers(context -> {
                    context.getBeanFactory().registerSingleton("config", cluster.config());
                    context.getBeanFactory().registerSingleton("pause", pause);
                })
                .run());

        spring.getBean(KubernetesClient.class).resource(named("quick")).create();
        cluster.await(ConfigMap.class, "quick", map -> map.getData().containsKey("seen"));
        await().untilAsserted(() -> {
            assertThat(spring.getBean(HealthEndpoint.class)
                            .healthForPath("watchkeeper")
                            .getStatus())
                    .isEqualTo(Status.UP);
            assertThat(spring.getBean(MeterRegistry.class)
                            .get("controller.runtime.reconcile")
                            .tags("controller", "stamper", "result", "success")
                            .counter()
                            .count())
                    .isPositive();
        });

        cluster.client().resource(named("slow")).create();
        assertThat(pause.reached().await(1, TimeUnit.MINUTES)).isTrue();
        CompletableFuture<Void> closing = CompletableFuture.runAsync(spring::close);
        await().during(Duration.ofMillis(500)).until(() -> !closing.isDone());
        pause.released().countDown();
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
        assertThat(Thread.getAllStackTraces().keySet())
                .extracting(Thread::getName)
                .noneMatch(name -> name.startsWith("watchkeeper-"));
    }
}
