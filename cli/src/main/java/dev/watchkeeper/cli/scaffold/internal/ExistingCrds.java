package dev.watchkeeper.cli.scaffold.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.webhook.internal.Conversions;
import dev.watchkeeper.webhook.internal.Schemas;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A file of CRDs that a project is to keep as it is, and the kinds in it that get a reconciler. */
public final class ExistingCrds {
    private static final Set<String> OF_A_CONDITION =
            Set.of("type", "status", "reason", "message", "lastTransitionTime");

    private final String fileName;
    private final String text;
    private final Collection<ObjectNode> all;
    private final List<ObjectNode> chosen;
    private final Map<String, ObjectNode> samples = new HashMap<>();

    /** Without {@code kind}, every CRD gets a reconciler. */
    public ExistingCrds(String path, String text, Collection<ObjectNode> crds, @Nullable String kind) {
        all = crds;
        // A file with the generator's first line would be taken for the build's own output.
        this.text = CrdFiles.isGenerated(text) ? text.substring(text.indexOf('\n') + 1) : text;
        List<String> kinds = crds.stream().map(crd -> Names.of(crd).kind()).toList();
        if (kinds.stream().map(each -> each.toLowerCase(Locale.ROOT)).distinct().count() < kinds.size()) {
            throw new IllegalArgumentException(
                    path + " has two kinds of one name, whose classes would collide; give a file with one of them");
        }
        chosen = crds.stream()
                .filter(crd -> kind == null || Names.of(crd).kind().equalsIgnoreCase(kind.strip()))
                .toList();
        if (chosen.isEmpty()) {
            throw new IllegalArgumentException(path + " has no kind '" + kind + "', only " + kinds);
        }
        String own = String.valueOf(Path.of(path).getFileName());
        fileName = CrdFiles.isManifest(own) ? own : CrdComparison.nameOf(chosen.get(0)) + ".yaml";
    }

    /** {@code maker} gives one for each CRD, by that CRD's name. */
    public void makeSamples(Function<List<ObjectNode>, Map<String, ObjectNode>> maker) {
        samples.putAll(maker.apply(chosen));
    }

    /** The one that is reconciled. */
    public static JsonNode versionOf(JsonNode crd) {
        String name = CrdServer.readableVersion(crd);
        return crd.at("/spec/versions")
                .valueStream()
                .filter(each -> each.path("name").asString("").equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** The name of the class that the build generates. */
    static String classOf(JsonNode crd, String javaPackage) {
        return javaPackage + ".generated." + CrdServer.readableVersion(crd) + "." + CrdFiles.className(crd);
    }

    Collection<ObjectNode> all() {
        return all;
    }

    List<ObjectNode> chosen() {
        return chosen;
    }

    /** What the build will write to {@code deploy/crds.yaml}. */
    String manifest() {
        Map<String, ObjectNode> byName = CrdComparison.among(List.copyOf(all), fileName);
        return Yaml.DERIVED + new CrdFiles(Map.of(Path.of(fileName), text.replace("\r\n", "\n")), byName).asYaml();
    }

    void addFileTo(Edits edits) {
        edits.create(CrdFiles.DIRECTORY + "/" + fileName, text);
        all.stream()
                .filter(crd -> Conversions.isOn(crd) && crd.at("/spec/versions").size() > 1)
                .forEach(
                        crd -> edits.say(
                                Text.line(CrdComparison.nameOf(crd), 300)
                                        + " names a conversion webhook. Tests leave it out, but in a cluster something must serve it."));
    }

    /** Adds one kind's reconciler, its test and its sample. */
    void addKindTo(Edits edits, ObjectNode crd, String javaPackage, String sampleFile) {
        String kind = Names.of(crd).kind();
        String variant = holdsReady(versionOf(crd)) ? "ready" : "silent";
        Map<String, String> files = Map.of(
                "src/main/java/%s/%sReconciler.java", Templates.read("existing/Reconciler.java", variant),
                "src/test/java/%s/%sReconcilerTest.java", Templates.read("existing/ReconcilerTest.java", variant));
        files.forEach((path, template) -> {
            boolean taken = Names.isUsedIn(kind, List.of(template)) || kind.equals("Manifests");
            Map<String, String> values = Map.of(
                    "com.example.widget",
                    javaPackage,
                    "import QUALIFIED;\n",
                    taken ? "" : "import " + classOf(crd, javaPackage) + ";\n",
                    "CLASS",
                    taken ? classOf(crd, javaPackage) : kind,
                    "KIND",
                    kind,
                    "SINGULAR",
                    kind.toLowerCase(Locale.ROOT),
                    "SAMPLE",
                    sampleFile);
            edits.create(path.formatted(javaPackage.replace('.', '/'), kind), Templates.fill(template, values));
        });
        edits.create(sampleFile, Yaml.write(List.of(requireNonNull(samples.get(CrdComparison.nameOf(crd))))));
    }

    /** Whether a status may consist of a Ready condition alone. */
    private static boolean holdsReady(JsonNode version) {
        JsonNode status = Schemas.member(version.at("/schema/openAPIV3Schema"), "status");
        JsonNode conditions = Schemas.member(status, "conditions");
        JsonNode condition = Schemas.element(conditions);
        JsonNode types = Schemas.member(condition, "type");
        return version.path("subresources").has("status")
                && Schemas.allows("array", conditions)
                && !types.isMissingNode()
                && !Schemas.member(condition, "status").isMissingNode()
                && Schemas.allows("string", Schemas.member(condition, "status"))
                && (!types.has("enum")
                        || types.get("enum")
                                .valueStream()
                                .anyMatch(type -> type.asString("").equals("Ready")))
                && !Schemas.member(condition, "reason").has("enum")
                && condition
                        .path("required")
                        .valueStream()
                        .map(JsonNode::asString)
                        .allMatch(name ->
                                OF_A_CONDITION.contains(name) || name.matches("last\\w+Time|observedGeneration"))
                && status.path("required")
                        .valueStream()
                        .map(JsonNode::asString)
                        .allMatch(name -> name.matches("conditions|observedGeneration")
                                || Schemas.member(status, name).has("default"));
    }
}
