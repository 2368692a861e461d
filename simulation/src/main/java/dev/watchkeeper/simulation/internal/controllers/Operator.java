package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Watch;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The controllers that a hub's features call for, as a user would write them, in one process. */
record Operator(Replica replica, Hub hub, Faults faults, Referee referee, TurnScheduler time) {
    /** All else is as by default, the brake included. Ten minutes would make each history ten times as long. */
    private static final Duration PERIOD = Duration.ofSeconds(10);

    Controller<App> declare(Manager manager, String controller) {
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
        declarations.put(Feature.PLANS, builder::plannable);
        if (controller.equals("first")) {
            builder.reportsReady();
            declareOutside(builder, declarations);
        }
        declarations.keySet().retainAll(hub.features);
        declarations.values().forEach(Runnable::run);

        return builder.reconcile((app, context) -> {
            try (Referee.Turn unused = referee.enter(replica, controller + " " + Key.of(app))) {
                return reconcile(controller, app, context);
            }
        });
    }

    private void declareOutside(ControllerBuilder<App> builder, Map<Feature, Runnable> declarations) {
        declarations.put(
                Feature.OPTIONAL_KIND,
                () -> builder.reads(Watch.of(Secret.class).optional().everywhere()));
        declarations.put(
                Feature.FINALIZER,
                () -> builder.finalizer("simulated.example/outside", (app, context) -> cleanUp(app)));
        if (hub.has(Feature.CREDENTIALS)) {
            builder.sweep((app, context) -> Outside.systemOf(app.getSpec().host()), system -> sweepOf(Set.of(system)));
        } else {
            declarations.put(Feature.SWEEP, () -> builder.sweep(sweepOf(Set.of(0, 1))));
        }
        declarations.put(
                Feature.POLLS,
                () -> builder.polls(
                        "drift",
                        PERIOD,
                        (app, context) ->
                                outside().drift.get(Outside.dataOf(app.getSpec().host(), context.stableUid()))));
        declarations.put(
                Feature.STORE,
                () -> builder.onDeleted(last -> {
                    outside();
                    hub.owed.remove(last.uid());
                }));
    }

