package com.example.widget;

import dev.watchkeeper.Manager;

/** Runs against the cluster that kubectl would use, or the one that its Pod is in. */
public final class WidgetOperator {
    private WidgetOperator() {}

    public static void main(String[] args) {
        try (Manager manager =
                configure(Manager.builder().listen("0.0.0.0", 8080).settingsFromEnvironment())) {
            manager.run();
        }
    }

    /** Everything that needs permissions belongs here, where {@link Manifests} and the tests see it too. */
    static Manager configure(Manager.Builder builder) {
        Manager manager = builder.leaderElection("widget-operator").build();
        WidgetReconciler.install(manager);
        // `watchkeeper add` writes above this line.
        return manager;
    }
}
