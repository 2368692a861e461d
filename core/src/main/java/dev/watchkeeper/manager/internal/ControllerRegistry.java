package dev.watchkeeper.manager.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** A manager's controllers, by name. */
public final class ControllerRegistry {
    private final Clock clock;
    private final Diagnostics diagnostics;

    /** By their qualified names. */
    private final Map<String, RunningController<?>> controllers = new ConcurrentSkipListMap<>();

    /** For each name that a closed controller had, the keys on which it is still at work. */
    private final Map<String, Predicate<Key>> retired = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private boolean started;

    @GuardedBy("this")
    private boolean closed;

    ControllerRegistry(Diagnostics diagnostics, Clock clock) {
        this.diagnostics = diagnostics;
        this.clock = clock;
    }

    /**
     * Makes a controller. {@code stillRunning} has the keys on which a closed one of the same name is still at work.
     */
    public interface Maker<T extends HasMetadata> {
        RunningController<T> make(Predicate<Key> stillRunning, Consumer<RunningController<?>> onClose);
    }

    /** Adds a controller, and starts it if the others are running. */
    public synchronized <T extends HasMetadata> RunningController<T> add(String qualifiedName, Maker<T> maker) {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
        RunningController<T> controller = maker.make(retired.getOrDefault(qualifiedName, key -> false), this::remove);
        controllers.put(qualifiedName, controller);
        diagnostics.added(controller);
        if (started) {
            controller.start();
        }
        return controller;
    }

    private void remove(RunningController<?> controller) {
        retired.put(controller.view().name(), controller.stillRunning());
        diagnostics.removed(controller);
        controllers.remove(controller.view().name());
    }

    public List<RunningController<?>> all() {
        return List.copyOf(controllers.values());
    }

    public synchronized void start() {

        started = true;
        controllers.values().forEach(RunningController::start);
    }

    /** Says whether every reconcile has ended. */
    public boolean close(Deadline drain) {
        synchronized (this) {
            closed = true;
        }
        return RunningController.closeAll(all(), drain, clock);
    }
}
