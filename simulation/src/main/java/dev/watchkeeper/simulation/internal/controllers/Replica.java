package dev.watchkeeper.simulation.internal.controllers;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Transport;
import io.fabric8.kubernetes.client.Config;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One process of the operator: a real manager, with its connections. */
final class Replica {
    private static final Election ELECTION =
            Election.named("simulated").withTiming(Duration.ofSeconds(9), Duration.ofSeconds(6), Duration.ofSeconds(2));
    private static final int SHARDS = 3;

    final Hub hub;
    final String name;
    final Manager manager;
    final List<Controller<App>> controllers = new ArrayList<>();
    private final Server home;
    private final Faults faults;
    private final Referee referee;
    private final TurnScheduler time;
    private final IdentityHashMap<Config, Server> servers = new IdentityHashMap<>();
    private boolean dead;
    boolean plans;

    /** {@code mode} is null for a process that runs alone. */
    Replica(Hub hub, String name, @Nullable Feature mode, Faults faults, Referee referee, TurnScheduler time) {
        this.hub = hub;
        home = hub.home;
        this.name = name;
        this.faults = faults;
        this.referee = referee;
        this.time = time;
        Manager.Builder builder = Internals.embed(Manager.builder(), embedding())
                .cluster(connect(hub.home))
                .workers(2)
                .metrics(new CompositeMeterRegistry())
                .shutdownTimeout(Duration.ofSeconds(5))
                .diagnoseAfter(Duration.ofSeconds(2));
        if (mode != null) {
            builder = mode == Feature.ELECTION ? builder.leaderElection(ELECTION) : builder.sharding(ELECTION);
        }
        builder = mode == Feature.DIVIDED ? builder.dividedCaches() : builder;
        manager = (hub.has(Feature.STORE) ? builder.store(hub.store.connect(this::isDead)) : builder).build();
        hub.members.keySet().forEach(this::join);
        var operator = new Operator(this, hub, faults, referee, time);
        hub.controllers().forEach(controller -> controllers.add(operator.declare(manager, controller)));
        if (hub.has(Feature.ON_EVERY_MEMBER)) {
            operator.declareOnEveryMember(manager);
        }
    }

    /** In place of a start. */
    void plan() {
        plans = true;
        try (manager) {
            var unused = manager.plan();
        }
    }

    /** A process is lost with its cluster. */
    boolean isDead() {
        return dead || !home.equals(hub.home);
    }

    /** From now on nothing that it does has any effect, so closing it only frees its threads. */
    void die() {
        dead = true;
        referee.died(this);
    }

    void join(String member) {
        manager.members().join(member, connect(requireNonNull(hub.members.get(member))));
    }

    private Cluster connect(Server server) {
        Config config = Config.empty();
        config.setMasterUrl("https://" + server + ".invalid/");
        config.setNamespace("default");
        servers.put(config, server);
        return Cluster.of(config).withStallTimeout(Duration.ofSeconds(20));
    }

    private Embedding embedding() {
        return new Embedding() {
            @Override
            public Transport transport(Cluster cluster, Scheduler scheduler) {
                return new Link(Replica.this, requireNonNull(servers.get(cluster.config())), faults, time);
            }

            @Override
            public Transport toMember(Cluster cluster, Scheduler scheduler) {
                return transport(cluster, scheduler);
            }

            @Override
            public Scheduler scheduler() {
                return time;
            }

            @Override
            public Partitioning partitioning(Partitioning chosen) {
                return chosen.dividesCaches()
                        ? new Partitioning.ByNamespace(SHARDS)
                        : chosen.shards() > 1 ? new Partitioning.ByKey(SHARDS) : chosen;
            }
        };
    }
}
