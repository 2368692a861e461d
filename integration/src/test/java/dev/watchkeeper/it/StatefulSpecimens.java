package dev.watchkeeper.it;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.workloads.RollingRestart;
import dev.watchkeeper.workloads.Schedule;
import dev.watchkeeper.workloads.Volumes;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import java.time.ZoneOffset;
import java.util.Comparator;
import java.util.List;

/** Operators whose bugs show only with Pods, claims, or the passing of time. */
final class StatefulSpecimens {
    private StatefulSpecimens() {}

    static List<Specimen> all() {
        return List.of(
                new Specimen(
                        "a claim never grows",
                        "storage!: {type: string, pattern: '^[1-9][0-9]*Gi$'}",
                        "storage: 1Gi",
                        "(?s)An edit of spec.storage.*\\+ PersistentVolumeClaim data-shop-0 \\S+ = 1Gi",
                        op -> op.owning(StatefulSet.class).reconcile((app, context) -> {
                            StatefulSet set = set("shop:1", app.get("spec", "storage"));
                            if (op.buggy()) {
                                context.apply(set, Apply.replacing(Propagation.ORPHAN));
                                return Result.done();
                            }
                            return Volumes.apply(context, set).result();
                        })),
                new Specimen(
                        "a budget forbids every eviction",
                        "image!: {type: string, pattern: '^shop:[0-9]+$'}",
                        "image: 'shop:1'",
                        "(?s)An edit of spec.image.*disruption budget",
                        op -> op.owning(StatefulSet.class, PodDisruptionBudget.class)
                                .reportsReady()
                                .reconcile((app, context) -> {
                                    context.apply(Specimen.parse(
                                            PodDisruptionBudget.class,
                                            "shop",
                                            "spec: {selector: {matchLabels: {app: shop}}, minAvailable: %d}"
                                                    .formatted(op.buggy() ? 2 : 1)));
                                    return RollingRestart.of(context.apply(RollingRestart.prepare(
                                                    context, set(app.get("spec", "image"), "1Gi"))))
                                            .run(context);
                                })),
                new Specimen(
                        "a retention count is never read",
                        "schedule!: {type: string, enum: ['0 1 * * *', '0 2 * * *']}, keep!: {type: integer, minimum: 1}",
                        "schedule: '0 1 * * *', keep: 30",
                        "Failure 1 of 1. The field spec.keep changes nothing",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            Schedule.of("backup", app.get("spec", "schedule"), ZoneOffset.UTC)
                                    .run(context, ConfigMap.class, time -> new ConfigMap());
                            context.related(ConfigMap.class).stream()
                                    .sorted(Comparator.comparing((Snapshot<ConfigMap> backup) -> backup.name())
                                            .reversed())
                                    .skip(op.buggy() ? 7 : app.<Integer>get("spec", "keep"))
                                    .forEach(old -> context.delete(old.decode()));
                            return Result.done();
                        })));
    }

    static StatefulSet set(String image, String storage) {
        return Specimen.parse(StatefulSet.class, "shop", """
                spec: {replicas: 2, serviceName: shop, selector: {matchLabels: {app: shop}},
                  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}],
                  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: '%s'}]}}}
                """.formatted(storage, image));
    }
}
