package dev.watchkeeper.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.checkpoint.internal.Checkpoints;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.internal.ControllerServices;
import dev.watchkeeper.controller.internal.ControllerSpec;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.runtime.internal.Deadline;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

/** A manager's controllers, by name. */
public final class ControllerRegistry {
    private final ControllerServices services;
    private final Diagnostics diagnostics;
    private final Map<String, RunningController<?>> controllers = new ConcurrentSkipListMap<>();

    @GuardedBy("this")
    private boolean started;

    @GuardedBy("this")
    private boolean closed;

    @GuardedBy("this")
    private boolean byHand;

    public ControllerRegistry(ControllerServices services, Diagnostics diagnostics) {
        this.services = services;
        this.diagnostics = diagnostics;
    }

    /** Builds a controller, and starts it if the others are running. */
    public synchronized <T extends HasMetadata> Controller<T> add(ControllerSpec<T> spec) {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
        Checkpoints checkpoints = services.checkpoints();
        if (services.ownership().shards() > 1
                && spec.hasOnDeleted()
                && (checkpoints == null || !checkpoints.store().isShared())) {
            throw new IllegalStateException(
                    "with sharding, the onDeleted of " + spec.name()
                            + " could be lost in a hand-over: give the manager a PostgreSQL store, or use a finalizer or a sweep");
        }
        if (controllers.containsKey(spec.name())) {
            throw new IllegalArgumentException(
                    "there is already a controller named '" + spec.name() + "'; give this one another with named(...)");
        }
        var controller = new RunningController<>(spec, services, this::remove);
        controllers.put(spec.name(), controller);
        diagnostics.added(controller);
        if (started) {
            controller.start();
        }
        return controller;
    }

    private void remove(RunningController<?> controller) {
        diagnostics.removed(controller);
        controllers.remove(controller.name());
    }

    public List<RunningController<?>> all() {
        return List.copyOf(controllers.values());
    }

    /** For tests that run each reconcile by hand. */
    public synchronized void neverStart() {
        byHand = true;
    }

    public synchronized void start() {
        if (!byHand) {
            started = true;
            controllers.values().forEach(RunningController::start);
        }
    }

    /** Says whether every reconcile has ended. */
    public boolean close(Deadline drain) {
        synchronized (this) {
            closed = true;
        }
        return RunningController.closeAll(all(), drain, services.scheduler().clock());
    }
}
