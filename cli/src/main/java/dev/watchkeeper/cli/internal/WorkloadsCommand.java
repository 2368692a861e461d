package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.fleet.Workload;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Command(name = "workloads", description = "List Workloads with their hosts and their last reports.")
final class WorkloadsCommand implements Callable<Integer> {
    private static final List<Integer> WIDTHS = List.of(16, 24, 24, 7, 7);

    @Mixin
    ClusterOptions options;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "List every namespace.")
    boolean allNamespaces;

    @Option(names = "--host", paramLabel = "HOST", description = "Only those on this Host.")
    @Nullable
    String host;

    @Mixin
    FormatOption output;

    @Override
    public Integer call() throws IOException {
        try (Manager manager = Manager.builder().cluster(options.cluster()).build()) {
            String namespace = allNamespaces ? "" : options.namespace();
            List<Workload> workloads = manager.client().fetchAll(Workload.class, namespace, Selector.everything());
            MonitorWatch.warning(manager.client(), namespace).ifPresent(System.err::println);
            var out = new Output();
            if (output.format == Output.Format.TABLE) {
                out.row(WIDTHS, "NAMESPACE", "NAME", "HOST", "RUNNING", "HEALTHY", "REASON");
            }
            for (Workload workload : workloads) {
                if (host == null || host.equals(workload.host())) {
                    show(workload, out);
                }
            }
            return 0;
        } catch (KindNotServedException e) {
            throw FleetCommand.notInstalled(e);
        }
    }

    private void show(Workload workload, Output out) throws IOException {
        Workload.Status status =
                requireNonNullElse(workload.getStatus(), new Workload.Status(false, false, null, null, null));
        ObjectNode row = Json.object()
                .put("namespace", workload.getMetadata().getNamespace())
                .put("name", workload.getMetadata().getName())
                .put("host", workload.host())
                .put("running", status.running())
                .put("healthy", status.healthy())
                .put("reason", requireNonNullElse(status.reason(), ""));
        if (output.format == Output.Format.JSONL) {
            out.line(Json.bytes(row));
        } else {
            out.row(
                    WIDTHS,
                    row.valueStream()
                            .map(JsonNode::asString)
                            .map(cell -> cell.isEmpty() ? "-" : cell)
                            .toArray(String[]::new));
        }
    }
}
