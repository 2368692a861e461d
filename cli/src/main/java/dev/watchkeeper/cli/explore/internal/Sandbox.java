package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.controlplane.internal.Binaries;
import dev.watchkeeper.controlplane.internal.EnvtestArchive;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.slf4j.LoggerFactory;

/** Runs a job in a second JVM, in a network namespace that has only loopback where the system allows one. */
public final class Sandbox {
    private static final String LOG_LEVEL = "org.slf4j.simpleLogger.defaultLogLevel";
    private static final String WITH_LOOPBACK = "ip link set lo up && exec \"$@\"";

    /** The first keeps the user's identity. The shell of the last lets Ctrl-C pass by bubblewrap. */
    private static final List<List<String>> WAYS = List.of(
            List.of("unshare", "--net", "sh", "-c", WITH_LOOPBACK, "sh"),
            List.of(
                    "unshare",
                    "--net",
                    "--map-current-user",
                    "--keep-caps",
                    "sh",
                    "-c",
                    "PATH=$PATH:/usr/sbin:/sbin " + WITH_LOOPBACK,
                    "sh"),
            List.of("sh", "-c", "trap '' INT; exec \"$@\"", "sh", "bwrap", "--unshare-net", "--dev-bind", "/", "/"));

    private Sandbox() {}

    /** Returns the exit status. */
    public static int run(Job job, boolean withNetwork) throws IOException, InterruptedException {
        // Inside, nothing can be downloaded.
        Binaries.find(System.getenv(), EnvtestArchive.OFFICIAL, System.err::println);
        List<String> command = new ArrayList<>(withNetwork ? List.of() : isolation());
        command.addAll(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-D" + LOG_LEVEL + "=" + System.getProperty(LOG_LEVEL, "info"),
                "-cp",
                System.getProperty("java.class.path"),
                Exploring.class.getName()));
        Process inner = new ProcessBuilder(command)
                .redirectOutput(ProcessBuilder.Redirect.INHERIT)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        // However this JVM ends, the pipe closes, and the other one reports what it has found so far.
        OutputStream lifeline = inner.getOutputStream();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            IOUtils.closeQuietly(lifeline);
            inner.onExit().join();
        }));
        lifeline.write((new KubernetesSerialization().asJson(job) + "\n").getBytes(UTF_8));
        lifeline.flush();
        return inner.waitFor();
    }

    private static List<String> isolation() throws InterruptedException {
        for (List<String> way : WAYS) {
            try {
                Process probe = new ProcessBuilder(
                                Stream.concat(way.stream(), Stream.of("true")).toList())
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start();
                if (probe.waitFor() == 0) {
                    System.err.println("The operator runs in a network namespace that has only loopback.");
                    return way;
                }
            } catch (IOException notInstalled) {
                LoggerFactory.getLogger(Sandbox.class).debug("Cannot run {}", way, notInstalled);
            }
        }
        System.err.println(
                "Warning: the operator can reach your network. A namespace without one needs Linux, and either unshare and ip, or bubblewrap.");
        return List.of();
    }
}
