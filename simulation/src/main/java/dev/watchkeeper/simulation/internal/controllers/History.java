package dev.watchkeeper.simulation.internal.controllers;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.simulation.internal.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plays one history: starts the hubs, takes the steps, waits for calm, and judges the end. */
final class History {
    private static final Duration LOOK_EVERY = Duration.ofSeconds(5);
    private static final Duration LONGEST_HEALING = Duration.ofSeconds(150);

    private static final List<Action> DELETES =
            List.of(Action.DELETE, Action.DELETE_IN_FOREGROUND, Action.DELETE_ORPHANING, Action.DELETE_BY_FORCE);

    private final Turns turns;
    private final SplittableRandom random;
    private final TurnScheduler time;
    private final Faults faults;
    private final List<Hub> hubs = new ArrayList<>();
    private final List<Server> servers = new ArrayList<>();
    private final Referee referee;
    private final Hub hub;

    /** Each hub's replicas that are not shutting down. */
    private final List<Replica> replicas = new ArrayList<>();

    private final List<CompletableFuture<?>> underWay = new ArrayList<>();
    private @Nullable Feature mode;
    private int started;
    private boolean restoring;

    History(Turns turns, long seed) {
        this.turns = turns;
        random = new SplittableRandom(seed);
        time = new TurnScheduler(turns, random);
        faults = new Faults(time);
        referee = new Referee(time, hubs);
        hub = new Hub(server("hub"), Feature.draw(seed), new Outside());
        hubs.add(hub);
        mode = Feature.MODES.stream().filter(hub::has).findFirst().orElse(null);
        if (hub.has(Feature.MEMBERS)) {
            Server member = server("eu");
            hub.members.put("eu", member);
            if (hub.has(Feature.ALIASES)) {
                hub.members.putAll(Map.of("eu-again", member, "local", hub.home));
            }
        }
        if (hub.has(Feature.SECOND_HUB) || hub.has(Feature.SECOND_CLUSTER)) {
            hubs.add(rival());
        }
    }

    private Hub rival() {
        boolean sharesOutside = hub.has(Feature.SECOND_CLUSTER);
        var rival = new Hub(server("rival"), EnumSet.of(Feature.PRUNE), sharesOutside ? hub.outside : new Outside());
        if (sharesOutside) {
            rival.features.add(Feature.SWEEP);
        }
        if (hub.has(Feature.SECOND_HUB)) {
            rival.features.add(Feature.MEMBERS);
            rival.members.put("eu", requireNonNull(hub.members.get("eu")));
        }
        return rival;
    }

    private Server server(String name) {
        var server = new Server(name, time, referee::changed);
        servers.add(server);
        return server;
    }

    Referee referee() {
        return referee;
    }

    void play(List<Step<Action>> steps) {
        try {
            hubs.forEach(each -> new Users(each, servers, referee, random).act(Action.CREATE, Users.OWNERS.get(0)));
            hubs.forEach(this::start);
            if (mode != null) {
                start(hub);
            }
            for (Step<Action> step : steps) {
                time.sleepDeaf(Duration.ofNanos(Math.max(0, step.atMillis() * 1_000_000 - time.nanos())));
                take(step);
            }
            boolean lasting = hub.has(Feature.LASTING_FAULTS) && faults.prolong();
            time.sleepDeaf(faults.untilCalm());
            awaitUnderWay();
            judge(lasting);
        } finally {
            awaitUnderWay();
            List.copyOf(replicas).forEach(this::crash);
            awaitUnderWay();
            servers.forEach(server -> server.memory.close());
            time.sleepDeaf(Duration.ofSeconds(30));
        }
    }

    private void awaitUnderWay() {
        while (!underWay.isEmpty()) {
            if (!Deadline.after(time, Duration.ofMinutes(5)).await(underWay.remove(0))) {
                referee.violated("a manager does not close");
            }
        }
    }

    private void meanwhile(Runnable action) {
        var done = new CompletableFuture<Boolean>();
        underWay.add(done);
        time.execute(() -> {
            try {
                action.run();
            } finally {
                done.complete(true);
            }
        });
    }

    private void start(Hub of) {
        Replica replica = process(of);
        replicas.add(replica);
        replica.manager.start();
    }

    private Replica process(Hub of) {
        return new Replica(
                of,
                "replica-" + ++started,
                of.equals(hub) ? mode : null,
                faults,
                referee,
                new TurnScheduler(turns, random));
    }

    /** Replicas that were down or on their way out come up in the new cluster, as the others do. */
    private void restoreCluster(List<Replica> running, Duration length) {
        if (restoring) {
            return;
        }
        restoring = true;
        Server lost = hub.home;
        List<Runnable> restores = new Backup(hub, referee).moveTo(server("hub"), servers, random);
        servers.remove(lost);
        running.forEach(replica -> replace(replica, true, Duration.ZERO));
        meanwhile(() -> {
            for (Runnable restore : restores) {
                time.sleepDeaf(length.dividedBy(restores.size()));
                restore.run();
            }
            lost.memory.close();
            restoring = false;
        });
    }

    private void crash(Replica replica) {
        replicas.remove(replica);
        replica.die();
        meanwhile(replica.manager::close);
    }

