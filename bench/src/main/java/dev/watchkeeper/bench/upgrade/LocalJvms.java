package dev.watchkeeper.bench.upgrade;

import io.fabric8.kubernetes.api.model.Container;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Where podman is not installed, a container is a JVM that runs the release's jars. */
record LocalJvms(Path releases) implements ContainerRuntime {
    @Override
    public void build(Path project, String tag) {}

    @Override
    public ProcessBuilder run(
            String name, Container container, Path account, URI server, Map<String, String> environment)
            throws IOException {
        Path app = releases.resolve(ContainerRuntime.tagOf(container)).resolve("target");
        List<String> command = new ArrayList<>(
                container.getCommand().isEmpty()
                        ? List.of(
                                "java",
                                "-XX:+UseSerialGC",
                                "-XX:TieredStopAtLevel=1",
                                "-Xmx192m",
                                "-jar",
                                "/app/widget-operator.jar")
                        : container.getCommand());
        command.replaceAll(word -> word.replace("/app/", app + "/"));
        command.set(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
        Path kubeconfig = Files.writeString(account.resolve("kubeconfig"), """
                current-context: pod
                contexts: [{name: pod, context: {cluster: pod, user: pod, namespace: %s}}]
                clusters: [{name: pod, cluster: {server: '%s', certificate-authority: ca.crt}}]
                users: [{name: pod, user: {token: %s}}]
                """.formatted(
                Files.readString(account.resolve("namespace")), server, Files.readString(account.resolve("token"))));
        var builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        builder.environment().put("KUBECONFIG", kubeconfig.toString());
        return builder;
    }

    @Override
    public void kill(String name, Process process) {
        process.destroyForcibly();
    }

    @Override
    public void close() {}
}
