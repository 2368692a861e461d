package dev.watchkeeper.it;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;

/** A process that writes its name into every ConfigMap for as long as it leads: {@code KUBECONFIG NS NAME }. */
final class Replica {
    static final Election QUICK =
            Election.named("test").withTiming(Duration.ofSeconds(6), Duration.ofSeconds(4), Duration.ofMillis(500));

    private Replica() {}

    public static void main(String[] args) {
        Election election = QUICK.inNamespace(args[1]).withIdentity(args[2]);
        Manager.Builder builder = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .namespaces(Namespaces.of(args[1]));
        try (Manager manager = builder.leaderElection(election).build()) {
            manager.controller(ConfigMap.class)
                    .filter(change -> !(change instanceof Change.Updated))
                    .reconcile((map, context) -> {
                        context.patch(map, Map.of("data", Map.of("value", args[2])));
                        return Result.againAfter(Duration.ofMillis(50));
                    });
            manager.run();
        }
    }
}
