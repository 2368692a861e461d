package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.crds.internal.Samples;
import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.cli.scaffold.internal.ExistingCrds;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * A file that a user has named, with at least one CRD.
 *
 * @param crds by name
 */
record CrdFile(String text, Map<String, ObjectNode> crds, List<ObjectNode> others) {
    /** In a description, a non-breaking space is meant. */
    private static final Pattern PASTED = Pattern.compile("(?m)^ *(-|[\\w.-]+:)?\u00a0");

    /** {@code -} is standard input. */
    static CrdFile read(String name) throws IOException {
        if (Files.isDirectory(Path.of(name))) {
            throw new UsageException(name + " is a directory; give a file, or pipe several into -");
        }
        String text = textOf(name);
        List<ObjectNode> objects = Yaml.read(text, name);
        Map<String, ObjectNode> crds = CrdComparison.among(objects, name);
        if (crds.isEmpty()) {
            throw new IOException(name + " holds no CustomResourceDefinition");
        }
        return new CrdFile(
                text,
                crds,
                objects.stream().filter(object -> !CrdComparison.isCrd(object)).toList());
    }

    /** Of any manifest that a user has named. */
    static String textOf(String name) throws IOException {
        try (InputStream in = name.equals("-") ? System.in : Files.newInputStream(Path.of(name))) {
            byte[] bytes = in.readNBytes(Yaml.MOST_BYTES + 1);
            if (bytes.length > Yaml.MOST_BYTES) {
                throw new IOException(name + " is larger than the limit of 16 MiB");
            }
            String verbatim = TextFiles.verbatim(bytes);
            return PASTED.matcher(verbatim).find() ? TextFiles.decode(bytes) : verbatim;
        }
    }

    /** For a project. It starts a control plane on loopback, which judges the CRDs and their samples. */
    static ExistingCrds forProject(String name, @Nullable String kind, boolean withGroupOrScope) throws IOException {
        if (withGroupOrScope) {
            throw new UsageException(
                    "--from-crd takes the group and the scope from the file; leave out --group and --cluster-scoped");
        }
        CrdFile file = read(name);
        if (!file.others.isEmpty()) {
            System.err.println("Taking the CRDs of " + Text.line(name, 1000) + ", and not its other objects.");
        }
        boolean fromACluster = false;
        for (ObjectNode crd : file.crds.values()) {
            fromACluster |= CrdFiles.removeServerFields(crd);
        }
        String kept = file.others.isEmpty() && !fromACluster ? file.text : Yaml.write(List.copyOf(file.crds.values()));
        var existing = UsageException.checking(() -> new ExistingCrds(name, kept, file.crds.values(), kind));
        existing.makeSamples(crds -> Samples.of(crds, System.err::println));
        return existing;
    }
}
