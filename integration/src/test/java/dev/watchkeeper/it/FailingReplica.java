package dev.watchkeeper.it;

import dev.watchkeeper.Manager;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.nio.file.Path;
import java.time.Duration;

/** One of several replicas that fail on every ConfigMap: {@code KUBECONFIG NAMESPACES POD shards|election}. */
final class FailingReplica {
    private FailingReplica() {}

    public static void main(String[] args) {
        String[] namespaces = args[1].split(",", -1);
        Election election = Replica.QUICK.inNamespace(namespaces[0]).withIdentity(args[2] + "_1234");
        Manager.Builder builder = Manager.builder()
                .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                .namespaces(Namespaces.of(namespaces))
                .diagnoseAfter(Duration.ofSeconds(1))
                .listen("127.0.0.1", 0);
        try (Manager manager = (args[3].equals("shards")
                        ? builder.sharding(election).dividedCaches()
                        : builder.leaderElection(election))
                .build()) {
            manager.controller(ConfigMap.class).reconcile((map, context) -> {
                throw new IllegalStateException();
            });
            manager.run();
        }
    }
}
