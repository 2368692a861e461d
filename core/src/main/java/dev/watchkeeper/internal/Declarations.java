package dev.watchkeeper.internal;

import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.storage.Storage;
import dev.watchkeeper.manager.internal.RunningManager;
import dev.watchkeeper.parts.internal.member.MemberControllers;
import dev.watchkeeper.parts.internal.member.MemberSet;
import dev.watchkeeper.shard.internal.Partitioning;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

/** The controllers that users have declared, and their way to running ones. */
final class Declarations {
    private final RunningManager manager;
    private final MemberSet members;

    /** One for each controller, however many members it runs on. */
    private final Map<String, Declaration<?>> byName = new ConcurrentSkipListMap<>();

    Declarations(RunningManager manager, MemberSet members) {
        this.manager = manager;
        this.members = members;
    }

    List<Declaration<?>> all() {
        return List.copyOf(byName.values());
    }

    <T extends HasMetadata> Controller<T> add(Declaration<T> spec) {
        // A join holds the members' lock when it builds a controller, so that one is always taken first.
        synchronized (members) {
            manager.requireOpen();
            check(spec, manager.services());
            byName.put(spec.name, spec);
            Runnable withdraw = () -> byName.remove(spec.name, spec);
            try {
                if (!spec.onEveryMember) {
                    return build(spec, manager.services(), withdraw);
                }
                var each = new MemberControllers<T>(spec.name, member -> build(spec, member, () -> {}), closing -> {
                    members.removeListener(closing);
                    withdraw.run();
                });
                members.addListener(each);
                return each;
            } catch (RuntimeException e) {
                withdraw.run();
                throw e;
            }
        }
    }

    private <T extends HasMetadata> RunningController<T> build(
            Declaration<T> spec, ControllerServices where, Runnable withdraw) {
        return manager.controllers().add(where.qualified(spec.name), (stillRunning, onClose) -> {
            var parts = new ControllerParts<>(spec, where, members, stillRunning);
            return new RunningController<>(parts.kernel, parts::turn, onClose.andThen(unused -> withdraw.run()));
        });
    }

    private void check(Declaration<?> spec, ControllerServices services) {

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
        if (byName.containsKey(spec.name)) {
            throw new IllegalArgumentException(
                    "there is already a controller named '" + spec.name + "'; give this one another with named(...)");
        }
    }
}
