package dev.watchkeeper.examples.middleware;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Keeps one {@link Middleware} for each database cluster. Each engine has a controller, which waits for its CRD alone.
 */
public final class MiddlewareOperator {
    private MiddlewareOperator() {}

    public static void main(String[] args) {
        try (var manager = Manager.builder()
                .leaderElection("middleware-operator")
                .listen("0.0.0.0", 8080)
                .build()) {
            install(manager);
            manager.run();
        }
    }

    public static void install(Manager manager) {
        for (Engine engine : Engine.values()) {
            manager.controller(Watch.of(engine.kind()).optional())
                    .named(engine.label())
                    .owns(Middleware.class)
                    .writesStatusOf(Middleware.class)
                    .reconcile((cluster, context) -> {
                        JsonNode json =
                                JsonMapper.shared().readTree(context.snapshot().json());
                        var summary = new Middleware();
                        summary.getMetadata()
                                .setName(engine.label() + "-"
                                        + cluster.getMetadata().getName());
                        summary.setSpec(new Middleware.Spec(
                                engine.label(), cluster.getMetadata().getName(), engine.nodes(json.path("spec"))));
                        context.applyStatus(
                                context.apply(summary), new Middleware.Status(engine.readyNodes(json.path("status"))));
                        return Result.done();
                    });
        }
    }
}
