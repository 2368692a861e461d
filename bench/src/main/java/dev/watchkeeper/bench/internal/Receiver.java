package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** A real program that takes records, on loopback. Closing it is a SIGKILL. */
abstract class Receiver implements AutoCloseable {
    final int port = Child.freePorts(1).get(0);
    private final HttpClient http = HttpClient.newHttpClient();
    private @Nullable Child process;

    /** It needs micromamba, and Go. */
    static List<Receiver> startAll(TestCluster owner) throws IOException, InterruptedException {
        Path directory = Files.createTempDirectory("watchkeeper-receivers-");
        owner.closing(Child.removeAtEnd(directory));
        List<Receiver> all = List.of(new OpenSearch(directory), new Collector(directory));
        for (Receiver receiver : all) {
            owner.closing(receiver).start();
        }
        return all;
    }

    /** As an element of the recorder's {@code sinks}. */
    abstract String sink();

    abstract void start() throws IOException, InterruptedException;

    /** Makes it behave as with a full disk, or ends that. */
    abstract void fill(boolean full) throws IOException, InterruptedException;

    /** Each record that it holds, with its repeats. */
    abstract List<JsonNode> records() throws IOException, InterruptedException;

    final void launch(List<String> command, Path log, String probe) throws IOException, InterruptedException {
        process = Child.start(command, "KILL", log);
        process.awaitReady(toString(), () -> {
            try {
                return !ask("GET", probe, "").isEmpty();
            } catch (IOException | InterruptedException notYet) {
                return false;
            }
        });
    }

    final String ask(String method, String path, String json) throws IOException, InterruptedException {
        return http.send(
                        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                                .header("Content-Type", "application/json")
                                .method(method, HttpRequest.BodyPublishers.ofString(json))
                                .build(),
                        HttpResponse.BodyHandlers.ofString())
                .body();
    }

    private static void run(Path directory, String... command) throws IOException, InterruptedException {
        Soaks.check(
                new ProcessBuilder(command)
                                .directory(directory.toFile())
                                .inheritIO()
                                .start()
                                .waitFor()
                        == 0,
                () -> List.of(command) + " failed");
    }

    @Override
    public final void close() {
        if (process != null) {
            process.close();
        }
    }

    @Override
    public final String toString() {
        return getClass().getSimpleName();
    }

    private static final class OpenSearch extends Receiver {
        private final Path home;

        /** It refuses to run as root, and another user cannot read the cache, so it runs from a copy. */
        OpenSearch(Path directory) throws IOException, InterruptedException {
            Path bin = new Programs(System.getenv(), System.err::println)
                    .installFromCondaForge("opensearch-2.19.1", List.of("--no-deps", "opensearch=2.19.1"));
            home = directory.resolve("opensearch");
            run(directory, "cp", "-R", bin.resolveSibling("libexec/opensearch").toString(), home.toString());
            Files.createDirectories(home.resolve("plugins"));
            if (isRoot()) {
                run(directory, "chown", "-R", "nobody", ".");
            }
        }

        private static boolean isRoot() {
            return System.getProperty("user.name").equals("root");
        }

        @Override
        String sink() {
            return "{to: 'http://127.0.0.1:" + port
                    + "/records/_bulk', format: elasticsearch, fields: {k8s.cluster: prod, k8s.cluster.name: east}}";
        }

        @Override
        void start() throws IOException, InterruptedException {
            List<String> command = new ArrayList<>(
                    isRoot() ? List.of("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups") : List.of());
            command.addAll(List.of(
                    "env",
                    "OPENSEARCH_JAVA_HOME=" + System.getProperty("java.home"),
                    "OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
                    home.resolve("bin/opensearch").toString(),
                    "-Ediscovery.type=single-node",
                    "-Enetwork.host=127.0.0.1",
                    "-Ehttp.port=" + port,
                    "-Etransport.port=" + Child.freePorts(1).get(0),
                    "-Ecluster.routing.allocation.disk.threshold_enabled=false"));
            launch(command, home.resolve("output.log"), "/_cluster/health?wait_for_status=yellow");
        }

        /** This is the block that a node puts on its indexes when its disk is nearly full. */
        @Override
        void fill(boolean full) throws IOException, InterruptedException {
            String answer = ask(
                    "PUT",
                    "/records/_settings",
                    "{\"index.blocks.read_only_allow_delete\": " + (full ? "true" : "null") + "}");
            Soaks.check(answer.contains("acknowledged"), () -> answer);
        }

        @Override
        List<JsonNode> records() throws IOException, InterruptedException {
            ask("POST", "/records/_refresh", "");
            List<JsonNode> found = new ArrayList<>();
            for (String after = ""; ; ) {
                JsonNode hits = Json.tree(ask(
                                        "POST",
                                        "/records/_search",
                                        "{\"size\": 5000, \"sort\": [\"key.keyword\"]" + after + "}")
                                .getBytes(UTF_8))
                        .at("/hits/hits");
                if (hits.isEmpty()) {
                    return found;
                }
                hits.forEach(hit -> found.add(hit.path("_source")));
                after = ", \"search_after\": " + hits.path(hits.size() - 1).path("sort");
            }
        }
    }

    private static final class Collector extends Receiver {
        private final Path directory;
        private final Path file;

        Collector(Path directory) throws IOException, InterruptedException {
            this.directory = directory;
            file = Files.createFile(directory.resolve("logs.jsonl"));
            run(
                    Path.of("bench/collector"),
                    "go",
                    "build",
                    "-o",
                    directory.resolve("collector").toString(),
                    ".");
        }

        @Override
        String sink() {
            return "{to: 'http://127.0.0.1:" + port + "/v1/logs', format: otlp}";
        }

        @Override
        void start() throws IOException, InterruptedException {
            writeTo(file);
        }

        private void writeTo(Path target) throws IOException, InterruptedException {
            Path config = Files.writeString(directory.resolve("collector.yaml"), """
          receivers: {otlp: {protocols: {http: {endpoint: "127.0.0.1:%d"}}}}
          exporters: {file: {path: "%s", append: true, flush_interval: 10ms}}
          service: {telemetry: {metrics: {level: none}}, pipelines: {logs: {receivers: [otlp], exporters: [file]}}}
          """.formatted(port, target));
            launch(
                    List.of(directory.resolve("collector").toString(), config.toString()),
                    directory.resolve("collector.log"),
                    "/");
        }

        /** Its exporter acknowledges what fits its buffer before it writes, so the buffer is made to fail first. */
        @Override
        void fill(boolean full) throws IOException, InterruptedException {
            close();
            writeTo(full ? Path.of("/dev/full") : file);
            if (full) {
                ask(
                        "POST",
                        "/v1/logs",
                        "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"body\":{\"stringValue\":\""
                                + "x".repeat(1 << 20) + "\"}}]}]}]}");
            }
        }

        @Override
        List<JsonNode> records() throws IOException {
            String text = Files.readString(file);
            return text.substring(0, text.lastIndexOf('\n') + 1)
                    .lines()
                    .flatMap(line -> Json.tree(line.getBytes(UTF_8)).findValues("body").stream())
                    .map(body -> Json.tree(body.path("stringValue").asString().getBytes(UTF_8)))
                    .toList();
        }
    }
}
