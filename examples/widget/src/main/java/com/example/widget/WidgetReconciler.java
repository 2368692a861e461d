package com.example.widget;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;

/** Publishes each resource's message in a ConfigMap. */
public final class WidgetReconciler implements Reconciler<Widget> {
    /** What is declared here is watched, and ends up in the role. */
    public static void install(Manager manager) {
        manager.controller(Widget.class)
                .owns(ConfigMap.class)
                .reportsReady()
                .plannable()
                .reconcile(new WidgetReconciler());
    }

    @Override
    public Result reconcile(Widget resource, Context<Widget> context) {
        if (resource.getSpec() == null) {
            throw new TerminalException("spec.message is required");
        }
        ConfigMap published = context.apply(new ConfigMapBuilder()
                .withNewMetadata()
                .withName(resource.getMetadata().getName() + "-widget")
                .endMetadata()
                .addToData("message", resource.getSpec().message())
                .build());
        context.setStatus(new Widget.Status(published.getMetadata().getName(), null, null));
        return Result.done();
    }
}
