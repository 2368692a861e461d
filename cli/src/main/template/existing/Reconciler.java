package com.example.widget;

import QUALIFIED;
import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;

/** A start: it gives each KIND one child. Apply the objects that a KIND stands for in its place. */
public final class KINDReconciler implements Reconciler<CLASS> {
    /** What is declared here is watched, and ends up in the role. */
    public static void install(Manager manager) {
        manager.controller(CLASS.class)
                .owns(ConfigMap.class)
#if ready
                .reportsReady()
#end
                .plannable()
                .reconcile(new KINDReconciler());
    }

    @Override
    public Result reconcile(CLASS resource, Context<CLASS> context) {
        context.apply(new ConfigMapBuilder()
                .withNewMetadata()
                .withName(resource.getMetadata().getName() + "-SINGULAR")
                .endMetadata()
                .addToData("owner", resource.getMetadata().getName())
                .build());
        return Result.done();
    }
}
