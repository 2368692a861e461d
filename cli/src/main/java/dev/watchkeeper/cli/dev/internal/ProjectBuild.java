package dev.watchkeeper.cli.dev.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.apache.commons.io.file.PathUtils;
import org.jspecify.annotations.Nullable;

/**
 * Turns a project's sources into something to run. Maven or Gradle builds it first, and again when a CRD or the build
 * may have changed. For any other edit of Java code the compiler in this JVM suffices. Each result is a copy, so no
 * later build disturbs the process that runs it.
 */
final class ProjectBuild {
    /**
     * One result.
     *
     * @param jar the build tool's
     * @param classes come before the jar; empty if nothing has been compiled since
     */
    record Program(Path jar, Optional<Path> classes) {
        String classPath() {
            return classes.map(directory -> directory + File.pathSeparator).orElse("") + jar;
        }

        String mainClass() throws IOException {
            return mainClassOf(jar).orElseThrow();
        }

        /** The generated CRDs, as that build has left them. */
        Path crds() {
            return jar.resolveSibling("crds");
        }

        /** Quarkus rewrites classes as it packages them. */
        boolean isQuarkus() {
            return jar.endsWith("quarkus-run.jar");
        }
    }

    private final Path root;
    private final Path scratch;
    private final boolean gradle;
    private @Nullable Program packaged;
    private @Nullable SourceFiles packagedFrom;

    ProjectBuild(Path root, Path scratch) {
        this.root = root;
        this.scratch = scratch;
        gradle = !Files.exists(root.resolve("pom.xml"));
    }

    /** Empty if the sources have an error, which has then been printed. */
    Optional<Program> build(SourceFiles sources) throws IOException, InterruptedException {
        if (packaged != null && packagedFrom != null && !packaged.isQuarkus()) {
            Set<Path> code = sources.plainCode();
            Set<Path> changed = sources.changedSince(packagedFrom);
            sources.samples().forEach(changed::remove);
            if (code.containsAll(changed)) {
                Path classes = Files.createTempDirectory(scratch, "classes");
                List<Diagnostic<? extends JavaFileObject>> errors = compile(code, packaged.jar(), classes);
                if (errors.isEmpty()) {
                    return Optional.of(new Program(packaged.jar(), Optional.of(classes)));
                }
                // Only the build tool has what is needed just to compile, such as an annotation processor.
                if (errors.stream()
                        .noneMatch(error -> error.getCode().equals("compiler.err.doesnt.exist")
                                && error.toString().contains("import "))) {
                    errors.forEach(System.err::println);
                    return Optional.empty();
                }
            }
        }
        return pack(sources);
    }

    /** So that the first edit is as quick as the later ones. */
    void warmUp(SourceFiles sources) throws IOException {
        if (packaged != null && !packaged.isQuarkus()) {
            compile(sources.plainCode(), packaged.jar(), Files.createTempDirectory(scratch, "classes"));
        }
    }

    private static List<Diagnostic<? extends JavaFileObject>> compile(Set<Path> code, Path jar, Path classes)
            throws IOException {
        JavaCompiler compiler =
                requireNonNull(ToolProvider.getSystemJavaCompiler(), "dev --run needs a JDK, and this is a JRE");
        var diagnostics = new DiagnosticCollector<JavaFileObject>();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(diagnostics, Locale.ROOT, UTF_8)) {
            List<String> options = List.of(
                    "-g",
                    "-parameters",
                    "-proc:none",
                    "-implicit:none",
                    "-cp",
                    jar.toString(),
                    "-d",
                    classes.toString());
            compiler.getTask(null, files, diagnostics, options, null, files.getJavaFileObjectsFromPaths(code))
                    .call();
        }
        return diagnostics.getDiagnostics().stream()
                .filter(each -> each.getKind() == Diagnostic.Kind.ERROR)
                .toList();
    }

    private Optional<Program> pack(SourceFiles sources) throws IOException, InterruptedException {
        List<String> command = gradle
                ? List.of("gradle", "-q", "assemble")
                : List.of("mvn", "-B", "-q", "package", "-Dmaven.test.skip");
        System.err.println("Building with `" + String.join(" ", command) + "`");
        if (Processes.start(new ProcessBuilder(command), root).waitFor() != 0) {
            return Optional.empty();
        }
        Path jar = findJar();
        Path copy = Files.createTempDirectory(scratch, "build");
        var program = new Program(copy.resolve(jar.getFileName()), Optional.empty());
        if (program.isQuarkus()) {
            PathUtils.copyDirectory(jar.getParent(), copy);
        } else {
            Files.copy(jar, program.jar());
            PathUtils.copyDirectory(jar.resolveSibling("lib"), copy.resolve("lib"));
            Path crds = root.resolve(gradle ? "build/crds" : "target/classes").resolve("META-INF/fabric8");
            PathUtils.copyDirectory(Files.createDirectories(crds), program.crds());
        }
        packaged = program;
        packagedFrom = sources;
        return Optional.of(program);
    }

    private Path findJar() throws IOException {
        Path quarkus = root.resolve("target/quarkus-app/quarkus-run.jar");
        Path directory = root.resolve(gradle ? "build/libs" : "target");
        if (Files.exists(quarkus)) {
            return quarkus;
        }
        try (Stream<Path> files = Files.list(directory)) {
            for (Path file : files.sorted(Comparator.comparingLong(
                                    (Path each) -> each.toFile().lastModified())
                            .reversed())
                    .toList()) {
                if (file.toString().endsWith(".jar")
                        && mainClassOf(file).isPresent()
                        && Files.isDirectory(file.resolveSibling("lib"))) {
                    return file;
                }
            }
        }
        throw new IOException(directory
                + " has no jar with a Main-Class beside a folder lib, as the build of `watchkeeper new` makes");
    }

    private static Optional<String> mainClassOf(Path jar) throws IOException {
        try (var file = new JarFile(jar.toFile())) {
            return Optional.ofNullable(file.getManifest())
                    .map(manifest -> manifest.getMainAttributes().getValue("Main-Class"));
        }
    }

    /** Deletes the results that neither a process nor a later compilation needs. */
    void keepOnly(Program running) throws IOException {
        try (Stream<Path> results = Files.list(scratch)) {
            for (Path result : results.toList()) {
                if (!running.jar().startsWith(result) && !running.classes().equals(Optional.of(result))) {
                    PathUtils.deleteDirectory(result);
                }
            }
        }
    }
}
