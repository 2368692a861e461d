package dev.watchkeeper.generator;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.client.internal.state.Digests;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.java.generator.CRGeneratorRunner;
import io.fabric8.java.generator.Config;
import io.fabric8.java.generator.nodes.GeneratorResult;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import javax.lang.model.SourceVersion;
import org.apache.commons.io.file.PathUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Writes a class for each served version of each CRD in a directory, into {@code PACKAGE.VERSION}. */
public final class CrdClasses {
    /** Marks the output as ours, and tells from what it was made. */
    private static final String STAMP = ".made-from";

    private CrdClasses() {}

    /** Takes the directory of the CRDs, the directory for the sources, and the package. */
    public static void main(String[] args) throws IOException {
        if (args.length != 3) {
            throw new IllegalArgumentException("give the directory of the CRDs, one for the sources, and a package");
        }
        Path output = Path.of(args[1]);
        Path stamp = output.resolve(STAMP);
        Collection<ObjectNode> crds = CrdFiles.given(Path.of(args[0])).crds().values();
        String input = Digests.of(Json.treeOf(List.of(
                crds,
                args[2],
                String.valueOf(
                        CrdClasses.class.getProtectionDomain().getCodeSource().getLocation()))));
        if (Files.exists(stamp) && Files.readString(stamp).equals(input)) {
            return;
        }
        Map<String, String> sources = new TreeMap<>();
        for (ObjectNode crd : crds) {
            sourcesOf(crd, args[2]).forEach((file, source) -> {
                if (sources.put(file, source) != null) {
                    throw new IllegalArgumentException(CrdComparison.nameOf(crd) + " and another CRD both need " + file
                            + "; keep them in different modules");
                }
            });
        }
        Files.createDirectories(output);
        if (!Files.exists(stamp) && !PathUtils.isEmptyDirectory(output)) {
            throw new IOException(output + " holds files that this generator has not made");
        }
        PathUtils.cleanDirectory(output);
        Files.writeString(stamp, "");
        for (Map.Entry<String, String> source : sources.entrySet()) {
            Path file = output.resolve(source.getKey());
            Files.createDirectories(requireNonNull(file.getParent()));
            Files.writeString(file, source.getValue());
        }
        Files.writeString(stamp, input);
    }

    /** By their paths. */
    private static Map<String, String> sourcesOf(ObjectNode original, String javaPackage) {
        String kind = original.at("/spec/names/kind").asString("");
        String className = CrdFiles.className(original);
        var schemas = new JavaSchemas();
        ObjectNode crd = original.deepCopy().without("status");
        for (JsonNode version : crd.withArray("/spec/versions")
                .removeIf(each -> !each.path("served").asBoolean(false))) {
            String name = version.path("name").asString("");
            if (!SourceVersion.isName(name) || name.contains(".") || !className.matches("[A-Z]\\w*")) {
                throw new IllegalArgumentException(
                        "no Java class can be named after " + Text.line(kind + " " + name, 200));
            }
            schemas.prepare(version.withObject("/schema/openAPIV3Schema"), javaPackage + "." + name, className);
        }
        ObjectNode names = crd.withObject("/spec/names").put("kind", className);
        names.put("singular", names.path("singular").asString(kind.toLowerCase(Locale.ROOT)));
        var generator = new CRGeneratorRunner(Config.builder()
                .generatedAnnotations(true)
                .existingJavaTypes(schemas.existingTypes())
                .build());
        Map<String, String> sources = new TreeMap<>();
        generator
                .generate(
                        new KubernetesSerialization().unmarshal(Json.text(crd), CustomResourceDefinition.class),
                        javaPackage)
                .stream()
                .flatMap(unit -> unit.getClassResults().stream())
                .forEach(result -> sources.put(pathOf(result), Sources.portable(result, kind)));
        return sources;
    }

    private static String pathOf(GeneratorResult.ClassResult result) {
        return result.getPackageDeclaration().orElseThrow().getNameAsString().replace('.', '/') + "/" + result.getName()
                + ".java";
    }
}
