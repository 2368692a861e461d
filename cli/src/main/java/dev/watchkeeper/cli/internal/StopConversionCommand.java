package dev.watchkeeper.cli.internal;

import dev.watchkeeper.packaging.cluster.internal.ConversionStop;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "stop-conversion",
        description =
                "After an operator has gone, serve only the stored version of its custom resource, which needs no conversion.")
final class StopConversionCommand implements Callable<Integer> {
    @Mixin
    ClusterOptions options;

    @Parameters(paramLabel = "RESOURCE", arity = "1..*", description = "As in kubectl, such as widgets.example.com.")
    List<String> resources;

    @Override
    public Integer call() throws InterruptedException {
        try (var server = new CrdServer(options.cluster())) {
            ConversionStop.run(server, resources.stream().map(server::crdOf).toList(), System.err::println);
        }
        return 0;
    }
}
