package dev.watchkeeper.cli.scaffold.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.internal.Chart;
import dev.watchkeeper.packaging.internal.ChartDirectory;
import dev.watchkeeper.packaging.internal.CrdFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** A project that {@code watchkeeper new} wrote, as its user has left it, and what can be added to it. */
public final class Project {
    private static final String HOOKS = "OperatorWebhooks.java";
    private static final Pattern GROUP = Pattern.compile("@Group\\(\\s*(?:value\\s*=\\s*)?\"([^\"]+)\"");
    private static final Pattern KIND = Pattern.compile("@Kind\\(\\s*(?:value\\s*=\\s*)?\"([^\"]+)\"");
    private static final Pattern VERSION = Pattern.compile("@Version\\([^)]*?\"([^\"]+)\"[^)]*\\)");

    /** One version of a custom resource. It has no source if its class is generated from a CRD. */
    private record Model(String className, String kind, String group, String version, boolean stored, String source) {}

    private final Path root;
    private final String javaPackage;
    private final String main;
    private final String test;
    private final String operator;
    private final String name;

    /** Empty if its Manifests.java does not use DeployFiles. */
    private final String namespace;

    private final List<Model> models = new ArrayList<>();
    private final Edits edits;

    public Project(Path root) throws IOException {
        this.root = root;
        edits = new Edits(root);
        Path sources = root.resolve("src/main/java");
        Path manifests = filesUnder(sources, Integer.MAX_VALUE).stream()
                .filter(file -> file.endsWith("Manifests.java"))
                .findFirst()
                .orElseThrow(() -> new IOException(root.toAbsolutePath().normalize()
                        + " is not a project of `watchkeeper new`: there is no Manifests.java under src/main/java"));
        Path directory = requireNonNull(manifests.getParent());
        javaPackage = sources.relativize(directory).toString().replace(File.separatorChar, '.');
        main = "src/main/java/" + javaPackage.replace('.', '/') + "/";
        test = "src/test/java/" + javaPackage.replace('.', '/') + "/";
        operator = first(Pattern.compile("(\\w+)\\s*(?:\\.|::)configure\\b"), text(manifests))
                .orElse("Operator");
        name = first(Pattern.compile("(?:\\.withName|DeployFiles\\s*\\.of)\\(\\s*\"([a-z0-9-]+)\""), text(manifests))
                .orElse("operator");
        namespace = first(Pattern.compile("DeployFiles\\s*\\.of\\([^,]*,\\s*\"([a-z0-9-]+)\""), text(manifests))
                .orElse("");
        for (Path file : filesUnder(directory, 1)) {
            String source = text(file);
            String className = file.getFileName().toString().replaceFirst("\\.java$", "");
            Matcher version = VERSION.matcher(source);
            if (file.toString().endsWith(".java") && version.find()) {
                models.add(new Model(
                        className,
                        first(KIND, source).orElse(className),
                        first(GROUP, source).orElse(""),
                        version.group(1),
                        !version.group().matches("(?s).*storage\\s*=\\s*false.*"),
                        source));
            }
        }
        for (ObjectNode crd :
                CrdFiles.given(root.resolve(CrdFiles.DIRECTORY)).crds().values()) {
            models.add(new Model(
                    ExistingCrds.classOf(crd, javaPackage),
                    CrdFiles.className(crd),
                    crd.at("/spec/group").asString(""),
                    CrdServer.readableVersion(crd),
                    true,
                    ""));
        }
    }

    /** The class that derives the manifests. */
    public String manifestsClass() {
        return javaPackage + ".Manifests";
    }

    private static List<Path> filesUnder(Path directory, int depth) throws IOException {
        if (!Files.isDirectory(directory)) {
            return List.of();
        }
        try (Stream<Path> files = Files.walk(directory, depth)) {
            return files.filter(Files::isRegularFile).sorted().toList();
        }
    }

    private static String text(Path file) throws IOException {
        return new String(Files.readAllBytes(file), UTF_8).replace("\uFEFF", "");
    }

    private static Optional<String> first(Pattern pattern, String text) {
        return pattern.matcher(text).results().map(found -> found.group(1)).findFirst();
    }

    /** Without a group, that of the project's other kinds is taken. */
    public Edits addKind(String kind, @Nullable String group, boolean clusterScoped) throws IOException {
        List<String> groups = models.stream().map(Model::group).distinct().toList();
        if (group == null && groups.size() != 1) {
            throw new IllegalArgumentException("give --group, as the project has " + groups.size() + " of them");
        }
        Names names = Names.of(group != null ? group : groups.get(0), kind);
        requireNew(names.kind());
        String className = names.className(Templates.sources());
        UnaryOperator<String> rename =
                text -> names.rename(clusterScoped ? Templates.clusterScoped(text) : text, javaPackage, className);
        Templates.OF_A_KIND.forEach(file -> edits.create(rename.apply(file), rename.apply(Templates.read(file))));
        edits.create("sample-" + names.singular() + ".yaml", rename.apply(Templates.read("sample.yaml")));
        edits.add(main + operator + ".java", names.kind() + "Reconciler.install(manager);");
        return edits;
    }

    private void requireNew(String kind) {
        if (models.stream().anyMatch(model -> model.kind().equalsIgnoreCase(kind))) {
            throw new IllegalArgumentException(
                    "the project has the kind " + kind + " already; `watchkeeper add version` adds a version");
        }
    }

