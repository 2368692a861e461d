package dev.watchkeeper.cli.demo.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.fleet.FleetAgent;
import dev.watchkeeper.fleet.FleetMonitor;
import dev.watchkeeper.fleet.Host;
import dev.watchkeeper.fleet.Workload;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.time.Duration;

/** Bypassed is not dead. */
record FleetScene(Stage stage) {
    private static final Duration TTL = Duration.ofSeconds(3);

    void play() throws Exception {
        stage.heading("Bypassed is not dead");
        var fleet = new Fleet(stage.client, stage.namespace);
        var workload = new Workload();
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace(stage.namespace)
                .withName("db")
                .build());
        Key host = Key.of(fleet.add("edge-1"));
        try (Manager monitor = stage.manager().build()) {
            FleetMonitor.install(monitor, FleetMonitor.Brake.DEFAULT);
            monitor.start();
            stage.say("Start an agent for the Host edge-1, and create the Workload db.");
            try (Manager unused = agent(host)) {
                stage.client.create(workload);
                stage.expect("db is placed on edge-1, and runs", () -> isRunning(workload));
                stage.say("Bypass edge-1, and restart its agent.");
                fleet.bypass(host.name(), true);
            }
            String version = version(workload);
            try (Manager unused = agent(host)) {
                stage.expect(
                        "edge-1 is alive and not schedulable, and nobody has written to db",
                        () -> stage.client
                                        .fetch(Host.class, host)
                                        .map(Host::getStatus)
                                        .filter(status -> status.alive() && !status.schedulable())
                                        .isPresent()
                                && version(workload).equals(version));
                stage.say("Now let the heartbeat really stop.");
            }
            stage.expect("after its TTL of " + TTL.toSeconds() + " s, db is marked down", () -> !isRunning(workload));
        }
    }

    private Manager agent(Key host) {
        Manager agent = stage.manager().build();
        FleetAgent.install(agent, host, TTL);
        return agent.start();
    }

    private boolean isRunning(Workload workload) {
        return stage.client
                .fetch(Workload.class, Key.of(workload))
                .map(Workload::getStatus)
                .filter(Workload.Status::running)
                .isPresent();
    }

    private String version(Workload workload) {
        return stage.client
                .fetch(Workload.class, Key.of(workload))
                .orElseThrow()
                .getMetadata()
                .getResourceVersion();
    }
}
