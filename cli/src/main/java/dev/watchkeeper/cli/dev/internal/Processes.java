package dev.watchkeeper.cli.dev.internal;

import dev.watchkeeper.controlplane.internal.Child;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A project's processes. They print to this terminal, and end with this JVM. */
final class Processes {
    private static final int SECONDS_TO_STOP = 5;

    private Processes() {}

    static ProcessBuilder java(List<String> arguments) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        return new ProcessBuilder(
                Stream.concat(Stream.of(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"), arguments.stream())
                        .toList());
    }

    static Process start(ProcessBuilder process, Path directory) throws IOException {
        // These would send a client to the cluster that the terminal is set up for.
        process.environment().keySet().removeIf(name -> name.startsWith("KUBERNETES_"));
        return Child.guarded(process, "TERM")
                .directory(directory.toFile())
                .redirectOutput(ProcessBuilder.Redirect.INHERIT)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    static void stop(Process process) throws IOException, InterruptedException {
        process.getOutputStream().close();
        if (!process.waitFor(SECONDS_TO_STOP, TimeUnit.SECONDS)) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.waitFor();
        }
    }
}
