package dev.watchkeeper.examples.zservice;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The whole controller. */
public final class ZServiceOperator {
    public static final String LABEL = "zservices.zelda.io";

    private ZServiceOperator() {}

    public static void main(String[] args) {
        try (var manager = Manager.builder().leaderElection("zservice-operator").build()) {
            install(manager, new DnsRegistry(Path.of(args.length > 0 ? args[0] : "dns")));
            manager.run();
        }
    }

    public static Controller<ZService> install(Manager manager, DnsRegistry dns) {
        return manager.controller(ZService.class)
                .owns(Deployment.class)
                .owns(Service.class)
                .watches(Pod.class, Mapper.byLabel(LABEL), Duration.ofMillis(50))
                .finalizer("zelda.io/dns", (service, context) -> dns.remove(Key.of(service)))
                .sweep(Sweep.of(dns::entries, orphan -> dns.remove(orphan.owner())))
                .reportsReady()
                .reconcile((service, context) -> {
                    context.apply(Children.deployment(service));
                    Service exposed = context.apply(Children.service(service));
                    dns.put(service, exposed.getSpec().getClusterIP());
                    context.setStatus(status(context.related(Pod.class)));
                    return Result.done();
                });
    }

    private static ZService.Status status(List<Snapshot<Pod>> pods) {
        int ready = (int) pods.stream()
                .map(Snapshot::decode)
                .filter(Readiness::isPodReady)
                .count();
        return new ZService.Status(pods.size(), ready, null, null);
    }
}
