package dev.watchkeeper.examples.spring;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** Stamps each ConfigMap with the help of a bean. */
@SpringBootApplication(proxyBeanMethods = false)
public class StamperApplication {
    public static void main(String[] args) {
        SpringApplication.run(StamperApplication.class, args);
    }

    /** Any service of the application's. */
    public interface Stamps {
        String stampFor(ConfigMap map) throws InterruptedException;
    }

    @Bean
    Stamps stamps() {
        return map -> "yes";
    }

    @Bean
    Controller<ConfigMap> stamper(Manager manager, Stamps stamps) {
        return manager.controller(ConfigMap.class).named("stamper").reconcile((map, context) -> {
            context.patch(map, Map.of("data", Map.of("seen", stamps.stampFor(map))));
            return Result.done();
        });
    }
}
