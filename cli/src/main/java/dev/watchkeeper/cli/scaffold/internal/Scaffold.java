package dev.watchkeeper.cli.scaffold.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** A new project. */
public final class Scaffold {
    /** What runs the manager. */
    public enum Framework {
        PLAIN,
        SPRING,
        QUARKUS
    }

    /** What builds the project. */
    public enum Build {
        MAVEN,
        GRADLE
    }

    private static final String OPERATOR = Templates.MAIN + "WidgetOperator.java";

    static final List<String> FILES = Stream.concat(
                    Stream.of(
                            "pom.xml",
                            "README.md",
                            "Containerfile",
                            "sample.yaml",
                            "kustomization.yaml",
                            "src/main/resources/simplelogger.properties",
                            "deploy/kustomization.yaml",
                            "deploy/crds.yaml",
                            "deploy/role.yaml",
                            "deploy/namespace.yaml",
                            "deploy/admission.yaml",
                            "deploy/pod-patch.yaml",
                            "deploy/operator.yaml",
                            Templates.MAIN + "package-info.java",
                            Templates.MAIN + "Manifests.java",
                            OPERATOR),
                    Templates.OF_A_KIND.stream())
            .toList();

    private final Names names;
    private final boolean clusterScoped;
    private final Framework framework;
    private final Build build;

    private final @Nullable ExistingCrds existing;

    public Scaffold(String group, String kind, boolean clusterScoped, Framework framework, Build build) {
        this(Names.of(group, kind), clusterScoped, null, framework, build);
    }

    /** The project is named after the first kind. */
    public Scaffold(ExistingCrds existing, Framework framework, Build build) {
        this(Names.of(existing.chosen().get(0)), false, existing, framework, build);
    }

    private Scaffold(
            Names names, boolean clusterScoped, @Nullable ExistingCrds existing, Framework framework, Build build) {
        if (framework == Framework.QUARKUS && build == Build.GRADLE) {
            throw new IllegalArgumentException(
                    "there is no tested template for Quarkus with Gradle; use --build maven");
        }
        this.names = names;
        this.existing = existing;
        this.clusterScoped = clusterScoped;
        this.framework = framework;
        this.build = build;
    }

    public String verifyCommand() {
        return build == Build.MAVEN ? "mvn verify" : "gradle build";
    }

    /** Writes nothing unless the directory is free, and never replaces a file. Returns what is left to the user. */
    public List<String> writeTo(Path directory) throws IOException {
        requireFree(directory);
        String className = names.className(Templates.sources());
        var edits = new Edits(directory);
        templates()
                .forEach((name, text) -> edits.create(
                        names.rename(name, names.javaPackage(), className),
                        names.rename(
                                clusterScoped ? Templates.clusterScoped(text) : text, names.javaPackage(), className)));
        if (!Files.exists(directory.resolve(".gitignore"))) {
            edits.create(".gitignore", build == Build.MAVEN ? "target/\n" : "build/\n.gradle/\n");
        }
        if (existing != null) {
            addKinds(existing, edits);
        }
        edits.write();
        return edits.byHand();
    }

    private void addKinds(ExistingCrds crds, Edits edits) throws IOException {
        crds.addFileTo(edits);
        edits.create("deploy/crds.yaml", crds.manifest());
        for (ObjectNode crd : crds.chosen()) {
            Names kind = Names.of(crd);
            crds.addKindTo(
                    edits,
                    crd,
                    names.javaPackage(),
                    kind.equals(names) ? "sample.yaml" : "sample-" + kind.singular() + ".yaml");
            if (!kind.equals(names)) {
                edits.add(
                        names.rename(OPERATOR, names.javaPackage(), names.kind()),
                        kind.kind() + "Reconciler.install(manager);");
            }
        }
    }

    public static void requireFree(Path directory) throws IOException {
        if (!Files.exists(directory)) {
            return;
        }
        if (!Files.isDirectory(directory)) {
            throw new IOException(directory + " is not a directory");
        }
        try (Stream<Path> entries = Files.list(directory)) {
            Optional<String> taken = entries.map(entry -> entry.getFileName().toString())
                    .filter(name -> !name.startsWith("."))
                    .sorted()
                    .findFirst();
            if (taken.isPresent()) {
                throw new IOException(directory + " already holds " + taken.get() + "; name a new or empty directory");
            }
        }
    }

    private Map<String, String> templates() {
        String variant = framework.name().toLowerCase(Locale.ROOT);
        Map<String, String> files = new LinkedHashMap<>();
        FILES.forEach(name -> files.put(name, Templates.read(name, variant)));
        if (existing != null) {
            files.keySet().removeAll(Templates.OF_A_KIND);
            files.computeIfPresent(
                    "README.md",
                    (name, text) -> text.replaceFirst("watchkeeper add version .*\n", "")
                            .replace("## Run it", Templates.read("existing/README.md") + "\n## Run it"));
        }
        if (framework != Framework.PLAIN) {
            files.remove("src/main/resources/simplelogger.properties");
            String probes = framework == Framework.SPRING ? "/actuator/health/" : "/q/health/";
            files.put(OPERATOR, Templates.read(variant + "/WidgetOperator.java"));
            files.put("src/main/resources/application.properties", Templates.read(variant + "/application.properties"));
            replace(files, "/healthz", probes + (framework == Framework.SPRING ? "liveness" : "live"));
            replace(files, "/readyz", probes + (framework == Framework.SPRING ? "readiness" : "ready"));
            replace(files, "384Mi", "512Mi");
            replace(files, "127.0.0.1:8080", "127.0.0.1:8090");
        }
        if (framework == Framework.QUARKUS) {
            files.put("Containerfile", Templates.read("quarkus/Containerfile"));
            replace(files, "target/widget-operator.jar", "target/quarkus-app/quarkus-run.jar");
        }
        if (build == Build.GRADLE) {
            files.remove("pom.xml");
            replace(files, "target/", "build/libs/");
            replace(files, "mvn verify", verifyCommand());
            replace(files, "mvn package", "gradle assemble");
            replace(files, "newer, Maven,", "newer, Gradle,");
            Stream.of("build.gradle.kts", "settings.gradle.kts")
                    .forEach(name -> files.put(name, Templates.read(name, variant)));
        }
        return files;
    }

    private static void replace(Map<String, String> files, String old, String replacement) {
        files.replaceAll((name, text) -> text.replace(old, replacement));
    }
}
