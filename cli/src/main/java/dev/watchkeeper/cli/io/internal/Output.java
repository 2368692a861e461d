package dev.watchkeeper.cli.io.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** Standard output: UTF-8, one write for each line, and not silent when the reader has gone. */
public final class Output {
    public enum Format {
        TABLE,
        JSONL
    }

    private final OutputStream out = new FileOutputStream(FileDescriptor.out);

    /** Whether a write has failed only because its reader, such as {@code head}, has had enough. */
    public static boolean isReaderGone(String failure) {
        return failure.contains("Broken pipe");
    }

    /** One write, so that a process killed in between leaves no half line. */
    public synchronized void line(byte[] text) throws IOException {
        byte[] line = Arrays.copyOf(text, text.length + 1);
        line[text.length] = '\n';
        out.write(line);
    }

    public void line(String text) throws IOException {
        line(text.getBytes(UTF_8));
    }

    /** One document, whose lines lose their control characters. */
    public synchronized void yaml(JsonNode document) throws IOException {
        line("---");
        for (String line : new KubernetesSerialization()
                .asYaml(document)
                .lines()
                .dropWhile("---"::equals)
                .toList()) {
            line(Text.line(line, Integer.MAX_VALUE));
        }
    }

    /** A table's row; each cell is padded to its width, and loses its control characters. */
    public void row(List<Integer> widths, String... cells) throws IOException {
        var row = new StringBuilder();
        for (int i = 0; i < cells.length; i++) {
            String cell = Text.line(cells[i], 2000);
            row.append(cell)
                    .append(" ".repeat(2 + Math.max(0, (i < widths.size() ? widths.get(i) : 0) - cell.length())));
        }
        line(row.toString().stripTrailing());
    }
}