    public Edits addKinds(ExistingCrds existing) throws IOException {
        requireDeployFiles("a CRD that is shipped as it is");
        existing.all().forEach(crd -> requireNew(Names.of(crd).kind()));
        String build = Files.exists(root.resolve("build.gradle.kts")) ? "build.gradle.kts" : "pom.xml";
        if (!text(root.resolve(build)).contains("CrdClasses")) {
            throw new IllegalArgumentException(build
                    + " does not generate classes from CRDs yet; Watchkeeper's docs/switching.md says what to add");
        }
        existing.addFileTo(edits);
        for (ObjectNode crd : existing.chosen()) {
            Names names = Names.of(crd);
            existing.addKindTo(edits, crd, javaPackage, "sample-" + names.singular() + ".yaml");
            edits.add(main + operator + ".java", names.kind() + "Reconciler.install(manager);");
        }
        return edits;
    }

    public Edits addChart() throws IOException {
        requireDeployFiles("a chart");
        var chart = new Chart(root.resolve("deploy"));
        chart.startingFiles().forEach((file, text) -> edits.create("chart/" + file, text));
        ChartDirectory.files(chart.templates(), Stream.empty())
                .forEach((file, text) -> edits.create("chart/" + file, text));
        chart.omissions().forEach(edits::say);
        return edits;
    }

    private void requireDeployFiles(String what) {
        if (namespace.isEmpty()) {
            throw new IllegalArgumentException(what + " needs the manifests that DeployFiles derives, and " + main
                    + "Manifests.java does not use it; Watchkeeper's CHANGELOG.md has the steps");
        }
    }

    public Edits addWebhook(String kind) throws IOException {
        Model model = stored(kind);
        return addHook(model, model.kind() + "Webhook", "Webhook", "");
    }

    /** The new class is a copy of the stored version's, which stays the stored one. */
    public Edits addVersion(String kind, String typed) throws IOException {
        requireDeployFiles("a version that loses no field in a rollout");
        Model model = stored(kind);
        if (model.source().isEmpty()) {
            throw new IllegalArgumentException("the classes of " + model.kind()
                    + " come from its CRD; add the version to that file, in " + CrdFiles.DIRECTORY);
        }
        String version = typed.strip().toLowerCase(Locale.ROOT);
        if (!version.matches("v[1-9]\\d{0,3}((alpha|beta)[1-9]\\d{0,3})?")) {
            throw new IllegalArgumentException("a version is named like v2 or v1beta1, not '" + typed + "'");
        }
        if (models.stream()
                .anyMatch(other ->
                        other.kind().equals(model.kind()) && other.version().equals(version))) {
            throw new IllegalArgumentException(model.kind() + " has the version " + version + " already");
        }
        String added = model.kind() + "V" + version.substring(1);
        String copy = Pattern.compile("\"(?:[^\"\\\\\\n]|\\\\.)*+\"|\\b" + Pattern.quote(model.className()) + "\\b")
                .matcher(model.source())
                .replaceAll(found -> Matcher.quoteReplacement(found.group().startsWith("\"") ? found.group() : added));
        String named = KIND.matcher(copy).find()
                ? ""
                : "\n@io.fabric8.kubernetes.model.annotation.Kind(\"" + model.kind() + "\")";
        edits.create(
                main + added + ".java",
                VERSION.matcher(copy).replaceFirst("@Version(value = \"" + version + "\", storage = false)" + named));
        return addHook(model, added + "Conversion", "Conversion", added);
    }

    private Model stored(String kind) {
        return models.stream()
                .filter(model -> model.stored() && model.kind().equalsIgnoreCase(kind.strip()))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("there is no kind '" + kind + "' in " + main + ", only "
                        + models.stream().map(Model::kind).distinct().toList()));
    }

    private Edits addHook(Model model, String className, String template, String added) throws IOException {
        String own = "sample-" + model.kind().toLowerCase(Locale.ROOT) + ".yaml";
        Map<String, String> values = Map.of(
                "com.example.widget",
                javaPackage,
                "PROJECT",
                name,
                "NAMESPACE",
                namespace.isEmpty() ? "default" : namespace,
                "KIND",
                model.kind(),
                "CLASS",
                model.className(),
                "ADDED",
                added,
                "SAMPLE",
                Files.exists(root.resolve(own)) ? own : "sample.yaml");
        UnaryOperator<String> filled = file -> Templates.fill(Templates.read("add/" + file), values);
        if (!Files.exists(root.resolve(main + HOOKS))) {
            edits.create(main + HOOKS, filled.apply(HOOKS));
            edits.create(test + "WebhookCluster.java", filled.apply("WebhookCluster.java"));
            edits.create("deploy/webhooks.yaml", filled.apply("webhooks.yaml"));
            edits.add("deploy/kustomization.yaml", "- webhooks.yaml");
            edits.add(main + operator + ".java", "OperatorWebhooks.install(manager);");
            if (Files.exists(root.resolve("build.gradle.kts"))) {
                edits.add("build.gradle.kts", "implementation(\"dev.watchkeeper:watchkeeper-webhook\")");
            } else {
                edits.add(
                        "pom.xml",
                        "<dependency>\n  <groupId>dev.watchkeeper</groupId>\n  <artifactId>watchkeeper-webhook</artifactId>\n</dependency>");
            }
        }
        edits.create(main + className + ".java", filled.apply(template + ".java"));
        edits.create(test + className + "Test.java", filled.apply(template + "Test.java"));
        edits.add(main + HOOKS, className + ".install(webhooks);");
        return edits;
    }
}
