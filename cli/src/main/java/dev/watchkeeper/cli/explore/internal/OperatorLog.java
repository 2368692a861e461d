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
            "(?m)^(?:panic|fatal error): (.*)|Observed a panic.*?(runtime error: [^\"\\\\\\n]*|\"panic\": ?\"[^\"]*|$)|^thread .* (panicked at .*)");

    /** Those that mean a mistake in the code: of the JVM and .NET, of Python, and of Node. */
    private static final Pattern EXCEPTION = Pattern.compile(
            "((?:java\\.(?:lang|util)|System)\\.(?:NullPointer|NullReference|ClassCast|Arithmetic|NoSuchElement|\\w*IndexOutOfBounds)Exception.*)"
                    + "|Traceback \\(most recent call last\\):\\R(?:[ \\t].*\\R){1,200}+((?:Key|Type|Attribute|Index|Name|UnboundLocal|ZeroDivision)Error.*)"
                    + "|((?:TypeError: Cannot|TypeError: \\S+ is not|ReferenceError:) .*)(?=\\R +at )");

    /** Of the operator's own code, and not of its libraries. */
    private static final Pattern FRAME = Pattern.compile(
            "(?m)(?<=\\t|\\\\t)(?:(?!\\S*(?:/src/runtime/|k8s\\.io/|runtime/panic|runtime/signal))[^\\s\\\\]+\\.go:\\d+|at (?!java\\.)[\\w.$/<>]+\\([\\w.]+:\\d+\\))"
                    + "|File \"(?![^\"]*/lib/python)[^\"]+\", line \\d+|(?<=  )at (?!.*(?:node_modules|node:)).*\\.(?:[cm]?[jt]s:\\d+|cs:line \\d+).*");

    final Path file;
    private long told;
    private volatile long lastWrite;

    OperatorLog(Path file) {
        this.file = file;
    }

    /** The operator has got over an exception before a write that succeeds, unless that write tells of it. */
    synchronized void noteWrite(String body) {
        long length = file.toFile().length();
        boolean tells = length > lastWrite
                && bugIn(since(lastWrite), EXCEPTION)
                        .map(bug -> lettersOf(bug.cause().replaceFirst("^\\S+: ", "")))
                        .filter(words -> !words.isEmpty()
                                && lettersOf(body)
                                        .matches(
                                                "(?s).*(?i:message|error|reason).{0,80}" + Pattern.quote(words) + ".*"))
                        .isPresent();
        lastWrite = tells ? lastWrite : length;
    }

    private static String lettersOf(String text) {
        return text.replaceAll("\\P{Alnum}", "");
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
