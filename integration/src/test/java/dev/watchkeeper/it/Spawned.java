package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A real process, with its output in files. */
final class Spawned implements AutoCloseable {
    final Process process;
    private final Path out;
    private final Path err;

    Spawned(List<?> command) {
        try {
            out = Files.createTempFile(Path.of("target"), "out", ".txt");
            err = Files.createTempFile(Path.of("target"), "err", ".txt");
            var builder = new ProcessBuilder(
                            command.stream().map(String::valueOf).toList())
                    .redirectOutput(out.toFile())
                    .redirectError(err.toFile());
            // No test may fall back to the developer's own cluster.
            builder.environment().put("KUBECONFIG", "/nonexistent/kubeconfig");
            builder.environment().remove("KUBERNETES_SERVICE_HOST");
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Spawned java(Class<?> main, Object... arguments) {
        return new Spawned(Stream.concat(javaCommand(main).stream(), Arrays.stream(arguments))
                .toList());
    }

    static List<Object> javaCommand(Class<?> main) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java"),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx128m",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName());
    }

    String out() {
        return read(out);
    }

    String err() {
        return read(err);
    }

    List<JsonNode> json() {
        return out().lines().map(line -> Json.tree(line.getBytes(UTF_8))).toList();
    }

    void awaitOutput(String text) {
        await().atMost(Duration.ofSeconds(90))
                .untilAsserted(() -> assertThat(out() + err()).contains(text));
    }

    int exit() {
        return process.onExit().orTimeout(150, SECONDS).join().exitValue();
    }

    /** Waits for success, and returns standard output. */
    String output() {
        assertThat(exit()).as(this::toString).isZero();
        return out();
    }

    void signal(String name) {
        new Spawned(List.of("sh", "-c", "kill -" + name + " " + process.pid())).output();
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String toString() {
        return out() + err();
    }

    /** SIGKILL. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
