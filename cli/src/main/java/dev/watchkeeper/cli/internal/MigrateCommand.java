package dev.watchkeeper.cli.internal;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.cluster.internal.Migration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "migrate",
        description =
                "Move every object of a custom resource to its storage version, so that other versions can be removed.")
final class MigrateCommand implements Callable<Integer> {
    @Mixin
    ClusterOptions options;

    @Parameters(paramLabel = "RESOURCE", description = "As in kubectl, such as widgets.example.com.")
    String resource;

    @Override
    public Integer call() throws InterruptedException {
        if (options.namespace != null) {
            throw new UsageException("a migration covers every namespace, so it takes no --namespace");
        }
        try (var server = new CrdServer(options.cluster())) {
            ObjectNode crd = server.crdOf(resource);
            String name = CrdComparison.nameOf(crd);
            String storage = CrdServer.versions(crd, "storage").get(0);
            long written = Migration.toStorageVersion(server, crd, System.err::println);
            System.err.println((written == 0
                            ? name + " stores " + storage
                                    + ", and no object had to be moved. If you expected another version, `apply-crds` says why it has not changed that."
                            : "Stored " + written + " objects of " + name + " as " + storage + ".")
                    + " The versions other than " + storage
                    + " can be removed, as long as nothing writes through them.");
            return 0;
        }
    }
}
