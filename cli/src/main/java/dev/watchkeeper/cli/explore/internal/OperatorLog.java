package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.IOUtils;

/** The output of one life, in which a process tells of the panics and exceptions that it survives. */
final class OperatorLog {
    private static final int MOST_READ = 1 << 20;
    private static final Pattern PANIC = Pattern.compile(
            "(?m)^(?:panic|fatal error): (.*)|Observed a panic.*?(runtime error: [^\"\\\\\\n]*|\"panic\": ?\"[^\"]*|$)");
    private static final Pattern EXCEPTION = Pattern.compile(
            "(java\\.(?:lang|util)\\.(?:NullPointer|ClassCast|Arithmetic|NoSuchElement|\\w*IndexOutOfBounds)Exception.*)");

    /** Of Go or Java, and not of their libraries. */
    private static final Pattern FRAME = Pattern.compile(
            "(?m)(?<=\\t|\\\\t)(?:(?!\\S*(?:/src/runtime/|k8s\\.io/|runtime/panic|runtime/signal))[^\\s\\\\]+\\.go:\\d+|at (?!java\\.)[\\w.$/<>]+\\([\\w.]+:\\d+\\))");

    final Path file;
    private long told;
    private volatile long lastWrite;

    OperatorLog(Path file) {
        this.file = file;
    }

    /** An exception before a write that succeeds is one that the operator has got over. */
    void noteWrite() {
        lastWrite = file.toFile().length();
    }

    /** The first since it was last asked. */
    Optional<Trouble> nextBug() {
        long from = told;
        told = file.toFile().length();
        return bugIn(since(from), PANIC).or(() -> bugIn(since(Math.max(from, lastWrite)), EXCEPTION));
    }

    static Optional<Trouble> bugIn(String text, Pattern start) {
        Matcher found = start.matcher(text);
        if (!found.find()) {
            return Optional.empty();
        }
        String cause = Text.line(
                IntStream.rangeClosed(1, found.groupCount())
                        .mapToObj(found::group)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse("")
                        .replaceFirst("^\"panic\": ?\"|^$", "panic "),
                300);
        String stack = FRAME.matcher(text.substring(found.start()))
                .results()
                .map(frame -> "  " + frame.group())
                .distinct()
                .limit(6)
                .collect(Collectors.joining("\n"));
        return Optional.of(
                new Trouble(Trouble.Sort.FAILING, "The process", "Panic", cause, "In its output:\n" + stack, 1, 0));
    }

    /** Its last lines, each indented. */
    String tail() {
        List<String> lines = since(0).lines().toList();
        return lines.stream()
                .skip(Math.max(0, lines.size() - 8))
                .map(line -> "\n  " + Text.line(line, 300))
                .collect(Collectors.joining());
    }

    private String since(long offset) {
        try (InputStream in = Files.newInputStream(file)) {
            IOUtils.skip(in, Math.max(offset, Files.size(file) - MOST_READ));
            return new String(in.readNBytes(MOST_READ), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
