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

/**
 * A process that reconciles ConfigMaps for ever, and prints when each reconcile ran: {@code KUBECONFIG NS NAME
 * elected|sharded}.
 */
final class Replica {
    static final Election QUICK =
            Election.named("test").withTiming(Duration.ofSeconds(6), Duration.ofSeconds(4), Duration.ofMillis(500));

    private Replica() {}

    public static void main(String[] args) {
        Election election = QUICK.inNamespace(args[1]).withIdentity(args[2]);
        Manager.Builder builder = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .namespaces(Namespaces.of(args[1]));
        try (Manager manager =
                (args[3].equals("sharded") ? builder.sharding(election) : builder.leaderElection(election)).build()) {
            manager.controller(ConfigMap.class)
                    .filter(change -> !(change instanceof Change.Updated))
                    .reconcile((map, context) -> {
                        long start = System.currentTimeMillis();
                        if (args[3].equals("sharded")) {
                            Thread.sleep(50);
                        } else {
                            context.patch(map, Map.of("data", Map.of("value", args[2])));
                        }
                        System.out.println(
                                map.getMetadata().getName() + " " + start + " " + System.currentTimeMillis());
                        return Result.againAfter(Duration.ofMillis(50));
                    });
            manager.run();
        }
    }
}
