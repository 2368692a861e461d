package dev.watchkeeper.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.internal.TrainingOperator;
import dev.watchkeeper.transport.Kind;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * What an image's build runs under {@code -XX:AOTCacheOutput}, so that the operator starts with the runtime's classes
 * loaded and linked. It exercises the runtime against a server in memory on loopback. It runs none of the operator's
 * own code, and reaches no cluster.
 */
public final class Training {
    private Training() {}

    /** Takes no arguments, and about ten seconds. */
    public static void main(String[] args) throws IOException, InterruptedException {
        Path jar = Files.createTempFile("training", ".jar");
        try (InputStream in = requireNonNull(Training.class.getResourceAsStream("training-server.jar"))) {
            Files.copy(in, jar, StandardCopyOption.REPLACE_EXISTING);
        }
        Kind<?> kind = Kind.of(TrainingOperator.Exercise.class);
        Process server = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path") + File.pathSeparator + jar,
                        "dev.watchkeeper.memory.internal.TrainingServer",
                        kind.apiVersion(),
                        kind.name(),
                        kind.plural())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        Path kubeconfig = Files.createTempFile("training", ".yaml");
        try (BufferedReader printed = server.inputReader(UTF_8)) {
            TrainingOperator.run(Files.writeString(
                    kubeconfig, requireNonNull(printed.readLine(), "the training's server did not start")));
        } finally {
            server.destroy();
            Files.delete(kubeconfig);
            Files.delete(jar);
        }
    }
}
