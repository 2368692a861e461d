package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Starts a command again and again, and sends it SIGKILL at a random moment while writes go on. */
record Killer(TestCluster cluster, Path output, Random random, List<String> command) {
    private ProcessBuilder builder(String... more) {
        Object[] arguments = Stream.of(
                        command,
                        List.of(
                                "--kubeconfig",
                                cluster.controlPlane().kubeconfig().toString(),
                                "-n",
                                cluster.namespace()),
                        List.of(more))
                .flatMap(List::stream)
                .toArray();
        return Jvm.of(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"), Jvm.CLI, arguments)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(output.toFile()))
                .redirectError(ProcessBuilder.Redirect.appendTo(
                        output.resolveSibling("stderr").toFile()));
    }

    Process start(String... more) throws IOException {
        return builder(more).start();
    }

    /**
     * Most kills come within 0.4 s of the first output, the rest during start-up. With {@code compacting}, half the
     * restarts find no history.
     */
    void kill(int times, boolean compacting, Runnable write) throws IOException, InterruptedException {
        for (int i = 0; i < times; i++) {
            long size = output.toFile().length();
            Process process = start();
            try {
                boolean early = i > 0 && random.nextInt(5) == 0;
                while (!early && output.toFile().length() == size && process.isAlive()) {
                    write.run();
                    Thread.sleep(100);
                }
                for (long end = System.nanoTime() + MILLISECONDS.toNanos(random.nextInt(early ? 2000 : 400));
                        end - System.nanoTime() > 0;
                        Thread.sleep(early ? 50 : 5)) {
                    write.run();
                }
                if (!process.isAlive()) {
                    throw new AssertionError(
                            "it ended by itself: " + Files.readString(output.resolveSibling("stderr")));
                }
            } finally {
                process.destroyForcibly().waitFor();
            }
            for (int j = 0; j < 10; j++) {
                write.run();
            }
            if (compacting && random.nextBoolean()) {
                cluster.controlPlane().compactEtcd();
            }
        }
    }

    static List<JsonNode> lines(Path file) throws IOException {
        return Files.readAllLines(file).stream()
                .map(line -> Json.tree(line.getBytes(UTF_8)))
                .toList();
    }
}