    private Result reconcile(String controller, App app, Context<App> context) throws Exception {
        if (controller.equals("first")) {
            keepOutside(app, context);
            read(app, context);
            if (hub.has(Feature.LONG_WORK)
                    && context.inBackground("long", () -> work(app)).isEmpty()) {
                return Result.waiting("Working", "The long work runs");
            }
        }
        if (faults.has(Action.SLOW_RECONCILES, replica.name)) {
            time.sleep(Duration.ofSeconds(1 + time.random().nextInt(12)));
        }

        List<Hub.Child> wanted =
                hub.wanted(controller, Key.of(app), app.getSpec().slots());
        String maker = hub.maker(controller, Key.of(app));
        apply(context, wanted, "", maker);
        for (Hub.Child child : wanted) {
            if (child.sort() == Hub.Sort.ENSURED) {
                context.ensure(
                        ConfigMap.class,
                        child.key().name(),
                        () -> map(
                                child,
                                Map.of(
                                        "maker",
                                        maker,
                                        "password",
                                        "" + time.random().nextInt())));
            } else if (child.sort() == Hub.Sort.REPLACED) {
                context.apply(
                        map(
                                child,
                                Map.of(
                                        "maker",
                                        maker,
                                        Admission.SHAPE,
                                        "" + app.getSpec().slots(),
                                        Admission.CPU,
                                        "100m")),
                        Apply.replacing(Propagation.BACKGROUND));
            }
        }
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

    private void keepOutside(App app, Context<App> context) throws IOException {
        String uid = app.getMetadata().getUid();
        String stableUid = context.stableUid();
        referee.named(uid, stableUid);
        if (context.isDryRun()) {
            return;
        }
        for (String id :
                List.of(app.getSpec().host(), Outside.dataOf(app.getSpec().host(), stableUid))) {
            if (outside().put(new Sweep.Entry(id, Key.of(app), uid))) {
                referee.claimed(id);
            }
        }
        if (hub.has(Feature.STORE)) {
            hub.owed.add(uid);
        }
    }

    private void read(App app, Context<App> context) {
        if (hub.has(Feature.OPTIONAL_KIND)
                && context.availability(Secret.class) == Watch.Availability.FORBIDDEN
                && !context.cache(Secret.class).list().isEmpty()) {
            referee.violated("an optional kind that is forbidden does not read as empty");
        }
        if (hub.has(Feature.REFERENCES)) {
            String version = context.reference(ServiceAccount.class, Server.SETTINGS)
                    .orElseThrow()
                    .getMetadata()
                    .getResourceVersion();
            if (!context.isDryRun() && !replica.isDead()) {
                hub.settingsSeen.put(app.getMetadata().getUid(), version);
            }
        }
    }

    private static void apply(Client client, List<Hub.Child> wanted, String site, String maker) {
        client.applyAll(wanted.stream()
                .filter(child -> child.site().equals(site) && child.sort() == Hub.Sort.APPLIED)
                .map(child -> map(child, Map.of("maker", maker)))
                .toList());
    }

    private static ConfigMap map(Hub.Child child, Map<String, String> data) {
        var map = new ConfigMap();
        map.setMetadata(new ObjectMeta());
        map.getMetadata().setNamespace(child.key().namespace());
        map.getMetadata().setName(child.key().name());
        map.setData(new TreeMap<>(data));
        return map;
    }

    private boolean work(App app) throws InterruptedException {
        try (Referee.Turn unused = referee.enter(replica, "the long work of " + Key.of(app))) {
            time.sleep(Duration.ofSeconds(3));
            return true;
        }
    }

    private Outside outside() throws IOException {
        if (replica.isDead() || faults.has(Action.OUTSIDE_DOWN, "")) {
            throw new IOException("the outside system is down");
        }
        return hub.outside;
    }

    private void cleanUp(App app) throws IOException {
        outside().of(app.getMetadata().getUid()).forEach(entry -> hub.outside.entries.remove(entry.id()));
        referee.cleanedUp(app.getMetadata().getUid());
    }

    /** It removes by the id alone, as most outside systems can only do. */
    private Sweep sweepOf(Set<Integer> systems) {
        return Sweep.of(
                        () -> list(systems),
                        orphan -> Optional.ofNullable(outside().entries.remove(orphan.id()))
                                .ifPresent(removed -> referee.swept(hub, removed)))
                .every(PERIOD);
    }

    /** Where there are other clusters, one of them now and then takes over a host that has just been listed. */
    private List<Sweep.Entry> list(Set<Integer> systems) throws IOException {
        List<Sweep.Entry> listed = outside().entries.values().stream()
                .filter(entry -> systems.contains(Outside.systemOf(entry.id())))
                .toList();
        for (Sweep.Entry entry : listed) {
            if (hub.has(Feature.SECOND_CLUSTER)
                    && !Outside.isData(entry)
                    && referee.wasDeletedIn(hub, entry)
                    && time.random().nextInt(3) == 0) {
                hub.outside.put(new Sweep.Entry(entry.id(), entry.owner(), "a stranger's"));
                referee.claimed(entry.id());
            }
        }
        return listed;
    }

    /** Its reconciles may ignore their interrupts, so they are held to one at a time only within this process. */
    void declareOnEveryMember(Manager manager) {
        manager.controller(Secret.class)
                .named("each")
                .onEveryMember()
                .workers(1)
                .reconcile((secret, context) -> {
                    try (Referee.Turn unused = referee.enter(
                            replica, replica.name + " " + context.memberName().orElseThrow())) {
                        if (faults.has(Action.SLOW_RECONCILES, replica.name)) {
                            time.sleepDeaf(Duration.ofSeconds(20));
                        }
                        return Result.againAfter(Duration.ofSeconds(5));
                    }
                });
    }
}
