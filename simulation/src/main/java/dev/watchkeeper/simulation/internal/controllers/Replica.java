package dev.watchkeeper.simulation.internal.controllers;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.internal.Embedding;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.ownership.internal.Partitioning;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Transport;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.Config;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One process of the operator: a real manager, with the controllers that its hub's features call for. */
final class Replica {
    private static final Election ELECTION =
            Election.named("simulated").withTiming(Duration.ofSeconds(9), Duration.ofSeconds(6), Duration.ofSeconds(2));
    private static final int SHARDS = 3;

    final Hub hub;
    final String name;
    final Manager manager;
    final List<Controller<App>> controllers = new ArrayList<>();
    private final Faults faults;
    private final Referee referee;
    private final TurnScheduler time;
    private boolean dead;

    /** {@code mode} is null for a process that runs alone. */
    Replica(Hub hub, String name, @Nullable Feature mode, Faults faults, Referee referee, TurnScheduler time) {
        this.hub = hub;
        this.name = name;
        this.faults = faults;
        this.referee = referee;
        this.time = time;
        Manager.Builder builder = Manager.builder()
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
        hub.controllers().forEach(controller -> controllers.add(declare(controller)));
        if (hub.has(Feature.ON_EVERY_MEMBER)) {
            declareOnEveryMember();
        }
        manager.start();
    }

    boolean isDead() {
        return dead;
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
        new Embedding() {
            @Override
            public Transport transport(Cluster cluster, Scheduler scheduler) {
                return new Link(Replica.this, server, faults, time);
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
        }.addTo(config);
        return Cluster.of(config).withStallTimeout(Duration.ofSeconds(20));
    }

    private Controller<App> declare(String controller) {
        boolean first = controller.equals("first");
        ControllerBuilder<App> builder = manager.controller(
                        Watch.of(App.class).withLabels(hub.has(Feature.SELECTOR) ? Hub.SELECTED : ""))
                .named(controller)
                .backoff(Duration.ofMillis(500), Duration.ofSeconds(8));
        Map<Feature, Runnable> declarations = new EnumMap<>(Feature.class);
        declarations.put(Feature.BESIDE, () -> builder.owns(ConfigMap.class));
        declarations.put(
                Feature.ELSEWHERE,
                () -> builder.ownsElsewhere(Watch.of(ConfigMap.class).in("a", "far", "near")));
        declarations.put(
                Feature.MEMBERS,
                () -> builder.ownsInMembers(Watch.of(ConfigMap.class).in("far")));
        declarations.put(Feature.PAUSE, () -> builder.pausedBy(Hub.PAUSED));
        if (first) {
            builder.reportsReady();
            declarations.put(
                    Feature.OPTIONAL_KIND,
                    () -> builder.reads(Watch.of(Secret.class).optional().everywhere()));
            declarations.put(
                    Feature.FINALIZER,
                    () -> builder.finalizer("simulated.example/outside", (app, context) -> cleanUp(app)));
            declarations.put(
                    Feature.SWEEP,
                    () -> builder.sweep(Sweep.of(() -> List.copyOf(outside().values()), this::sweep)
                            .every(Duration.ofSeconds(10))
                            .brakeAbove(0, 1)));
            declarations.put(
                    Feature.STORE,
                    () -> builder.onDeleted(last -> {
                        outside();
                        hub.owed.remove(last.uid());
                    }));
        }
        declarations.keySet().retainAll(hub.features);
        declarations.values().forEach(Runnable::run);
        return builder.reconcile((app, context) -> {
            try (Referee.Turn unused = referee.enter(this, controller + " " + Key.of(app))) {
                return reconcile(controller, app, context);
            }
        });
    }

    private Result reconcile(String controller, App app, Context<App> context) throws Exception {
        if (controller.equals("first")) {
            outside()
                    .put(
                            app.getSpec().host(),
                            new Sweep.Entry(
                                    app.getSpec().host(),
                                    Key.of(app),
                                    app.getMetadata().getUid()));
            if (hub.has(Feature.STORE)) {
                hub.owed.add(app.getMetadata().getUid());
            }
            if (hub.has(Feature.OPTIONAL_KIND)
                    && context.availability(Secret.class) == Watch.Availability.FORBIDDEN
                    && !context.cache(Secret.class).list().isEmpty()) {
                referee.violated("an optional kind that is forbidden does not read as empty");
            }
            if (hub.has(Feature.LONG_WORK)
                    && context.inBackground("long", () -> work(app)).isEmpty()) {
                return Result.waiting("Working", "The long work runs");
            }
        }
        if (faults.has(Action.SLOW_RECONCILES, name)) {
            time.sleep(Duration.ofSeconds(1 + time.random().nextInt(12)));
        }
        List<Hub.Child> wanted =
                hub.wanted(controller, Key.of(app), app.getSpec().slots());
        String maker = hub.maker(controller, Key.of(app));
        apply(context, wanted, "", maker);
        if (hub.has(Feature.PRUNE) && (hub.has(Feature.BESIDE) || hub.has(Feature.ELSEWHERE))) {
            context.prune(ConfigMap.class);
        }
        if (hub.has(Feature.MEMBERS)) {
            context.forEachMember(member -> {
                apply(member, wanted, member.name(), maker);
                if (hub.has(Feature.PRUNE)) {
                    member.prune(ConfigMap.class);
                }
            });
            if (!app.getSpec().member().isEmpty()) {
                context.inMember(app.getSpec().member(), member -> {});
            }
        }
        return Result.done();
    }

    private static void apply(Client client, List<Hub.Child> wanted, String site, String maker) {
        client.applyAll(wanted.stream()
                .filter(child -> child.site().equals(site))
                .map(child -> {
                    var map = new ConfigMap();
                    map.setMetadata(new ObjectMeta());
                    map.getMetadata().setNamespace(child.key().namespace());
                    map.getMetadata().setName(child.key().name());
                    map.setData(Map.of("maker", maker));
                    return map;
                })
                .toList());
    }

    private boolean work(App app) throws InterruptedException {
        try (Referee.Turn unused = referee.enter(this, "the long work of " + Key.of(app))) {
            time.sleep(Duration.ofSeconds(3));
            return true;
        }
    }

    private Map<String, Sweep.Entry> outside() throws IOException {
        if (dead || faults.has(Action.OUTSIDE_DOWN, "")) {
            throw new IOException("the outside system is down");
        }
        return hub.outside;
    }

    private void cleanUp(App app) throws IOException {
        outside()
                .values()
                .removeIf(entry -> entry.ownerUid().equals(app.getMetadata().getUid()));
        referee.cleanedUp(app.getMetadata().getUid());
    }

    /** By its id alone, as most outside systems can only do. */
    private void sweep(Sweep.Entry orphan) throws IOException {
        Optional.ofNullable(outside().remove(orphan.id())).ifPresent(removed -> referee.swept(hub, removed));
    }

    /** Its reconciles may ignore their interrupts, so they are held to one at a time only within this process. */
    private void declareOnEveryMember() {
        manager.controller(Secret.class)
                .named("each")
                .onEveryMember()
                .workers(1)
                .reconcile((secret, context) -> {
                    try (Referee.Turn unused = referee.enter(
                            this, name + " " + context.memberName().orElseThrow())) {
                        if (faults.has(Action.SLOW_RECONCILES, name)) {
                            time.sleepDeaf(Duration.ofSeconds(20));
                        }
                        return Result.againAfter(Duration.ofSeconds(5));
                    }
                });
    }
}
