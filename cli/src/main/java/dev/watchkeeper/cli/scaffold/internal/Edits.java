package dev.watchkeeper.cli.scaffold.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * New files, and lines to add where a file marks the place. Nothing is written unless every new file's name is free.
 */
public final class Edits {
    private final Path root;
    private final Map<String, String> created = new LinkedHashMap<>();
    private final Map<String, String> extended = new LinkedHashMap<>();
    private final List<String> byHand = new ArrayList<>();

    Edits(Path root) {
        this.root = root;
    }

    List<String> byHand() {
        return byHand;
    }

    /** Adds a line to the report. */
    void say(String line) {
        byHand.add(line);
    }

    void create(String name, String text) {
        created.put(name, text);
    }

    /** The file's own bytes are kept, whatever its encoding, and the lines get its indentation and line ends. */
    void add(String name, String lines) throws IOException {
        Map<String, String> holder = created.containsKey(name) ? created : extended;
        String text = holder.containsKey(name)
                ? holder.get(name)
                : Files.isRegularFile(root.resolve(name)) ? Files.readString(root.resolve(name), ISO_8859_1) : "";
        Matcher mark = Pattern.compile("(?m)^([ \\t]*)\\S+ " + Pattern.quote(Templates.MARK))
                .matcher(text);
        if (!mark.find()) {
            byHand.add(name + " has no mark, so add this to it yourself:\n"
                    + lines.indent(4).stripTrailing());
            return;
        }
        String end = text.contains("\r\n") ? "\r\n" : "\n";
        holder.put(
                name,
                text.substring(0, mark.start())
                        + lines.lines().map(line -> mark.group(1) + line + end).collect(Collectors.joining())
                        + text.substring(mark.start()));
    }

    /** Returns what was done, and what is left to the user, a line each. */
    public List<String> write() throws IOException {
        for (String name : created.keySet()) {
            if (Files.exists(root.resolve(name), java.nio.file.LinkOption.NOFOLLOW_LINKS)) {
                throw new IOException(name + " is there already; nothing was written");
            }
        }
        List<String> report = new ArrayList<>();
        for (Map.Entry<String, String> file : created.entrySet()) {
            Path path = root.resolve(file.getKey());
            Files.createDirectories(path.toAbsolutePath().getParent());
            Files.writeString(path, file.getValue(), StandardOpenOption.CREATE_NEW);
            report.add("Wrote " + file.getKey());
        }
        for (Map.Entry<String, String> file : extended.entrySet()) {
            Files.writeString(root.resolve(file.getKey()), file.getValue(), ISO_8859_1);
            report.add("Added to " + file.getKey());
        }
        report.addAll(byHand);
        return report;
    }
}
