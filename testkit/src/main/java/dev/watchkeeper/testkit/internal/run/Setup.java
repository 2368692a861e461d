package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.Cluster;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/** What a test's user has said, beyond its steps. Only the test's builder changes it. */
public final class Setup {
    public final ControlPlane plane;
    public final BiConsumer<Manager, CrashTest.Run> operator;
    public final List<String> ignored = new ArrayList<>();
    public final List<CrashTest.Observer> observers = new ArrayList<>();
    public final List<Action<CrashTest.Run>> cleanups = new ArrayList<>();
    public final Map<String, Action<CrashTest.Run>> invariants = new LinkedHashMap<>();

    /** Whether an object in another namespace must have the run's namespace in its name. */
    public boolean namesItsRun;

    public UnaryOperator<Cluster> options = UnaryOperator.identity();

    public Setup(ControlPlane plane, BiConsumer<Manager, CrashTest.Run> operator) {
        this.plane = plane;
        this.operator = operator;
    }
}
