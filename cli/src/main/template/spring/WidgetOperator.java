package com.example.widget;

import dev.watchkeeper.Manager;
import dev.watchkeeper.spring.ManagerCustomizer;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** Spring Boot builds the manager from the {@code watchkeeper.*} properties, starts it, and stops it. */
@SpringBootApplication(proxyBeanMethods = false)
public class WidgetOperator {
    /** Ask for the beans that the reconcilers need here, and hand them on. */
    WidgetOperator(Manager manager) {
        install(manager);
    }

    public static void main(String[] args) {
        SpringApplication.run(WidgetOperator.class, args);
    }

    @Bean
    static ManagerCustomizer election() {
        return builder -> builder.leaderElection("widget-operator");
    }

    /** The same manager without Spring, for {@link Manifests} and the tests. */
    static Manager configure(Manager.Builder builder) {
        election().customize(builder);
        Manager manager = builder.build();
        install(manager);
        return manager;
    }

    /** Everything that needs permissions belongs here, so that it ends up in the role. */
    private static void install(Manager manager) {
        WidgetReconciler.install(manager);
        // `watchkeeper add` writes above this line.
    }
}
