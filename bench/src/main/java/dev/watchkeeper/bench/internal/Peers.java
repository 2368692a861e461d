package dev.watchkeeper.bench.internal;

import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.transport.internal.Json;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Runs each client's probe in its own process and class path, with no JVM flags, and files the figures as {@code SERIES
 * CLIENT}.
 */
final class Peers {
    static final String OURS = "watchkeeper";
    static final String GO = "go";
    static final List<String> JAVA_PEERS = List.of("josdk", "official");

    private final Report report;
    private final int warmUpSeconds;
    private final Map<String, List<String>> commands = new LinkedHashMap<>();

    Peers(Report report, Path scratch, int warmUpSeconds) throws IOException, InterruptedException {
        this.warmUpSeconds = warmUpSeconds;
        this.report = report;
        commands.put(OURS, java(Path.of("bench", "peers", OURS), "dev.watchkeeper.peers.own.WatchkeeperProbe"));
        if (new Programs(System.getenv(), System.err::println).onPath("go").isEmpty()) {
            System.err.println("Go is not installed, so controller-runtime and the targets against it are left out.");
        } else {
            String binary = scratch.resolve("go-peer").toString();
            if (new ProcessBuilder("go", "build", "-o", binary, ".")
                            .directory(new File("bench/peers/go"))
                            .inheritIO()
                            .start()
                            .waitFor()
                    != 0) {
                throw new IOException("cannot build the Go peer");
            }
            commands.put(GO, List.of(binary));
        }
        commands.put("josdk", java(Path.of("bench", "peers", "josdk"), "dev.watchkeeper.peers.josdk.JosdkProbe"));
        commands.put(
                "official",
                java(Path.of("bench", "peers", "official"), "dev.watchkeeper.peers.official.OfficialProbe"));
    }

    private static List<String> java(Path module, String main) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                module.resolve("target/lib") + "/*",
                main);
    }

    List<String> all() {
        return List.copyOf(commands.keySet());
    }

    List<String> others() {
        return all().subList(1, commands.size());
    }

    void run(String series, Collection<String> clients, Map<String, String> environment, Object... arguments)
            throws IOException, InterruptedException {
        for (String client : clients) {
            var builder = new ProcessBuilder(Stream.concat(
                                    commands.getOrDefault(client, List.of()).stream(),
                                    Arrays.stream(arguments).map(String::valueOf))
                            .toList())
                    .redirectError(ProcessBuilder.Redirect.appendTo(new File("bench/target/peers.log")));
            builder.environment().putAll(environment);
            builder.environment().put("WARM_UP", Integer.toString(warmUpSeconds));
            // This server cannot stream lists from its cache, and the failed try would count against Go.
            builder.environment().put("KUBE_FEATURE_WatchListClient", "false");
            long start = System.currentTimeMillis();
            Process process = builder.start();
            if (!process.waitFor(2, TimeUnit.MINUTES) || process.exitValue() != 0) {
                process.destroyForcibly();
                throw new IOException(client + " failed in " + series + "; see bench/target/peers.log");
            }
            var figures = (ObjectNode) Json.tree(process.getInputStream().readAllBytes());
            if (figures.has("syncedAtMillis")) {
                figures.put("wallSeconds", (figures.remove("syncedAtMillis").asLong() - start) / 1e3);
            }
            report.run(series + " " + client, figures);
        }
    }
}
