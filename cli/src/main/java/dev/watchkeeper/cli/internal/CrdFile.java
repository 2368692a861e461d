package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.io.internal.TextFiles;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.internal.Yaml;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.node.ObjectNode;

/**
 * A file that a user has named, with at least one CRD.
 *
 * @param crds by name
 */
record CrdFile(Map<String, ObjectNode> crds, List<ObjectNode> others) {
    /** {@code -} is standard input. */
    static CrdFile read(String name) throws IOException {
        if (Files.isDirectory(Path.of(name))) {
            throw new UsageException(name + " is a directory; give a file, or pipe several into -");
        }
        try (InputStream in = name.equals("-") ? System.in : Files.newInputStream(Path.of(name))) {
            byte[] bytes = in.readNBytes(Yaml.MOST_BYTES + 1);
            if (bytes.length > Yaml.MOST_BYTES) {
                throw new IOException(name + " is larger than the limit of 16 MiB");
            }
            List<ObjectNode> objects = Yaml.read(TextFiles.decode(bytes), name);
            Map<String, ObjectNode> crds = CrdComparison.among(objects, name);
            if (crds.isEmpty()) {
                throw new IOException(name + " holds no CustomResourceDefinition");
            }
            return new CrdFile(
                    crds,
                    objects.stream()
                            .filter(object -> !CrdComparison.isCrd(object))
                            .toList());
        }
    }
}
