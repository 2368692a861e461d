package dev.watchkeeper.examples.switching;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.util.Set;

/** The same operator on Watchkeeper. */
public final class After {
    private After() {}

    public static void install(Manager manager, Set<String> registry) {
        manager.controller(Site.class)
                .owns(Deployment.class)
                .formerManagers("sites")
                .finalizer("sites.switching.example.com/finalizer", (site, context) -> {
                    registry.remove(site.getMetadata().getName());
                })
                .reconcile((site, context) -> {
                    registry.add(site.getMetadata().getName());
                    context.apply(site.deployment());
                    context.setStatus(new Site.Status(site.getSpec().image()));
                    return Result.done();
                });
    }
}
