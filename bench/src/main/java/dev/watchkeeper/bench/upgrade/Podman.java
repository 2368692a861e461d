package dev.watchkeeper.bench.upgrade;

import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Builds and runs the generated Containerfile, with a store of images of its own. With {@code IMAGE_JAVA_HOME}, that
 * JDK stands in for the base image, and no registry is asked.
 */
record Podman(Path directory) implements ContainerRuntime {
    /** Lower than podman's defaults, which a machine in a container may not allow. */
    private static final List<String> LIMITS = List.of("--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096");

    private static final String BASE = "localhost/local-jdk";

    private List<String> podman(String... arguments) {
        // crun refuses a machine with hybrid cgroups.
        return new ArrayList<>(Stream.concat(
                        Stream.of(
                                "podman", "--root", directory.resolve("images").toString(), "--runtime", "runc"),
                        Stream.of(arguments))
                .toList());
    }

    private void call(List<String> command) throws IOException, InterruptedException {
        Releases.run(directory, command.toArray(String[]::new));
    }

    @Override
    public void build(Path project, String tag) throws IOException, InterruptedException {
        List<String> command = podman("build", "--network=none", "--tag=localhost/operator:" + tag);
        command.addAll(LIMITS);
        String jdk = System.getenv("IMAGE_JAVA_HOME");
        if (jdk != null) {
            importOnce(jdk);
            command.addAll(List.of("--pull=never", "--from=" + BASE));
        }
        command.add(project.toString());
        call(command);
    }

    /** The JDK, a shell, and the libraries that they load. */
    private void importOnce(String jdk) throws IOException, InterruptedException {
        Path archive = directory.resolve("jdk.tar");
        if (Files.exists(archive)) {
            return;
        }
        Path home = Path.of(jdk).toRealPath();
        List<String> tar = new ArrayList<>(List.of(
                "tar",
                "--create",
                "--dereference",
                "--ignore-failed-read",
                "--exclude=jmods",
                "--exclude=src.zip",
                "--file=" + archive,
                home.toString(),
                "/bin/sh"));
        Pattern.compile("\\s(/\\S+) \\(")
                .matcher(Releases.run(
                        directory,
                        "ldd",
                        "/bin/sh",
                        home + "/bin/java",
                        home + "/lib/server/libjvm.so",
                        home + "/lib/libzip.so"))
                .results()
                .map(library -> library.group(1))
                .filter(library -> !library.startsWith(home.toString()))
                .distinct()
                .forEach(tar::add);
        tar.addAll(List.of("--no-recursion", "/tmp"));
        call(tar);
        call(podman("import", "--change=ENV=PATH=" + home + "/bin:/bin", archive.toString(), BASE));
    }

    @Override
    public ProcessBuilder run(
            String name, Container container, Path account, URI server, Map<String, String> environment) {
        List<String> command = podman(
                "run",
                "--rm",
                "--name=" + name,
                "--pull=never",
                "--network=host",
                "--read-only",
                "--cap-drop=ALL",
                "--security-opt=no-new-privileges",
                "--memory="
                        + Quantity.getAmountInBytes(
                                        container.getResources().getLimits().get("memory"))
                                .longValue(),
                "--volume=" + account + ":/var/run/secrets/kubernetes.io/serviceaccount:ro",
                "--env=KUBERNETES_SERVICE_HOST=" + server.getHost(),
                "--env=KUBERNETES_SERVICE_PORT=" + server.getPort());
        command.addAll(LIMITS);
        environment.forEach((variable, value) -> command.add("--env=" + variable + "=" + value));
        if (!container.getCommand().isEmpty()) {
            command.add("--entrypoint=" + Json.text(Json.treeOf(container.getCommand())));
        }
        command.add("localhost/operator:" + ContainerRuntime.tagOf(container));
        return new ProcessBuilder(command);
    }

    @Override
    public void kill(String name, Process process) throws IOException, InterruptedException {
        call(podman("rm", "--force", "--ignore", "--time=0", name));
        process.destroyForcibly();
    }

    @Override
    public void close() throws IOException {
        new ProcessBuilder(podman("rm", "--force", "--all", "--time=0"))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start()
                .onExit()
                .join();
    }
}
