package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.crds.internal.SchemaTrial;
import dev.watchkeeper.cli.crds.internal.StoredObjects;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.packaging.check.internal.CrdChange;
import dev.watchkeeper.packaging.check.internal.CrdChange.Sort;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "check-crds",
        description =
                "Name each change to CRDs that loses data or refuses a valid object. Exits 3 if there is one, and 4 if it cannot tell.")
final class CheckCrdsCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", description = "The new CRDs, as YAML or JSON; - for standard input.")
    String file;

    @Option(names = "--against", paramLabel = "FILE", description = "The old CRDs. Default: the cluster's.")
    @Nullable
    String against;

    @Mixin
    ClusterOptions options;

    @Override
    public Integer call() throws IOException {
        Map<String, ObjectNode> crds = CrdFile.read(file).crds();
        List<CrdChange> changes;
        if (against != null) {
            Map<String, ObjectNode> old = CrdFile.read(against).crds();
            changes = compare(crds, name -> Optional.ofNullable(old.get(name)), CrdComparison::unsafe);
            old.keySet().stream()
                    .filter(name -> !crds.containsKey(name))
                    .forEach(name -> System.err.println(
                            Text.line(name, 300) + " is only in " + against + ". Deleting a CRD deletes its objects."));
        } else {
            try (var server = new CrdServer(options.cluster());
                    var trial = new SchemaTrial()) {
                changes = compare(crds, server::crd, new StoredObjects(server, trial, System.err::println)::unsafe);
            }
        }
        var out = new Output();
        for (String line : CrdChange.report(changes)) {
            out.line(line);
        }
        long unjudged = changes.stream()
                .filter(change -> change.sort() == Sort.UNJUDGED)
                .count();
        long unsafe = changes.size() - unjudged;
        System.err.println(
                changes.isEmpty()
                        ? "No change is unsafe."
                        : unsafe + (unsafe == 1 ? " change is" : " changes are") + " unsafe"
                                + (unjudged == 0 ? "." : ", and " + unjudged + " cannot be judged."));
        return changes.isEmpty() ? 0 : unsafe > 0 ? 3 : 4;
    }

    private static List<CrdChange> compare(
            Map<String, ObjectNode> crds,
            Function<String, Optional<ObjectNode>> earlier,
            BiFunction<ObjectNode, ObjectNode, List<CrdChange>> unsafe) {
        List<CrdChange> changes = new ArrayList<>();
        crds.forEach((name, crd) -> earlier.apply(name)
                .ifPresentOrElse(
                        old -> changes.addAll(unsafe.apply(old, crd)),
                        () -> System.err.println(Text.line(name, 300) + " is new.")));
        return changes;
    }
}
