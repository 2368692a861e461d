package dev.watchkeeper.quarkus.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.enterprise.event.Event;
import jakarta.enterprise.inject.Instance;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import org.eclipse.microprofile.config.Config;

/** Builds the manager from the application's beans and its {@code watchkeeper.*} properties. */
@Singleton
public class ManagerProducer {
    /** Observers of {@link Manager.Builder} set what no property does. */
    @Produces
    @Singleton
    Manager manager(
            Config config,
            KubernetesClient client,
            Instance<StateStore> store,
            Instance<MeterRegistry> registry,
            Event<Manager.Builder> customizers) {
        Manager.Builder builder = Manager.builder().cluster(Cluster.of(client));
        if (!store.isUnsatisfied()) {
            builder.store(store.get());
        }
        if (!registry.isUnsatisfied()) {
            builder.metrics(registry.get());
        }
        customizers.fire(builder);
        return builder.settings(
                        name -> config.getOptionalValue(name, String.class).orElse(null))
                .build();
    }
}