    private void take(Step<Action> step) {
        List<Replica> own =
                replicas.stream().filter(replica -> replica.hub.equals(hub)).toList();
        Replica replica = own.isEmpty() ? null : own.get(step.subject() % own.size());
        String name = replica == null ? "" : replica.name;
        Duration length = Duration.ofSeconds(step.seconds());
        switch (step.action()) {
            case REVOKE_NAMESPACE, REVOKE_OPTIONAL_KIND ->
                faults.begin(step.action(), step.subject() == 3 ? "eu" : "hub", length);
            case MEMBER_DOWN -> faults.begin(step.action(), "eu", length);
            case RESTORE_CLUSTER -> restoreCluster(own, length);
            case DELETE_WHILE_DOWN -> {
                own.forEach(each -> replace(each, true, length));
                var users = new Users(hub, servers, referee, random);
                Key owner = Users.OWNERS.get(step.subject());
                if (random.nextBoolean()) {
                    users.act(Action.REMOVE_WITNESS, owner);
                }
                users.act(DELETES.get(random.nextInt(DELETES.size())), owner);
            }
            case PLAN -> {
                if (hub.has(Feature.PLANS)) {
                    meanwhile(process(hub)::plan);
                }
            }
            case OUTSIDE_DOWN, STRIP_MARKS -> faults.begin(step.action(), "", length);
            case CUT_LEASES, LOSE_ANSWERS, SLOW_RECONCILES -> faults.begin(step.action(), name, length);
            case LAG_WATCHES ->
                faults.begin(
                        step.action(),
                        name + (step.subject() < 2 ? "apps" : "configmaps"),
                        Backoff.shorter(length, Duration.ofSeconds(18)));
            case CRASH, RESTART ->
                Optional.ofNullable(replica).ifPresent(old -> replace(old, step.action() == Action.CRASH, length));
            case CHANGE_MODE -> {
                if (mode != null) {
                    mode = Feature.MODES.get(
                            (Feature.MODES.indexOf(mode) + 1 + step.subject() % 2) % Feature.MODES.size());
                    rollOut(own, length);
                }
            }
            case NEW_CREDENTIALS -> {
                if (replica != null && hub.has(Feature.MEMBERS)) {
                    // Half of the time, a reconcile in the member is slow just then.
                    Duration before = Duration.ofSeconds(step.seconds() % 2 * 6L);
                    faults.begin(Action.SLOW_RECONCILES, name, before);
                    meanwhile(() -> {
                        time.sleepDeaf(before);
                        rejoin(replica);
                    });
                }
            }
            default ->
                new Users(hubs.get(step.subject() == 3 ? hubs.size() - 1 : 0), servers, referee, random)
                        .act(step.action(), Users.OWNERS.get(step.subject()));
        }
    }

    private void rejoin(Replica replica) {
        try {
            replica.join("eu");
        } catch (IllegalStateException e) {
            if (replicas.contains(replica)) {
                throw e;
            }
        }
    }

    private void replace(Replica old, boolean crash, Duration downtime) {
        replicas.remove(old);
        if (crash) {
            crash(old);
        }
        meanwhile(() -> {
            if (!crash) {
                old.manager.close();
                old.die();
            }
            time.sleepDeaf(downtime);
            start(hub);
        });
    }

    /** As a Deployment does it: each old replica stops some time after a new one has started. */
    private void rollOut(List<Replica> old, Duration overlap) {
        replicas.removeAll(old);
        meanwhile(() -> old.forEach(replica -> {
            start(hub);
            time.sleepDeaf(overlap);
            replica.manager.close();
            replica.die();
        }));
    }

    /** It must be so twice in a row, with every owner triggered and nothing written in between. */
    private void judge(boolean lastingFaults) {
        Deadline deadline = Deadline.after(time, LONGEST_HEALING);
        String complaint = "";
        int writes = -1;
        for (int good = 0; good < 2 && referee.violation().isEmpty(); ) {
            if (deadline.hasPassed() && !complaint.isEmpty()) {
                referee.violated(complaint);
            }
            time.sleepDeaf(LOOK_EVERY);
            int before = writes;
            writes = hubs.stream().mapToInt(each -> each.writes).sum();
            complaint = hubs.stream()
                    .flatMap(each -> complaints(each, lastingFaults))
                    .findFirst()
                    .orElse(
                            good > 0 && writes != before && !lastingFaults
                                    ? "all has converged, and yet it writes"
                                    : "");
            good = complaint.isEmpty() ? good + 1 : 0;
            if (good == 1) {
                replicas.forEach(replica ->
                        replica.controllers.forEach(controller -> Users.OWNERS.forEach(controller::tryTrigger)));
            }
        }
    }

    private Stream<String> complaints(Hub of, boolean lastingFaults) {
        List<EndState.Wrong> wrongs = new EndState(of, servers, referee).wrongs(lastingFaults);
        List<Finding> findings = wrongs.isEmpty()
                ? List.of()
                : replicas.stream()
                        .filter(replica -> replica.hub.equals(of))
                        .flatMap(replica -> replica.manager.findings().stream())
                        .toList();
        return wrongs.stream()
                .filter(wrong -> !wrong.excusable() || !EndState.isCovered(wrong, findings))
                .map(wrong -> wrong.what() + (wrong.excusable() ? ", and no finding says so" : "") + "; findings: "
                        + findings.stream()
                                .map(finding -> finding.subject() + " " + finding.evidence())
                                .toList());
    }
}
