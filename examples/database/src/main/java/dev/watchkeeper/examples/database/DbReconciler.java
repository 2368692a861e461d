package dev.watchkeeper.examples.database;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.workloads.Overrides;
import dev.watchkeeper.workloads.RollingRestart;
import dev.watchkeeper.workloads.Schedule;
import dev.watchkeeper.workloads.Volumes;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.rbac.ClusterRole;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBinding;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Brings up a database, migrates its schema, and only then lets traffic in. */
record DbReconciler(String dashboards) implements Reconciler<DbCluster> {
    void install(Manager manager) {
        ControllerBuilder<DbCluster> controller = manager.controller(DbCluster.class);
        Volumes.declare(controller);
        RollingRestart.declare(controller);
        Schedule.declare(controller, DbCluster.class);
        controller
                .owns(Secret.class)
                .owns(ConfigMap.class)
                .owns(Service.class)
                .owns(StatefulSet.class)
                .owns(Job.class)
                .owns(Backup.class)
                .owns(Ingress.class)
                .owns(PodDisruptionBudget.class)
                .owns(Watch.of(Children.MONITOR).optional())
                .ownsElsewhere(ClusterRoleBinding.class)
                .ownsElsewhere(Watch.of(ConfigMap.class).in(dashboards))
                .watches(
                        Secret.class,
                        Mapper.byReference(db ->
                                Stream.ofNullable(db.getSpec().userSecret()).toList()))
                .needs(PersistentVolumeClaim.class, "delete")
                .needsNamed(ClusterRole.class, Children.NODE_READER, "bind")
                .reportsReady()
                .pausedBy("db.example.com/paused")
                .finalizer("db.example.com/teardown", DbReconciler::tearDown)
                .reconcile(this);
    }

    @Override
    public Result reconcile(DbCluster db, Context<DbCluster> context) {
        DbCluster.Spec spec = db.getSpec();
        var children = new Children(db);
        Schedule.of("backup", spec.backups(), ZoneOffset.UTC)
                .run(context, Backup.class, time -> Backup.of("", children.name()));
        Secret password = context.ensure(Secret.class, children.name() + "-admin", children::password);
        Secret user = spec.userSecret() == null
                ? password
                : context.get(Secret.class, spec.userSecret()).orElse(null);
        if (user == null) {
            return Result.waiting("SecretMissing", "There is no Secret " + spec.userSecret());
        }
        ConfigMap config = context.apply(children.config());
        context.apply(children.service("-peers", true));
        // An apply that asks for no address would keep the "None" of a Service that was headless.
        context.get(Service.class, children.name())
                .filter(old -> !spec.headless() && "None".equals(old.getSpec().getClusterIP()))
                .ifPresent(context::delete);
        context.apply(children.service("", spec.headless()), Apply.replacing(Propagation.BACKGROUND));
        context.apply(children.binding());
        context.apply(children.dashboard(dashboards));
        if (spec.pdb()) {
            context.apply(children.budget());
        }
        boolean monitored = spec.monitoring() && context.availability(Children.MONITOR) == Watch.Availability.SERVED;
        if (monitored) {
            context.apply(children.monitor());
        }
        context.setCondition("Monitored", monitored, monitored == spec.monitoring() ? "AsSpecified" : "NoCrd", "");

        StatefulSet desired = Overrides.merge(children.statefulSet(), spec.statefulSet());
        Volumes volumes =
                Volumes.apply(context, RollingRestart.prepare(context, desired), Apply.rollingWith(config, user));
        Result pods = RollingRestart.of(volumes.statefulSet())
                .inOrder(Comparator.comparing(Children::isPrimary))
                .run(context);
        if (pods.isWaiting() || volumes.result().isWaiting()) {
            return pods.isWaiting() ? pods : volumes.result();
        }

        // A Job for another version may have run without being recorded.
        if (!spec.version().equals(db.schemaVersion())
                || context.get(Job.class, children.name() + "-migrate").isPresent()) {
            Rollout migration =
                    Rollout.of(context.apply(children.migration(), Apply.replacing(Propagation.BACKGROUND)));
            if (migration.isFailed()) {
                throw new TerminalException(migration.why());
            } else if (!migration.isDone()) {
                return Result.waiting("Migrating", migration.why());
            }
            context.setStatus(new DbCluster.Status(null, spec.version(), null));
        }
        if (spec.host() != null) {
            context.apply(children.ingress());
        }
        context.prune(Ingress.class);
        context.prune(PodDisruptionBudget.class);
        context.prune(Children.MONITOR);
        return monitored == spec.monitoring() ? Result.done() : Result.againAfter(Duration.ofSeconds(15));
    }

    private static void tearDown(DbCluster db, Context<DbCluster> context) {
        // A StatefulSet that is left has been orphaned, and needs its volumes.
        if (context.deleteInOrder(List.of(Ingress.class, StatefulSet.class))
                && context.get(StatefulSet.class, db.getMetadata().getName()).isEmpty()) {
            context.fetchAll(
                            PersistentVolumeClaim.class,
                            db.getMetadata().getNamespace(),
                            Selector.of(Children.LABEL, db.getMetadata().getName()))
                    .forEach(context::delete);
        }
    }
}
