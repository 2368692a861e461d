package dev.watchkeeper.cli.dev.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The files from which a project is built, at one moment: each with its time and size. */
record SourceFiles(Path root, Map<Path, String> stamps) {
    private static final Pattern EDITORS = Pattern.compile("[.#].*|.*(~|\\.sw.|\\.tmp|___)|\\d+");

    static SourceFiles of(Path root) throws IOException {
        Map<Path, String> stamps = new TreeMap<>();
        try (Stream<Path> sources = Files.walk(root.resolve("src/main"));
                Stream<Path> top = Files.list(root)) {
            for (Path file : Stream.concat(
                            sources,
                            top.filter(each -> isSample(each) || name(each).matches("pom\\.xml|.*\\.gradle(\\.kts)?")))
                    .toList()) {
                if (Files.isRegularFile(file) && !EDITORS.matcher(name(file)).matches()) {
                    BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class);
                    stamps.put(file, now.lastModifiedTime() + " " + now.size());
                }
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
        return new SourceFiles(root, stamps);
    }

    private static String name(Path file) {
        return String.valueOf(file.getFileName());
    }

    private static boolean isSample(Path file) {
        return name(file).matches("sample(-.*)?\\.ya?ml");
    }

    List<Path> samples() {
        return stamps.keySet().stream()
                .filter(file -> root.equals(file.getParent()) && isSample(file))
                .toList();
    }

    /** New, changed and removed files. */
    Set<Path> changedSince(SourceFiles earlier) {
        return Stream.concat(stamps.keySet().stream(), earlier.stamps.keySet().stream())
                .filter(file -> !Objects.equals(stamps.get(file), earlier.stamps.get(file)))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /**
     * The Java sources that can have no part in a CRD: no class of a custom resource names them, however indirectly.
     */
    Set<Path> plainCode() throws IOException {
        Map<Path, Set<String>> words = new TreeMap<>();
        for (Path file : stamps.keySet()) {
            if (name(file).endsWith(".java") && file.startsWith(root.resolve("src/main/java"))) {
                String code = new String(Files.readAllBytes(file), UTF_8).replaceAll("(?s)/\\*\\*.*?\\*/", "");
                words.put(file, new HashSet<>(List.of(code.split("\\W+"))));
            }
        }
        Deque<Path> models = words.keySet().stream()
                .filter(file -> requireNonNull(words.get(file)).containsAll(List.of("Group", "Version")))
                .collect(Collectors.toCollection(ArrayDeque::new));
        while (!models.isEmpty()) {
            Set<String> named = requireNonNullElse(words.remove(models.remove()), Set.of());
            words.keySet().stream()
                    .filter(file -> named.contains(name(file).replace(".java", "")))
                    .forEach(models::add);
        }
        return words.keySet();
    }
}
