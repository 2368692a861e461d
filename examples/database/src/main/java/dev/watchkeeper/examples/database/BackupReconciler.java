package dev.watchkeeper.examples.database;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Optional;

/** Runs a dump that takes minutes, without holding a worker. */
record BackupReconciler(Dumper dumper) implements Reconciler<Backup> {
    interface Dumper {
        /** Dumps a database, and says where to. After a restart it may be asked again. */
        String dump(Key cluster) throws Exception;
    }

    void install(Manager manager) {
        manager.controller(Backup.class)
                .watches(
                        DbCluster.class,
                        Mapper.byReference(backup -> List.of(backup.getSpec().cluster())))
                .needs(Pod.class, "get")
                .needsSubresource(Pod.class, "exec", "get", "create")
                .reportsReady()
                .reconcile(this);
    }

    @Override
    public Result reconcile(Backup backup, Context<Backup> context) throws Exception {
        if (backup.getStatus() != null && backup.getStatus().location() != null) {
            return Result.done();
        }
        Optional<DbCluster> db = context.get(DbCluster.class, backup.getSpec().cluster());
        if (db.isEmpty() || !Rollout.of(db.get()).isDone()) {
            return Result.waiting("Pending", "The database " + backup.getSpec().cluster() + " is not ready");
        }
        Optional<String> location = context.inBackground("dump", () -> dumper.dump(Key.of(db.get())));
        if (location.isEmpty()) {
            return Result.waiting("Running", "The dump is running");
        }
        context.setStatus(new Backup.Status(null, location.get(), null));
        return Result.done();
    }
}
