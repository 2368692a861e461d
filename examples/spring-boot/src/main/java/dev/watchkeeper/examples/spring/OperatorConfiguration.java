package dev.watchkeeper.examples.spring;

import dev.watchkeeper.Manager;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The manager as a bean. Spring closes it before the client and the registry, since it depends on them. */
@Configuration(proxyBeanMethods = false)
public class OperatorConfiguration {
    @Bean
    Manager manager(KubernetesClient client, MeterRegistry registry) {
        Cluster cluster = Cluster.of(client);
        return Manager.builder()
                .cluster(cluster)
                .namespaces(Namespaces.of(cluster.namespace()))
                .metrics(registry)
                .leaderElection("spring-operator")
                .build();
    }

    @Bean
    ApplicationRunner startManager(Manager manager) {
        return arguments -> manager.start();
    }

    @Bean
    HealthIndicator watchkeeper(Manager manager) {
        return () -> {
            List<String> problems = manager.problems();
            return problems.isEmpty()
                    ? Health.up().build()
                    : Health.outOfService().withDetail("problems", problems).build();
        };
    }
}
