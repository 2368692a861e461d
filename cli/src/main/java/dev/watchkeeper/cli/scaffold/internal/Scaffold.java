package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.Pluralize;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.lang.model.SourceVersion;

/** A new project: the Widget example, which the build compiles and tests, under other names. */
final class Scaffold {
    private static final String MAIN = "src/main/java/com/example/widget/";
    static final List<String> FILES = List.of(
            "pom.xml",
            "README.md",
            "Containerfile",
            "sample.yaml",
            "deploy/kustomization.yaml",
            "deploy/crds.yaml",
            "deploy/role.yaml",
            "deploy/operator.yaml",
            MAIN + "package-info.java",
            MAIN + "Manifests.java",
            MAIN + "Widget.java",
            MAIN + "WidgetOperator.java",
            MAIN + "WidgetReconciler.java",
            "src/test/java/com/example/widget/WidgetOperatorTest.java");

    private static final String LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";

    /** With the plural or a suffix, these still make valid names of CRDs, Leases, namespaces and files. */
    private static final int LONGEST_KIND = 50;

    private static final int LONGEST_GROUP = 180;

    private static final Pattern NAMES =
            Pattern.compile("com[./]example[./]widget|example\\.com|widgets|widget|\"Widget\"|Widget");

    private final String group;
    private final String kind;

    Scaffold(String typedGroup, String typedKind) {
        group = typedGroup.strip().toLowerCase(Locale.ROOT);
        if (group.length() > LONGEST_GROUP || !group.matches(LABEL + "(\\." + LABEL + ")+")) {
            throw new IllegalArgumentException("--group takes a domain with a dot, of up to " + LONGEST_GROUP
                    + " characters, such as example.com, not '" + typedGroup + "'");
        }
        if (group.matches("(.*\\.)?(k8s|kubernetes)\\.io")) {
            throw new IllegalArgumentException(
                    "the group " + group + " is reserved for Kubernetes; use a domain of your own");
        }
        String name = typedKind.strip();
        if (name.length() > LONGEST_KIND || !name.matches("[A-Za-z][A-Za-z0-9]*")) {
            throw new IllegalArgumentException("--kind takes a letter and then letters or digits, up to " + LONGEST_KIND
                    + " in all, such as Widget, not '" + typedKind + "'");
        }
        kind = Character.toUpperCase(name.charAt(0)) + name.substring(1);
    }

    /** Writes nothing unless the directory is free, and never replaces a file. */
    void writeTo(Path directory) throws IOException {
        requireFree(directory);
        for (Map.Entry<String, String> file : files().entrySet()) {
            Path path = directory.resolve(file.getKey());
            Files.createDirectories(path.toAbsolutePath().getParent());
            Files.writeString(path, file.getValue(), StandardOpenOption.CREATE_NEW);
        }
        if (!Files.exists(directory.resolve(".gitignore"))) {
            Files.writeString(directory.resolve(".gitignore"), "target/\n");
        }
    }

    private static void requireFree(Path directory) throws IOException {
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

    private Map<String, String> files() throws IOException {
        Map<String, String> templates = new LinkedHashMap<>();
        for (String name : FILES) {
            try (InputStream in = requireNonNull(Scaffold.class.getResourceAsStream("template/" + name), name)) {
                templates.put(name, new String(in.readAllBytes(), UTF_8));
            }
        }
        String className = isTaken(templates) ? kind + "Object" : kind;
        Map<String, String> files = new LinkedHashMap<>();
        templates.forEach((name, text) -> files.put(rename(name, className), rename(text, className)));
        return files;
    }

    /**
     * A class named {@code Cluster} or {@code String} would hide one that the code uses. Some file systems ignore case.
     */
    private boolean isTaken(Map<String, String> templates) {
        Pattern use = Pattern.compile("\\b" + kind + "\\b");
        return kind.equalsIgnoreCase("Manifests")
                || (!kind.equals("Widget")
                        && templates.entrySet().stream()
                                .filter(file -> file.getKey().endsWith(".java"))
                                .map(file -> file.getValue().replaceAll("/\\*\\*.*\\*/|\"[^\"\\n]*\"", ""))
                                .anyMatch(code -> use.matcher(code).find()));
    }

    private String rename(String text, String className) {
        String singular = kind.toLowerCase(Locale.ROOT);
        return NAMES.matcher(text).replaceAll(name -> switch (name.group()) {
            case "com.example.widget" -> javaPackage(singular);
            case "com/example/widget" -> javaPackage(singular).replace('.', '/');
            case "example.com" -> group;
            case "widgets" -> Pluralize.toPlural(singular);
            case "widget" -> singular;
            case "\"Widget\"" -> '"' + kind + '"';
            default -> isClassName(text, name.end()) ? className : kind;
        });
    }

    /** As opposed to the start of a longer name, or a word in a title. */
    private static boolean isClassName(String text, int end) {
        return !text.startsWith(" operator", end) && !Character.isLetter(text.charAt(end));
    }

    /** The group backwards and then the kind, each part made a legal name. */
    private String javaPackage(String singular) {
        List<String> parts = new ArrayList<>(
                List.of((singular + "." + group).replace('-', '_').split("\\.")));
        Collections.reverse(parts);
        parts.replaceAll(part -> SourceVersion.isName(part) && !part.equals("java") ? part : "_" + part);
        return String.join(".", parts);
    }
}
