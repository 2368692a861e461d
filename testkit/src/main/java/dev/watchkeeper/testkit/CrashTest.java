package dev.watchkeeper.testkit;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.ControlPlane;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Finds out whether a controller reaches the same end when it is disturbed. The scenario runs once undisturbed, and
 * then once for each fault, in a new namespace each time:
 *
 * <ol>
 *   <li>a crash after each write in turn, before the controller learns that it succeeded;
 *   <li>each watched kind's changes held back during each step, while the others arrive;
 *   <li>the changes of each run of steps missed altogether, and then a relist.
 * </ol>
 *
 * Objects outside the namespace, such as cluster-scoped owners, are compared too if their name or namespace contains
 * that of the run. Faults are tried from the smallest, and the first whose end state differs is reported, with the
 * difference.
 */
public final class CrashTest {
    /**
     * One run of the scenario.
     *
     * @param client goes straight to the server, in this run's namespace
     * @param directory for whatever stands for the outside world; its files are part of the end state
     */
    public record Run(String namespace, Client client, Path directory) {}

    private final ControlPlane plane;
    private final BiConsumer<Manager, Run> operator;
    private final List<Action<Run>> steps = new ArrayList<>();
    private final List<String> ignored = new ArrayList<>();

    private CrashTest(ControlPlane plane, BiConsumer<Manager, Run> operator) {
        this.plane = plane;
        this.operator = operator;
    }

    /**
     * {@code operator} adds the controllers to a new manager. It is called again after each crash, and must share no
     * memory between calls.
     */
    public static CrashTest of(TestCluster cluster, BiConsumer<Manager, Run> operator) {
        return new CrashTest(cluster.controlPlane(), operator);
    }

    /** Adds a step. The controller comes to rest after each, unless a fault keeps it from seeing. */
    public CrashTest step(Action<Run> step) {
        steps.add(step);
        return this;
    }

    /**
     * Leaves a field out of the comparison, as {@code /status/attempts}. UIDs, times, versions and generated names
     * always are.
     */
    public CrashTest ignoring(String jsonPointer) {
        ignored.add(jsonPointer);
        return this;
    }

    /**
     * Runs everything, and returns how many faults were tried.
     *
     * @throws AssertionError naming the smallest fault that changes the end state, or a write to an object that is not
     *     the run's
     */
    public int run() {
        if (steps.isEmpty()) {
            throw new IllegalStateException("a crash test needs at least one step");
        }
        try {
            List<String> expected;
            List<FaultProxy.Request> requests;
            try (var trial = new Trial(plane, operator, ignored, new Trial.Undisturbed())) {
                trial.play(steps);
                trial.requireWritesOfThisRun();
                requests = trial.requests();
                expected = trial.endState(requests);
            }
            List<Trial.Disturbance> faults = faults(requests);
            for (Trial.Disturbance fault : faults) {
                try (var trial = new Trial(plane, operator, ignored, fault)) {
                    trial.play(steps);
                    trial.requireWritesOfThisRun();
                    trial.requireEndState(expected, requests);
                }
            }
            return faults.size();
        } catch (Exception e) {
            throw new AssertionError("the scenario failed: " + e, e);
        }
    }

    private List<Trial.Disturbance> faults(List<FaultProxy.Request> requests) {
        List<Trial.Disturbance> faults = new ArrayList<>();
        IntStream.rangeClosed(1, (int) requests.stream().filter(Trial.WRITES).count())
                .forEach(write -> faults.add(new Trial.Crash(write)));
        List<String> watched = requests.stream()
                .filter(FaultProxy.Request::isWatch)
                .map(request -> request.path().replaceFirst(".*/", ""))
                .distinct()
                .sorted()
                .toList();
        IntStream.rangeClosed(1, steps.size())
                .forEach(step -> watched.forEach(plural -> faults.add(new Trial.Delay(plural, step))));
        for (int length = 1; length <= steps.size(); length++) {
            for (int first = 1; first + length - 1 <= steps.size(); first++) {
                faults.add(new Trial.Miss(first, first + length - 1));
            }
        }
        return faults;
    }
}
