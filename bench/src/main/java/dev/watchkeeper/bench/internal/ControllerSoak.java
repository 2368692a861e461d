package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Postgres;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Cluster;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Users change owners and children while requests fail, watches lag, and managers and PostgreSQL restart. A third of
 * the operations meet one manager, a third two with an election, and a third two with sharding. At each quiet point
 * everything has converged, nothing is lost, and another reconcile of every owner writes nothing.
 */
final class ControllerSoak {
    private static final int MOST_OPERATIONS_PER_ROUND = 400;
    private static final int OPERATIONS_PER_FAULT = 15;
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final Election ELECTION =
            Election.named("soak").withTiming(Duration.ofSeconds(12), Duration.ofSeconds(9), Duration.ofMillis(500));
    private static final Predicate<FaultProxy.Request> OURS =
            request -> request.isFor("owners") || request.isFor("configmaps");
    private static final Predicate<FaultProxy.Request> WRITES = OURS.and(FaultProxy.Request::isWrite);
    private static final Predicate<FaultProxy.Request> WATCHES = OURS.and(FaultProxy.Request::isWatch);

    private final TestCluster cluster;
    private final Postgres postgres;
    private final String storeUrl;
    private final UnaryOperator<Manager.Builder> coordination;
    private final Random random;
    private final FaultProxy proxy;
    private final SoakUsers users;
    private final List<SoakOperator> operators = new ArrayList<>();
    private int faults;

    private ControllerSoak(
            TestCluster cluster, Postgres postgres, UnaryOperator<Manager.Builder> coordination, Random random)
            throws SQLException {
        this.cluster = cluster;
        this.postgres = postgres;
        this.coordination = coordination;
        this.random = random;
        storeUrl = postgres.newSchema();
        proxy = cluster.proxy();
        users = new SoakUsers(cluster, random);
        cluster.closing(() -> operators.forEach(SoakOperator::close));
    }

    static String run(Postgres postgres, Path scratch, int operations, long seed) throws Exception {
        var random = new Random(seed);
        List<UnaryOperator<Manager.Builder>> modes = List.of(
                builder -> builder, builder -> builder.leaderElection(ELECTION), builder -> builder.sharding(ELECTION));
        int faults = 0;
        int quietPoints = 0;
        int orphans = 0;
        try (ControlPlane plane =
                ControlPlane.builder().crd(SoakOperator.crd(scratch)).start()) {
            for (int mode = 0; mode < modes.size(); mode++) {
                try (var cluster = new TestCluster(plane)) {
                    var soak = new ControllerSoak(cluster, postgres, modes.get(mode), random);
                    quietPoints += soak.play(mode == 0 ? 1 : 2, (operations + mode) / modes.size());
                    faults += soak.faults;
                    orphans += soak.users.survivors();
                }
            }
        }
        return operations + " operations, " + faults + " faults, " + quietPoints + " quiet points, " + orphans
                + " orphans kept";
    }

    private int play(int managers, int operations) throws Exception {
        IntStream.range(0, managers).forEach(unused -> operators.add(newOperator()));
        int rounds = Math.max(2, (operations + MOST_OPERATIONS_PER_ROUND - 1) / MOST_OPERATIONS_PER_ROUND);
        for (int round = 0; round < rounds; round++) {
            int count = (operations + round) / rounds;
            boolean storeRestarts = round % 3 == 1;
            for (int i = 0; i < count; i++) {
                users.act();
                if (i % OPERATIONS_PER_FAULT == 0) {
                    injectFault();
                }
                if (storeRestarts && i == count / 3) {
                    postgres.stop();
                }
                if (storeRestarts && i == count / 2) {
                    postgres.start();
                }
                // People are slower than this loop, and a controller that never gets a turn shows nothing.
                Thread.sleep(random.nextInt(20));
            }
            proxy.heal();
            awaitQuiet();
            requireNoWrites(round % 2 == 1);
        }
        return rounds;
    }

    private SoakOperator newOperator() {
        return new SoakOperator(
                coordination.apply(cluster.builder()
                        .cluster(Cluster.of(proxy.route(cluster.config())).withStallTimeout(Duration.ofSeconds(20)))),
                storeUrl);
    }

    private void injectFault() {
        faults++;
        switch (random.nextInt(8)) {
            case 0 -> proxy.inject(WATCHES.and(request -> request.isFor("owners")), Fault.holdBody());
            case 1 -> {
                boolean selected = random.nextBoolean();
                proxy.inject(
                        WATCHES.and(request ->
                                request.isFor("configmaps") && request.uri().contains("labelSelector") == selected),
                        Fault.holdBody());
            }
            case 2 -> proxy.inject(WRITES, Fault.loseAnswer(), 3);
            case 3 -> proxy.inject(OURS.and(WATCHES.negate()), Fault.answer(500, "{}"), 4);
            case 4 -> {
                proxy.inject(WATCHES, Fault.answer(410, "{}"), random.nextInt(3));
                proxy.cut(WATCHES);
            }
            default -> proxy.heal();
        }
    }

    private void awaitQuiet() throws InterruptedException {
        Deadline deadline = Deadline.after(Clock.SYSTEM, PATIENCE);
        do {
            for (Optional<String> open = users.discrepancy(); open.isPresent(); open = users.discrepancy()) {
                Soaks.check(!deadline.hasPassed(), open::orElseThrow);
                Thread.sleep(200);
            }
            operators.forEach(operator -> cluster.awaitQuiescence(operator.manager));
            Soaks.check(!deadline.hasPassed(), () -> "the caches have not caught up");
        } while (users.discrepancy().isPresent()
                || !operators.stream().allMatch(operator -> users.isSeenBy(operator.manager)));
        users.audit();
    }

    /** With {@code restart}, not even after a restart or a fail-over. */
    private void requireNoWrites(boolean restart) {

        int before = proxy.count(WRITES);
        if (restart) {
            operators.remove(0).close();
            operators.add(newOperator());
        }
        operators.forEach(operator -> users.keys().forEach(operator::trigger));
        operators.forEach(operator -> cluster.awaitQuiescence(operator.manager));
        Soaks.check(
                proxy.count(WRITES) == before,
                () -> "a converged operator wrote "
                        + proxy.requests().stream().filter(WRITES).skip(before).toList());
    }
}
