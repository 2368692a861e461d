package dev.watchkeeper.examples.quarkus;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import io.fabric8.kubernetes.api.model.ConfigMap;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.Map;
import org.eclipse.microprofile.config.inject.ConfigProperty;

/** Stamps each ConfigMap with a value from the application's configuration. */
@Singleton
public class Stamper {
    @Produces
    @Singleton
    Controller<ConfigMap> stamper(Manager manager, @ConfigProperty(name = "stamp") String stamp) {
        manager.whileLeading(() -> {
            if (stamp.isBlank() || stamp.length() > 63) {
                throw new IllegalArgumentException("a stamp has 1 to 63 characters");
            }
            return () -> {};
        });
        return manager.controller(ConfigMap.class).named("stamper").reconcile((map, context) -> {
            context.patch(map, Map.of("data", Map.of("seen", stamp)));
            return Result.done();
        });
    }
}
