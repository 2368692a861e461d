package dev.watchkeeper.bench.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;

/** Six releases of a generated project, made as docs/upgrading.md says. Each is kept in a directory of its version. */
record Releases(Path directory, ContainerRuntime runtime) {
    /** The manifests that add v3, with an image that does not exist. */
    static final String BAD_IMAGE = "bad-image";

    private Path project() {
        return directory.resolve("project");
    }

    void build() throws IOException, InterruptedException {

        run(directory, "watchkeeper", "new", "project", "--group", "example.com", "--kind", "Widget");
        run(project(), "watchkeeper", "add", "webhook", "Widget");
        run(project(), "watchkeeper", "add", "chart");
        release("0.1.0");

        edit("Widget", "String message", "String message, @Nullable String note");
        edit("WidgetReconciler", ".addToData(", ".addToData(\"release\", \"second\").addToData(");
        release("0.2.0");

        run(project(), "watchkeeper", "add", "version", "Widget", "v2");
        edit("WidgetV2", "String message", "String text, @Nullable String colour");
        edit("WidgetV2Conversion", "// .rename", ".rename");
        release("0.3.0");

        edit("Widget", "@Version(\"v1\")", "@Version(value = \"v1\", storage = false, deprecated = true)");
        edit("WidgetV2", ", storage = false", "");
        for (String source : List.of("WidgetReconciler", "WidgetWebhook")) {
            Files.writeString(
                    source(source),
                    Files.readString(source(source))
                            .replaceAll("\\bWidget\\b", "WidgetV2")
                            .replace(".message()", ".text()"));
        }
        release("0.4.0");

        run(project(), "watchkeeper", "add", "version", "Widget", "v3");
        release("0.5.0");
        for (String part : List.of("deploy", "chart")) {
            FileUtils.copyDirectory(
                    project().resolve(part).toFile(),
                    directory.resolve(BAD_IMAGE).resolve(part).toFile());
        }
        setVersion(directory.resolve(BAD_IMAGE), "0.9.0", "deploy/kustomization.yaml", "chart/values.yaml");

        Files.delete(source("Widget"));
        Files.delete(source("WidgetV2Conversion"));
        edit("OperatorWebhooks", "WidgetV2Conversion.install(webhooks);", "");
        release("0.6.0");
    }

    private static void setVersion(Path project, String version, String... files) throws IOException {
        for (String name : files) {
            Path file = project.resolve(name);
            Files.writeString(file, Files.readString(file).replaceFirst("0\\.\\d\\.0", version));
        }
    }

    private Path source(String name) {
        return project().resolve("src/main/java/com/example/widget/" + name + ".java");
    }

    private void edit(String name, String old, String replacement) throws IOException {
        String text = Files.readString(source(name));
        if (!text.contains(old)) {
            throw new IllegalStateException(name + " has no " + old);
        }
        Files.writeString(source(name), text.replace(old, replacement));
    }

    private void release(String version) throws IOException, InterruptedException {
        System.err.println("Building " + version);
        setVersion(project(), version, "pom.xml", "deploy/kustomization.yaml", "chart/values.yaml", "chart/Chart.yaml");
        FileUtils.deleteDirectory(project().resolve("target").toFile());
        run(project(), "mvn", "-B", "-q", "package", "-Dmaven.test.skip");
        runtime.build(project(), version);
        FileUtils.copyDirectory(project().toFile(), directory.resolve(version).toFile());
    }

    static String run(Path where, String... command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command)
                .directory(where.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.waitFor() != 0) {
            throw new IllegalStateException(String.join(" ", command) + " failed:\n" + output);
        }
        return output;
    }
}
