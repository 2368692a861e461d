package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Lets the operator, the cluster and time take turns until none has anything left to do. */
final class Rest {
    private static final int MOST_ROUNDS = 60;
    private static final int MOST_TURNS_OF_CLUSTER = 600;
    private static final int MOST_RECONCILES = 500;

    /** How often time must pass without an effect before the operator counts as being at rest. */
    private static final int QUIET_ROUNDS = 2;

    /** A process is restless once it has changed the same fields this often in a row, and for this long. */
    private static final int MOST_REPEATS = 8;

    private static final Duration LONGEST_REPEATING = Duration.ofSeconds(5);
    private static final Duration FOR_REAL_CONTROLLERS = Duration.ofMillis(1050);
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(300);
    private static final Duration LONGEST_RECONCILE = Duration.ofMinutes(1);

    private final Mirror mirror;
    private final RunObjects objects;
    private final Surroundings surroundings;
    private final StateReader reader;
    private final Lives operator;
    private final Trial.Result result;

    Rest(
            Mirror mirror,
            RunObjects objects,
            Surroundings surroundings,
            StateReader reader,
            Lives operator,
            Trial.Result result) {
        this.mirror = mirror;
        this.objects = objects;
        this.surroundings = surroundings;
        this.reader = reader;
        this.operator = operator;
        this.result = result;
    }

    void awaitStart() throws Exception {
        awaitIdle(MOST_RECONCILES);
        if (!operator.life().problems().isEmpty()) {
            await(Trial.Care.QUICK);
        }
        if (!operator.life().problems().isEmpty()) {
            throw new IllegalStateException(
                    "the operator does not become ready: " + operator.life().problems());
        }
    }

    /** Without the operator. */
    void runCluster() {
        for (int turn = 0; turn < MOST_TURNS_OF_CLUSTER && surroundings.step(objects.all(), objects.goneUids()); ) {
            turn++;
        }
    }

    void await(Trial.Care care) throws Exception {
        int mostReconciles = operator.life().reconciles() + MOST_RECONCILES;
        Map<String, String> before = null;
        List<String> changed = List.of();
        Deadline repeating = Deadline.after(Clock.SYSTEM, LONGEST_REPEATING);
        Trial.Care patience = care;
        for (int round = 0, turns = 0, repeats = 0, quiet = 0; quiet < QUIET_ROUNDS; ) {
            if (round > MOST_ROUNDS
                    || turns > MOST_TURNS_OF_CLUSTER
                    || (repeats >= MOST_REPEATS && repeating.hasPassed())
                    || !awaitIdle(mostReconciles)) {
                result.restless = changed.isEmpty()
                        ? List.of("it keeps reconciling: " + operator.front().lastWrites())
                        : changed;
                return;
            }
            if (clusterActs() || operator.restartIfDead()) {
                turns++;
                continue;
            }
            round++;
            Map<String, String> now = reader.exact(objects.all());
            List<String> fresh = before == null ? List.of() : differences(before, now);
            quiet = before != null && fresh.isEmpty() ? quiet + 1 : 0;
            round -= quiet > 0 ? 1 : 0;
            if (!fresh.isEmpty()) {
                repeats = fresh.equals(changed) ? repeats + 1 : 0;
                repeating = repeats == 0 ? Deadline.after(Clock.SYSTEM, LONGEST_REPEATING) : repeating;
                changed = fresh;
            }
            before = now;
            if (quiet < QUIET_ROUNDS) {
                operator.life().hurry();
            } else if (actsLate(now, patience)) {
                patience = care == Trial.Care.LINGERING ? Trial.Care.PATIENT : care;
                quiet = 0;
                turns++;
            }
        }
    }

    private boolean clusterActs() {
        var acted = new AtomicBoolean();
        operator.life().atOnce(() -> {
            // Collecting these now would have the operator make them again, for as long as its watch is held back.
            Set<String> spared = operator.front().isHolding() ? objects.bornTooLate() : Set.of();
            acted.set(surroundings.step(
                    objects.all().stream()
                            .filter(each -> !spared.contains(ApiPath.uidOf(each.last())))
                            .toList(),
                    objects.goneUids()));
            mirror.awaitCurrent();
        });
        return acted.get();
    }

    private boolean actsLate(Map<String, String> state, Trial.Care care) throws Exception {
        long began = System.nanoTime();
        long changes = mirror.changeCount();
        boolean alive = !operator.front().isDead();
        Subject.Life life = operator.life();
        for (Duration quiet = Duration.ZERO;
                (alive && life.mayStillAct(quiet, care))
                        || (mirror.hasWorkloads && quiet.compareTo(FOR_REAL_CONTROLLERS) < 0);
                quiet = Clock.SYSTEM.since(began)) {
            boolean unforeseen = !life.mayStillAct(quiet, Trial.Care.QUICK);
            Thread.sleep(20);
            if (alive && operator.front().isDead()) {
                return true;
            }
            if (!reader.exact(objects.all()).equals(state)
                    || (mirror.hasWorkloads && mirror.changeCount() != changes)) {
                result.actedLate |= unforeseen;
                result.paused |= quiet.compareTo(SHORTEST_PAUSE) > 0;
                life.actedAfter(quiet);
                return true;
            }
        }
        return false;
    }

    static List<String> differences(Map<String, String> before, Map<String, String> after) {
        return Stream.concat(before.keySet().stream(), after.keySet().stream())
                .filter(key -> !Objects.equals(before.get(key), after.get(key)))
                .distinct()
                .toList();
    }

    /** Says false if the operator goes on and on. */
    private boolean awaitIdle(int mostReconciles) {
        Deadline deadline = Deadline.after(Clock.SYSTEM, LONGEST_RECONCILE);
        while (!operator.life().isIdle()) {
            if (operator.life().reconciles() > mostReconciles) {
                return false;
            }
            if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
                throw new IllegalStateException("a reconcile or its long work has not ended after a minute");
            }
            LockSupport.parkNanos(300_000);
        }
        return true;
    }
}
