package dev.watchkeeper.spring;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/**
 * Provides the {@link Manager}, from which your {@link Controller} beans are built. It uses the application's
 * {@link Cluster} or else {@link KubernetesClient}, {@link StateStore}, {@link MeterRegistry} and
 * {@link ObservationRegistry}, where there is one.
 */
@AutoConfiguration
public final class WatchkeeperAutoConfiguration {
    WatchkeeperAutoConfiguration() {}

    @Bean
    @ConditionalOnMissingBean
    Manager watchkeeperManager(
            Environment environment,
            ObjectProvider<Cluster> cluster,
            ObjectProvider<KubernetesClient> client,
            ObjectProvider<StateStore> store,
            ObjectProvider<MeterRegistry> registry,
            ObjectProvider<ObservationRegistry> observations,
            ObjectProvider<ManagerCustomizer> customizers) {
        Manager.Builder builder = Manager.builder();
        if (cluster.getIfAvailable() == null) {
            client.ifAvailable(borrowed -> builder.cluster(Cluster.of(borrowed)));
        }
        cluster.ifAvailable(builder::cluster);
        store.ifAvailable(builder::store);
        registry.ifAvailable(builder::metrics);
        observations.ifAvailable(builder::observations);
        customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
        Binder binder = Binder.get(environment);
        // As a list, so that YAML's sequences are read as well as plain values.
        return builder.settings(name -> String.join(
                        ",", binder.bind(name, Bindable.listOf(String.class)).orElseGet(List::of)))
                .build();
    }

    @Bean
    @ConditionalOnProperty(name = "watchkeeper.enabled", matchIfMissing = true)
    ManagerLifecycle watchkeeperLifecycle(
            Manager manager, ObjectProvider<Controller<?>> controllers, ConfigurableApplicationContext context) {
        return new ManagerLifecycle(manager, controllers, context);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
    static class Boot4Health {
        @Bean
        org.springframework.boot.health.contributor.HealthIndicator watchkeeperHealthIndicator(
                Manager manager, Environment environment) {
            return () -> {
                List<String> problems = problems(manager, environment);
                return org.springframework.boot.health.contributor.Health.status(status(problems))
                        .withDetail("problems", problems)
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    static class Boot3Health {
        @Bean
        org.springframework.boot.actuate.health.HealthIndicator watchkeeperHealthIndicator(
                Manager manager, Environment environment) {
            return () -> {
                List<String> problems = problems(manager, environment);
                return org.springframework.boot.actuate.health.Health.status(status(problems))
                        .withDetail("problems", problems)
                        .build();
            };
        }
    }

    /** The indicator exists also when the manager is not started, since a health group may name it. */
    private static List<String> problems(Manager manager, Environment environment) {
        return "false".equalsIgnoreCase(environment.getProperty("watchkeeper.enabled"))
                ? List.of()
                : manager.problems();
    }

    private static String status(List<String> problems) {
        return problems.isEmpty() ? "UP" : "OUT_OF_SERVICE";
    }
}
