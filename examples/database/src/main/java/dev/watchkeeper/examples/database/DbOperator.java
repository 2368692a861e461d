package dev.watchkeeper.examples.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.webhook.Webhooks;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** Runs both controllers and the conversion webhook. {@code WATCH_NAMESPACE} and {@code DASHBOARDS} configure it. */
public final class DbOperator {
    private DbOperator() {}

    public static void main(String[] args) {
        Cluster cluster = Cluster.fromEnvironment();
        String watched = System.getenv().getOrDefault("WATCH_NAMESPACE", "");
        try (Manager manager = Manager.builder()
                .cluster(cluster)
                .namespaces(
                        watched.isBlank()
                                ? Namespaces.all()
                                : Namespaces.of(watched.strip().split("\\s*,\\s*")))
                .listen("0.0.0.0", 8080)
                .leaderElection("db-operator")
                .build()) {
            install(manager, System.getenv().getOrDefault("DASHBOARDS", "monitoring"), db -> dump(manager, db));
            Webhooks hooks = conversion(manager)
                    .selfIssued("db-operator", new Key(cluster.namespace(), "db-operator"))
                    .start();
            try (hooks) {
                manager.run();
            }
        }
    }

    static void install(Manager manager, String dashboards, BackupReconciler.Dumper dumper) {
        new DbReconciler(dashboards).install(manager);
        new BackupReconciler(dumper).install(manager);
    }

    static Webhooks.Builder conversion(Manager manager) {
        return Webhooks.builder(manager)
                .convert(DbClusterAlpha.class, DbCluster.class, DbClusterAlpha.FIELDS::up)
                .convert(DbCluster.class, DbClusterAlpha.class, DbClusterAlpha.FIELDS::down);
    }

    private static String dump(Manager manager, Key db) throws Exception {
        var output = new ByteArrayOutputStream();
        var pod = manager.unfencedClient().pods().inNamespace(db.namespace()).withName(db.name() + "-0");
        try (var exec = pod.writingOutput(output).exec("dump")) {
            Integer exit = exec.exitCode().get(1, TimeUnit.HOURS);
            if (exit == null || exit != 0) {
                throw new IOException("the dump of " + db + " ended with exit code " + exit);
            }
        }
        return output.toString(UTF_8).strip();
    }
}
