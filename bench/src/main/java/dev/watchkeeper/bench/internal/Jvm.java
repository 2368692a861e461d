package dev.watchkeeper.bench.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** Starts a class of this class path in a fresh JVM. */
final class Jvm {
    static final String CLI = "dev.watchkeeper.cli.internal.Main";

    private Jvm() {}

    static ProcessBuilder of(List<String> flags, String main, Object... arguments) {
        String path = System.getProperty("java.class.path");
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-cp", path));
        command.addAll(flags);
        command.add(main);
        Arrays.stream(arguments).map(String::valueOf).forEach(command::add);
        return new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    }

    /** Runs a probe, which prints one JSON object. */
    static JsonNode probe(List<String> flags, Class<?> main, Object... arguments)
            throws IOException, InterruptedException {
        Process process = of(flags, main.getName(), arguments).start();
        byte[] output = process.getInputStream().readAllBytes();
        if (process.waitFor() != 0) {
            throw new IOException(main.getSimpleName() + " failed");
        }
        return Json.tree(output);
    }

    static double uptimeSeconds() {
        return ManagementFactory.getRuntimeMXBean().getUptime() / 1e3;
    }

    static long liveHeap() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
