package dev.watchkeeper.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.internal.TrainingOperator;
import dev.watchkeeper.packaging.internal.TrainingServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * What an image's build runs under {@code -XX:AOTCacheOutput}, so that the operator starts with the runtime's classes
 * loaded and linked. It exercises the runtime against a server in memory on loopback. It runs none of the operator's
 * own code, and reaches no cluster.
 */
public final class Training {
    private Training() {}

    /** Takes no arguments, and about ten seconds. */
    public static void main(String[] args) throws IOException, InterruptedException {
        Process server = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        TrainingServer.class.getName())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        Path kubeconfig = Files.createTempFile("training", ".yaml");
        try (BufferedReader printed = server.inputReader(UTF_8)) {
            TrainingOperator.run(Files.writeString(
                    kubeconfig, requireNonNull(printed.readLine(), "the training's server did not start")));
        } finally {
            server.destroy();
            Files.delete(kubeconfig);
        }
    }
}
