package dev.watchkeeper.bench.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Runs each client's probe in its own process and class path, and files the figures as {@code SERIES CLIENT}. Only
 * Watchkeeper's variants have JVM flags. The environment variable {@code CLIENTS} names the only clients to run beside
 * plain Watchkeeper, such as {@code go,watchkeeper-image}.
 */
final class Peers {
    static final String OURS = "watchkeeper";
    /**
     * As the generated image runs it: {@link #IMAGE_FLAGS} and a trained cache, on the JDK 25 that
     * {@code IMAGE_JAVA_HOME} names.
     */
    static final String IMAGE = "watchkeeper-image";

    static final String GO = "go";
    static final String JOSDK = "josdk";

    private static final List<String> IMAGE_FLAGS = List.of(System.getenv()
            .getOrDefault(
                    "IMAGE_FLAGS",
                    "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+UseCompactObjectHeaders -Xms16m -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching")
            .split(" ", -1));
    private static final String OUR_PROBE = "dev.watchkeeper.peers.own.WatchkeeperProbe";
    private static final ProcessBuilder.Redirect LOG =
            ProcessBuilder.Redirect.appendTo(new File("bench/target/peers.log"));

    private final Report report;
    private final int warmUpSeconds;
    private final Path archive;
    private final Map<String, List<String>> commands = new LinkedHashMap<>();

    Peers(Report report, Path scratch, int warmUpSeconds) throws IOException, InterruptedException {
        this.warmUpSeconds = warmUpSeconds;
        this.report = report;
        archive = scratch.resolve("watchkeeper.aot");
        Path goPeer = scratch.resolve("go-peer");
        commands.put(OURS, java(OURS, List.of(), OUR_PROBE));
        // Without that mode, a cache that does not fit is ignored in silence.
        commands.put(IMAGE, image(OUR_PROBE, "-XX:AOTMode=on", "-XX:AOTCache=" + archive));
        commands.put(GO, List.of(goPeer.toString()));
        commands.put(JOSDK, java(JOSDK, List.of(), "dev.watchkeeper.peers.josdk.JosdkProbe"));
        String chosen = System.getenv("CLIENTS");
        if (chosen != null) {
            List<String> names = List.of((OURS + "," + chosen).split(",", -1));
            if (!commands.keySet().containsAll(names)) {
                throw new IllegalArgumentException(
                        "CLIENTS is '" + chosen + "', but there are only " + commands.keySet());
            }
            commands.keySet().retainAll(names);
        }
        if (has(GO) && !buildGo(goPeer)) {
            System.err.println("Go is not installed, so controller-runtime and the targets against it are left out.");
            commands.remove(GO);
        }
        if (has(IMAGE) && System.getenv("IMAGE_JAVA_HOME") == null) {
            System.err.println("IMAGE_JAVA_HOME names no JDK 25, so the figures as the image runs are left out.");
            commands.remove(IMAGE);
        }
        if (has(IMAGE)
                && !Files.exists(archive)
                && process(image(
                                        "dev.watchkeeper.packaging.Training",
                                        "-XX:-AOTRecordTraining",
                                        "-XX:AOTCacheOutput=" + archive))
                                .redirectOutput(LOG)
                                .start()
                                .waitFor()
                        != 0) {
            throw new IOException("the training has failed; see bench/target/peers.log");
        }
    }

    private static boolean buildGo(Path binary) throws IOException, InterruptedException {
        if (new Programs(System.getenv(), System.err::println).onPath("go").isEmpty()) {
            return false;
        }
        if (new ProcessBuilder("go", "build", "-o", binary.toString(), ".")
                        .directory(new File("bench/peers/go"))
                        .inheritIO()
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("cannot build the Go peer");
        }
        return true;
    }

    private static List<String> image(String main, String... cacheFlags) {
        List<String> command = java(
                OURS, Stream.concat(IMAGE_FLAGS.stream(), Stream.of(cacheFlags)).toList(), main);
        command.set(0, System.getenv("IMAGE_JAVA_HOME") + "/bin/java");
        return command;
    }

    private static List<String> java(String module, List<String> flags, String main) {
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(flags);
        command.addAll(List.of("-cp", Path.of("bench", "peers", module, "target", "lib") + "/*", main));
        return command;
    }

    boolean has(String client) {
        return commands.containsKey(client);
    }

    /** Those of the clients that take part in this run. */
    List<String> among(String... clients) {
        return Stream.of(clients).filter(this::has).toList();
    }

    /** Each library, with no JVM flags. */
    List<String> all() {
        return among(OURS, GO, JOSDK);
    }

    List<String> others() {
        return among(GO, JOSDK);
    }

    void run(String series, Collection<String> clients, Map<String, String> environment, Object... arguments)
            throws IOException, InterruptedException {
        for (String client : clients) {
            report.run(series + " " + client, measure(client, environment, arguments));
        }
    }

    /** Runs a scenario to its end, and returns its figures. */
    ObjectNode measure(String client, Map<String, String> environment, Object... arguments)
            throws IOException, InterruptedException {
        Path output = archive.resolveSibling("figures.json");
        ProcessBuilder builder =
                process(requireNonNull(commands.get(client)), arguments).redirectOutput(output.toFile());
        builder.environment().putAll(environment);
        long start = System.currentTimeMillis();
        Process process = builder.start();
        if (!process.waitFor(3, TimeUnit.MINUTES) || process.exitValue() != 0) {
            process.destroyForcibly();
            throw new IOException(client + " failed in " + Arrays.toString(arguments) + "; see bench/target/peers.log");
        }
        var figures = (ObjectNode) Json.tree(Files.readAllBytes(output));
        if (figures.has("syncedAtMillis")) {
            figures.put("wallSeconds", (figures.remove("syncedAtMillis").asLong() - start) / 1e3);
        }
        return figures;
    }

    /** Starts a scenario that runs until it is closed. */
    RunningPeer start(String client, Object... arguments) throws IOException {
        return new RunningPeer(
                client, process(requireNonNull(commands.get(client)), arguments).start());
    }

    private ProcessBuilder process(List<String> command, Object... arguments) {
        var builder = new ProcessBuilder(
                        Stream.concat(command.stream(), Arrays.stream(arguments).map(String::valueOf))
                                .toList())
                .redirectError(LOG);
        builder.environment().put("WARM_UP", Integer.toString(warmUpSeconds));
        // Neither a recording nor a server on etcd 3.4 can stream lists, and the failed try would count against Go.
        builder.environment().put("KUBE_FEATURE_WatchListClient", "false");
        return builder;
    }
}
