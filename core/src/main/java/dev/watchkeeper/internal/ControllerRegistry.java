package dev.watchkeeper.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.member.MemberSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.informer.internal.storage.Storage;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.shard.internal.Partitioning;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A manager's controllers, by name. */
public final class ControllerRegistry {
    private final ControllerServices services;
    private final Diagnostics diagnostics;
    private final MemberSet members;
    private final Map<String, MemberControllers<?>> onMembers = new ConcurrentSkipListMap<>();

    /** Those in member clusters too, under their qualified names. */
    private final Map<String, RunningController<?>> controllers = new ConcurrentSkipListMap<>();

    /** For each name that a closed controller had, the keys on which it is still at work. */
    private final Map<String, Predicate<Key>> retired = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private boolean started;

    @GuardedBy("this")
    private boolean closed;

    @GuardedBy("this")
    private boolean byHand;

    public ControllerRegistry(ControllerServices services, MemberSet members, Diagnostics diagnostics) {
        this.members = members;
        this.services = services;
        this.diagnostics = diagnostics;
    }

    /** Builds a controller, and starts it if the others are running. */
    public <T extends HasMetadata> Controller<T> add(ControllerSpec<T> spec) {
        // A join holds the members' lock when it comes here, so that one is always taken first.
        synchronized (members) {
            check(spec);
            if (!spec.onEveryMember) {
                return build(spec, services);
            }
            var each = new MemberControllers<>(spec, member -> build(spec, member), closing -> {
                members.removeListener(closing);
                onMembers.remove(spec.name, closing);
            });
            onMembers.put(spec.name, each);
            members.addListener(each);
            return each;
        }
    }

    private synchronized void check(ControllerSpec<?> spec) {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
        Storage storage = services.storage();
        Partitioning partitioning = services.claims().partitioning();
        // Without a store, an election's standby remembers the deletes that it has seen.
        if (spec.onDeleted != null
                && (storage == null ? partitioning.shards() > 1 : partitioning.isContested() && !storage.isShared())) {
            throw new IllegalStateException(
                    "with " + (partitioning.shards() > 1 ? "sharding" : "an election") + ", the onDeleted of "
                            + spec.name
                            + " could be lost in a hand-over: give the manager a PostgreSQL store, or use a finalizer or a sweep");
        }
        if (spec.onEveryMember && spec.onDeleted != null && storage == null && !services.isDryRun()) {
            throw new IllegalStateException(
                    "on every member, the onDeleted of " + spec.name
                            + " could be lost when a member gets new credentials: give the manager a store, or use a finalizer");
        }
        if (controllers.containsKey(spec.name) || onMembers.containsKey(spec.name)) {
            throw new IllegalArgumentException(
                    "there is already a controller named '" + spec.name + "'; give this one another with named(...)");
        }
    }

    private synchronized <T extends HasMetadata> RunningController<T> build(
            ControllerSpec<T> spec, ControllerServices where) {
        if (closed) {
            throw new IllegalStateException("the manager is closed");
        }
        var controller = new RunningController<>(
                spec, where, members, retired.getOrDefault(where.qualified(spec.name), key -> false), this::remove);
        controllers.put(controller.view().name(), controller);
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

    /** One for each controller, however many members it runs on. */
    List<ControllerSpec<?>> specs() {
        return Stream.<ControllerSpec<?>>concat(
                        all().stream().map(RunningController::spec),
                        onMembers.values().stream().map(MemberControllers::spec))
                .distinct()
                .toList();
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
