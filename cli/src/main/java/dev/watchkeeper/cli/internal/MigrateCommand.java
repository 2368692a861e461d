package dev.watchkeeper.cli.internal;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.ResourceNames;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "migrate",
        description =
                "Move every object of a custom resource to its storage version, so that other versions can be removed.")
final class MigrateCommand implements Callable<Integer> {
    /** Each API server learns of a new storage version by its own watch, and until then writes the old one. */
    private static final Duration FOR_EVERY_SERVER = Duration.ofSeconds(5);

    @Mixin
    ClusterOptions options;

    @Parameters(paramLabel = "RESOURCE", description = "As in kubectl, such as widgets.example.com.")
    String resource;

    @Override
    public Integer call() throws InterruptedException {
        if (options.namespace != null) {
            throw new UsageException("a migration covers every namespace, so it takes no --namespace");
        }
        try (var connection = new Connection(options.cluster())) {
            Kind<?> named = ResourceNames.resolve(connection.server(), resource);
            String name = named.plural() + "." + named.group();
            ObjectNode crd = connection
                    .crd(name)
                    .orElseThrow(() -> new IllegalArgumentException(resource + " is not a custom resource"));
            String storage = Connection.versions(crd, "storage").get(0);
            JsonNode only = Json.treeOf(List.of(storage));
            boolean storeAnew = !crd.at("/status/storedVersions").equals(only);
            if (storeAnew) {
                Thread.sleep(FOR_EVERY_SERVER.toMillis());
            }
            long written = new Migration(connection.server(), crd, storeAnew).run();
            if (storeAnew) {
                ObjectNode now = connection
                        .crd(name)
                        .filter(current -> Connection.versions(current, "storage")
                                        .equals(List.of(storage))
                                && current.at("/status/storedVersions").equals(crd.at("/status/storedVersions")))
                        .orElseThrow(() -> new IllegalStateException(
                                "the storage version of " + name + " has changed meanwhile; run this again"));
                now.withObject("/status").set("storedVersions", only);
                connection.updateStatus(now);
            }
            System.err.println((written == 0
                            ? "Every object of " + name + " is stored as " + storage + " already."
                            : "Stored " + written + " objects of " + name + " as " + storage + ".")
                    + " The CRD's other versions can be removed, as long as nothing writes through them.");
            return 0;
        }
    }
}
