package dev.watchkeeper.packaging.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/**
 * A chart on disk, which the build and its user both write to. Each of the build's files says so in a line, with a
 * checksum of the rest. So a user's file, or an edit, is never lost.
 */
public record ChartDirectory(Path root) {
    private static final String SCHEMA = "values.schema.json";
    private static final Pattern MARK =
            Pattern.compile("(?m)^.*Written by the build from deploy/\\.(?:.* Checksum: (\\w+))?.*\\n");

    /** The build's files for some templates and the user's values, by their names in the chart. */
    public static Map<String, String> files(Map<String, String> templates, Stream<String> usersValues) {
        Map<String, String> files = new TreeMap<>();
        templates.forEach((name, text) -> files.put(name, "{{- /* " + mark(text) + " */}}\n" + text));
        String schema = ValuesSchema.with(usersValues);
        files.put(SCHEMA, "{\n  \"$comment\": \"" + mark(schema) + "\",\n" + schema.substring("{\n".length()));
        return files;
    }

    private static String mark(String text) {
        return "Written by the build from deploy/. Remove this line to keep edits of your own. Checksum: "
                + checksum(text);
    }

    private static String checksum(String text) {
        var sum = new CRC32();
        sum.update(text.strip().getBytes(UTF_8));
        return Long.toHexString(sum.getValue());
    }

    /** Returns a line for each file that it has left to the user. */
    public List<String> update(Map<String, String> templates) throws IOException {
        Map<String, String> users = new TreeMap<>();
        Set<String> builds = new TreeSet<>();
        try (Stream<Path> files = Files.walk(root.resolve("templates"))) {
            for (Path file : Stream.concat(files, Stream.of(root.resolve(SCHEMA)))
                    .filter(Files::isRegularFile)
                    .toList()) {
                String name = root.relativize(file).toString().replace(File.separatorChar, '/');
                String text = new String(Files.readAllBytes(file), UTF_8)
                        .replace("\uFEFF", "")
                        .replace("\r\n", "\n");
                Matcher mark = MARK.matcher(text);
                if (!mark.find()) {
                    users.put(name, text);
                } else if (mark.group(1) == null
                        || mark.group(1).equals(checksum(MARK.matcher(text).replaceFirst("")))) {
                    builds.add(name);
                } else {
                    throw new IllegalStateException(
                            file + " has been edited, and the build would overwrite it. To keep it as it is, remove"
                                    + " its line \"Written by the build\". To have it written anew, delete it");
                }
            }
        }
        Map<String, String> wanted = files(templates, ValuesSchema.usedIn(root, users.values()));
        for (String name : builds) {
            if (!wanted.containsKey(name)) {
                Files.delete(root.resolve(name));
            }
        }
        List<String> left = new ArrayList<>();
        for (Map.Entry<String, String> file : wanted.entrySet()) {
            if (users.containsKey(file.getKey())) {
                left.add("chart/" + file.getKey() + " is yours, so it does not follow deploy/.");
            } else {
                Files.writeString(root.resolve(file.getKey()), file.getValue());
            }
        }
        return left;
    }
}
