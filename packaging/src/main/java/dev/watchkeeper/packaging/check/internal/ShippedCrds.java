package dev.watchkeeper.packaging.check.internal;

import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** The CRDs of each version of a project, a file each. The newest before the one being built is what its users have. */
public record ShippedCrds(Path directory) {
    /** Keeps this version's CRDs, unless they are unsafe. Returns what it has compared them with, in words. */
    public String check(String version, List<ObjectNode> crds) throws IOException {
        String release = version.replaceFirst("(?i)-SNAPSHOT$", "");
        ModuleDescriptor.Version current = parse(release)
                .orElseThrow(() -> new IllegalArgumentException(
                        "the project's version must begin with a digit, unlike '" + version + "'"));
        Files.createDirectories(directory);
        Optional<ModuleDescriptor.Version> last;
        try (Stream<Path> files = Files.list(directory)) {
            last = files.map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".yaml"))
                    .flatMap(name -> parse(name.replaceFirst("\\.yaml$", "")).stream())
                    .filter(other -> other.compareTo(current) < 0)
                    .max(Comparator.naturalOrder());
        }
        if (last.isPresent()) {
            Path file = directory.resolve(last.get() + ".yaml");
            Map<String, ObjectNode> shipped = CrdComparison.among(Yaml.read(file), file.toString());
            Path acceptance = directory.resolve(release + ".accepted");
            List<String> accepted = Files.exists(acceptance)
                    ? Files.readString(acceptance)
                            .lines()
                            .map(line -> Text.line(line, 2000).strip())
                            .toList()
                    : List.of();
            List<CrdChange> unsafe = crds.stream()
                    .flatMap(crd -> Stream.ofNullable(shipped.get(CrdComparison.nameOf(crd)))
                            .flatMap(old -> CrdComparison.unsafe(old, crd).stream()))
                    .filter(change -> !accepted.contains(change.toString()))
                    .toList();
            if (!unsafe.isEmpty()) {
                throw new IllegalStateException("these changes since " + last.get()
                        + " are not known to be safe:\n" + String.join("\n", CrdChange.report(unsafe))
                        + "\nUse `watchkeeper add version` instead. To accept a change, copy its line into "
                        + acceptance);
            }
        }
        Files.writeString(directory.resolve(release + ".yaml"), Yaml.write(crds));
        return last.map(other -> "The CRDs are safe to apply over those of " + other + ".")
                .orElse(
                        "No version before " + release
                                + " has shipped CRDs. Raise the project's version after each release, and the build checks them.");
    }

    private static Optional<ModuleDescriptor.Version> parse(String text) {
        return text.matches("\\d[\\w.]*([-+][\\w.]+)*")
                ? Optional.of(ModuleDescriptor.Version.parse(text))
                : Optional.empty();
    }
}
