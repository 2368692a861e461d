package dev.watchkeeper.bench.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;

/** Five releases of a generated project, made as docs/upgrading.md says. Each is kept in a directory of its version. */
record Releases(Path directory) {
    private Path project() {
        return directory.resolve("project");
    }

    void build() throws IOException, InterruptedException {
        run(directory, "watchkeeper", "new", "project", "--group", "example.com", "--kind", "Widget");
        run(project(), "watchkeeper", "add", "webhook", "Widget");
        run(project(), "watchkeeper", "add", "chart");
        release("0.1.0", "-DskipTests");

        edit("WidgetReconciler", ".addToData(", ".addToData(\"release\", \"second\").addToData(");
        release("0.2.0", "-DskipTests");

        run(project(), "watchkeeper", "add", "version", "Widget", "v2");
        edit("WidgetV2", "String message", "String text, @Nullable String colour");
        edit("WidgetV2Conversion", "// .rename", ".rename");
        release("0.3.0", "-Dtest=*ConversionTest");

        edit("Widget", "@Version(\"v1\")", "@Version(value = \"v1\", storage = false, deprecated = true)");
        edit("WidgetV2", ", storage = false", "");
        for (String source : List.of("WidgetReconciler", "WidgetWebhook")) {
            Files.writeString(
                    source(source),
                    Files.readString(source(source))
                            .replaceAll("\\bWidget\\b", "WidgetV2")
                            .replace(".message()", ".text()"));
        }
        release("0.4.0", "-Dmaven.test.skip");

        Files.delete(source("Widget"));
        Files.delete(source("WidgetV2Conversion"));
        edit("OperatorWebhooks", "WidgetV2Conversion.install(webhooks);", "");
        release("0.5.0", "-Dmaven.test.skip");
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

    private void release(String version, String tests) throws IOException, InterruptedException {
        System.err.println("Building " + version);
        for (String name : List.of("pom.xml", "deploy/kustomization.yaml", "chart/values.yaml", "chart/Chart.yaml")) {
            Path file = project().resolve(name);
            Files.writeString(file, Files.readString(file).replaceFirst("0\\.\\d\\.0", version));
        }
        FileUtils.deleteDirectory(project().resolve("target").toFile());
        run(project(), "mvn", "-B", "-q", "package", tests);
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
