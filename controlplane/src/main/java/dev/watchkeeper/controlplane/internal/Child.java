package dev.watchkeeper.controlplane.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/**
 * A process that cannot outlive this JVM. A shell stands between the two and holds a pipe from the JVM; however the JVM
 * ends, SIGKILL included, the pipe closes and the shell ends the process.
 */
public final class Child implements AutoCloseable {
    // The shell ignores Ctrl-C, which reaches the whole process group, so that it lives to clean up.
    // If the process leads a group of its own, the rest of that group ends with it.
    private static final String GUARD = """
    trap '' INT HUP
    exec 3<&0
    signal=$1; shift
    "$@" 3<&- </dev/null &
    child=$!
    (read -r _ <&3; kill "-$signal" "$child") &
    reader=$!
    wait "$child"
    status=$?
    kill "$reader" 2>/dev/null
    kill "-$signal" "-$child" 2>/dev/null
    exit "$status"
    """;
    private static final String REMOVER = "trap '' INT HUP; read -r _; sleep 1; rm -rf \"$1\"";

    private final Process guard;
    private final Path log;

    private Child(Process guard, Path log) {
        this.guard = guard;
        this.log = log;
    }

    /** Starts a command with its output appended to {@code log}; {@code signal} is the one that ends it. */
    public static Child start(List<String> command, String signal, Path log) throws IOException {
        return new Child(
                guarded(new ProcessBuilder(command), signal)
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
                        .start(),
                log);
    }

    /** Puts the shell before a command. Closing the process's input then sends the signal. */
    public static ProcessBuilder guarded(ProcessBuilder process, String signal) {
        return process.command(Stream.concat(Stream.of("sh", "-c", GUARD, "sh", signal), process.command().stream())
                .toList());
    }

    /** Removes a directory once the result is closed or the JVM has ended. */
    public static Closeable removeAtEnd(Path directory) throws IOException {
        Process remover = new ProcessBuilder("sh", "-c", REMOVER, "remover", directory.toString()).start();
        return () -> {
            FileUtils.deleteDirectory(directory.toFile());
            remover.destroyForcibly().onExit().join();
        };
    }

    /** Ports that are free on loopback now, from below the range that outgoing connections take theirs from. */
    public static List<Integer> freePorts(int count) {
        Set<Integer> ports = new LinkedHashSet<>();
        BindException last = null;
        for (int attempt = 0; attempt < 1000 && ports.size() < count; attempt++) {
            try (ServerSocket socket = new ServerSocket(
                    ThreadLocalRandom.current().nextInt(12000, 32000), 1, InetAddress.getLoopbackAddress())) {
                ports.add(socket.getLocalPort());
            } catch (BindException taken) {
                last = taken;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        if (ports.size() < count) {
            throw new IllegalStateException("no free port on loopback", last);
        }
        return List.copyOf(ports);
    }

    /** Waits until {@code ready} holds; fails with the end of the log if the process ends or takes too long. */
    public void awaitReady(String name, BooleanSupplier ready) throws IOException, InterruptedException {
        long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
        while (!ready.getAsBoolean()) {
            if (guard.waitFor(50, MILLISECONDS)) {
                throw new IOException(name + " ended at start:\n" + tail());
            }
            if (System.nanoTime() - deadline > 0) {
                throw new IOException(name + " was not ready in two minutes:\n" + tail());
            }
        }
    }

    private String tail() throws IOException {
        List<String> lines = Files.readAllLines(log, ISO_8859_1);
        return String.join("\n", lines.subList(Math.max(0, lines.size() - 10), lines.size()));
    }

    @Override
    public void close() {
        try {
            guard.getOutputStream().close();
        } catch (IOException e) {
            guard.descendants().forEach(ProcessHandle::destroyForcibly);
        }
        guard.onExit().join();
    }
}
