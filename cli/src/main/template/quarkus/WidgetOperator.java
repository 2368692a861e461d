package com.example.widget;

import dev.watchkeeper.Manager;
import io.quarkus.runtime.StartupEvent;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;

/** Quarkus builds the manager from the {@code watchkeeper.*} properties, starts it, and stops it. */
@Singleton
public class WidgetOperator {
    /** Runs before the manager starts. Ask for the beans that the reconcilers need here, and hand them on. */
    void onStart(@Observes @Priority(1000) StartupEvent event, Manager manager) {
        install(manager);
    }

    static void election(@Observes Manager.Builder builder) {
        builder.leaderElection("widget-operator");
    }

    /** The same manager without Quarkus, for {@link Manifests} and the tests. */
    static Manager configure(Manager.Builder builder) {
        election(builder);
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
