package com.example.widget;

import dev.watchkeeper.Manager;
import dev.watchkeeper.transport.Cluster;

/** Runs against the cluster that kubectl would use, or the one that its Pod is in. */
public final class WidgetOperator {
    private WidgetOperator() {}

    public static void main(String[] args) {
        try (Manager manager = configure(Manager.builder()
                .cluster(Cluster.fromEnvironment())
                .listen("0.0.0.0", Integer.getInteger("port", 8080)))) {
            manager.run();
        }
    }

    /** Everything that needs permissions belongs here, where {@link Manifests} and the tests see it too. */
    static Manager configure(Manager.Builder builder) {
        Manager manager = builder.leaderElection("widget-operator").build();
        WidgetReconciler.install(manager);
        return manager;
    }
}
