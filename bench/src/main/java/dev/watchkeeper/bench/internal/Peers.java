package dev.watchkeeper.bench.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.probe.internal.OperatorProbe;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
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
    static final String SERIAL = "watchkeeper-serial";
    /** As the generated image runs it: {@link #IMAGE_FLAGS} and a class-data archive. */
    static final String IMAGE = "watchkeeper-image";

    static final String GO = "go";
    static final String JOSDK = "josdk";
    static final String OFFICIAL = "official";
    static final List<String> JAVA_PEERS = List.of(JOSDK, OFFICIAL);

    private static final List<String> IMAGE_FLAGS = List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xms16m");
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
        archive = scratch.resolve("watchkeeper.jsa");
        Path goPeer = scratch.resolve("go-peer");
        commands.put(OURS, java(OURS, List.of(), OUR_PROBE));
        commands.put(SERIAL, java(OURS, List.of("-XX:+UseSerialGC"), OUR_PROBE));
        // Without -Xshare:on, an archive that does not fit is ignored in silence.
        commands.put(IMAGE, image("-Xshare:on", "-XX:SharedArchiveFile=" + archive));
        commands.put(GO, List.of(goPeer.toString()));
        commands.put(JOSDK, java(JOSDK, List.of(), "dev.watchkeeper.peers.josdk.JosdkProbe"));
        commands.put(OFFICIAL, java(OFFICIAL, List.of(), "dev.watchkeeper.peers.official.OfficialProbe"));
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

    private static List<String> image(String... archiveFlags) {
        return java(
                OURS,
                Stream.concat(IMAGE_FLAGS.stream(), Stream.of(archiveFlags)).toList(),
                OUR_PROBE);
    }

    private static List<String> java(String module, List<String> flags, String main) {
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(flags);
        command.addAll(List.of("-cp", Path.of("bench", "peers", module, "target", "lib") + "/*", main));
        return command;
    }

    /** Makes the class-data archive of {@link #IMAGE} as the image does: by a run whose server never answers. */
    void archiveClasses(String... scenario) throws IOException, InterruptedException {
        if (has(IMAGE)) {
            Files.deleteIfExists(archive);
            try (var silent = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
                List<Object> arguments = new ArrayList<>(List.of(scenario));
                arguments.add(
                        1,
                        Upstream.kubeconfig(
                                archive.resolveSibling("silent.yaml"),
                                "https://127.0.0.1:" + silent.getLocalPort(),
                                ""));
                Process training = process(image("-XX:ArchiveClassesAtExit=" + archive), arguments.toArray())
                        .redirectOutput(LOG)
                        .start();
                training.waitFor(10, TimeUnit.SECONDS);
                training.destroy();
                training.waitFor();
            }
            if (!Files.exists(archive)) {
                throw new IOException("cannot make the class-data archive; see bench/target/peers.log");
            }
        }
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
        return among(OURS, GO, JOSDK, OFFICIAL);
    }

    List<String> others() {
        return among(GO, JOSDK, OFFICIAL);
    }

    /** The libraries that have the scenarios of {@link OperatorProbe}. */
    List<String> operators() {
        return among(OURS, GO, JOSDK);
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
