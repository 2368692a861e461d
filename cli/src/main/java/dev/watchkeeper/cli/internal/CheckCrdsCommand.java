package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.packaging.internal.CrdChange;
import dev.watchkeeper.packaging.internal.CrdComparison;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "check-crds",
        description =
                "Name each change to CRDs that would lose data or refuse a valid object. Exits 3 if there is one.")
final class CheckCrdsCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", description = "The new CRDs, as YAML or JSON; - for standard input.")
    String file;

    @Option(names = "--against", paramLabel = "FILE", description = "The old CRDs. Default: the cluster's.")
    @Nullable
    String against;

    @Mixin
    ClusterOptions options;

    private final Output out = new Output();
    private int unsafe;

    @Override
    public Integer call() throws IOException {
        Map<String, ObjectNode> crds = read(file);
        if (against != null) {
            Map<String, ObjectNode> old = read(against);
            for (ObjectNode crd : crds.values()) {
                compare(old.get(CrdComparison.nameOf(crd)), crd, null);
            }
            old.keySet().stream()
                    .filter(name -> !crds.containsKey(name))
                    .forEach(name -> System.err.println(
                            Text.line(name, 300) + " is only in " + against + ". Deleting a CRD deletes its objects."));
        } else {
            try (var server = new Connection(options.cluster())) {
                for (ObjectNode crd : crds.values()) {
                    compare(server.crd(CrdComparison.nameOf(crd)).orElse(null), crd, server);
                }
            }
        }
        System.err.println(
                unsafe == 0
                        ? "No change is unsafe."
                        : unsafe + (unsafe == 1 ? " change is" : " changes are") + " unsafe.");
        return unsafe == 0 ? 0 : 3;
    }

    private static Map<String, ObjectNode> read(String name) throws IOException {
        if (Files.isDirectory(Path.of(name))) {
            throw new UsageException(name + " is a directory; give a file, or pipe several into -");
        }
        try (InputStream in = name.equals("-") ? System.in : Files.newInputStream(Path.of(name))) {
            byte[] bytes = in.readNBytes(Yaml.MOST_BYTES + 1);
            if (bytes.length > Yaml.MOST_BYTES) {
                throw new IOException(name + " is larger than the limit of 16 MiB");
            }
            Map<String, ObjectNode> crds = CrdComparison.among(Yaml.read(TextFiles.decode(bytes), name), name);
            if (crds.isEmpty()) {
                throw new IOException(name + " holds no CustomResourceDefinition");
            }
            return crds;
        }
    }

    private void compare(@Nullable JsonNode old, JsonNode crd, @Nullable Connection server) throws IOException {
        if (old == null) {
            System.err.println(Text.line(CrdComparison.nameOf(crd), 300) + " is new.");
            return;
        }
        List<CrdChange> changes = CrdComparison.unsafe(old, crd);
        Map<CrdChange, Long> holders = server == null ? Map.of() : holders(changes, old, server);
        for (CrdChange change : changes) {
            Long count = holders.get(change);
            report(change + (count == null ? "" : " (" + objects(count) + (count == 1 ? " holds" : " hold") + " it)"));
        }
        if (server != null) {
            retiredManagers(old, crd, server);
        }
    }

    private static Map<CrdChange, Long> holders(List<CrdChange> changes, JsonNode old, Connection server) {
        Map<CrdChange, Long> counts = new HashMap<>();
        List<String> served = Connection.versions(old, "served");
        changes.stream()
                .filter(change -> !change.field().isEmpty() && served.contains(change.version()))
                .collect(Collectors.groupingBy(CrdChange::version))
                .forEach((version, drops) -> server.forEach(
                        old,
                        version,
                        object -> drops.forEach(
                                change -> counts.merge(change, change.drops(object) ? 1L : 0L, Long::sum)),
                        () -> drops.forEach(change -> counts.put(change, 0L))));
        return counts;
    }

    private void retiredManagers(JsonNode old, JsonNode crd, Connection server) throws IOException {
        Set<String> removed = new TreeSet<>(old.at("/spec/versions")
                .valueStream()
                .map(version -> version.path("name").asString(""))
                .toList());
        crd.at("/spec/versions")
                .forEach(version -> removed.remove(version.path("name").asString("")));
        var count = new AtomicLong();
        if (!removed.isEmpty() && !Connection.versions(old, "served").isEmpty()) {
            server.forEach(
                    old,
                    Connection.readableVersion(old),
                    object -> count.addAndGet(
                            object.at("/metadata/managedFields")
                                            .valueStream()
                                            .anyMatch(entry -> removed.contains(entry.path("apiVersion")
                                                    .asString("")
                                                    .replaceFirst(".*/", "")))
                                    ? 1
                                    : 0),
                    () -> count.set(0));
        }
        if (count.get() > 0) {
            report(CrdComparison.nameOf(crd) + ": the managedFields of " + objects(count.get()) + " name "
                    + String.join(" or ", removed)
                    + ", so applies to them would fail; run `watchkeeper migrate` first");
        }
    }

    private static String objects(long count) {
        return count + (count == 1 ? " object" : " objects");
    }

    private void report(String line) throws IOException {
        unsafe++;
        out.line(Text.line(line, 2000));
    }
}
