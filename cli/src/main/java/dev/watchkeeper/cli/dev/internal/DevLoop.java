package dev.watchkeeper.cli.dev.internal;

import dev.watchkeeper.cli.scaffold.internal.Project;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Child;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Builds a project, runs it, and does so again after each edit. Whatever fails leaves the last process running. */
public final class DevLoop implements Closeable {
    private static final Duration LOOK_EVERY = Duration.ofMillis(100);
    private static final Duration SAMPLES_AGAIN = Duration.ofSeconds(2);

    private final Path root;
    private final String manifestsClass;
    private final Path state;
    private final FileChannel lock;
    private final Closeable remover;
    private final ProjectBuild build;

    /** Those that the server has yet to take, each with its last objection. */
    private final Map<Path, String> samplesDue = new TreeMap<>();

    /** The build from before the control plane, until it is run. */
    private final Map<SourceFiles, Optional<ProjectBuild.Program>> builtEarly = new HashMap<>();

    private @Nullable Process operator;
    private @Nullable Path operatorsKubeconfig;

    /** Refuses a directory that is no project, or in which another loop runs. */
    public DevLoop(Path project) throws IOException {
        root = project.toAbsolutePath().normalize();
        manifestsClass = new Project(root).manifestsClass();
        state = Files.createDirectories(root.resolve(".watchkeeper"));
        Files.setPosixFilePermissions(state, PosixFilePermissions.fromString("rwx------"));
        Files.writeString(state.resolve(".gitignore"), "*\n");
        lock = FileChannel.open(state.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw new IOException("another `watchkeeper dev --run` is at work in " + root);
        }
        Path scratch = Files.createTempDirectory("watchkeeper-dev-");
        remover = Child.removeAtEnd(scratch);
        build = new ProjectBuild(root, scratch);
    }

    /** Builds the project for its CRDs, as the garbage collector is slow to notice one that comes after its start. */
    public void addCrdsTo(ControlPlane.Builder plane) throws IOException, InterruptedException {
        SourceFiles sources = SourceFiles.of(root);
        Optional<ProjectBuild.Program> program = build.build(sources);
        builtEarly.put(sources, program);
        if (program.isPresent()) {
            DevCluster.crds(root.resolve("deploy")).forEach(plane::crd);
        }
    }

    /** Copies the administrator's kubeconfig to the place that it has in every run. */
    public Path publish(ControlPlane plane) throws IOException {
        return Files.copy(plane.kubeconfig(), state.resolve("kubeconfig"), StandardCopyOption.REPLACE_EXISTING);
    }

    /** Until the thread is interrupted. */
    public void run(ControlPlane plane) throws InterruptedException {
        var cluster = new DevCluster(plane, root.resolve("deploy"));
        var seen = new SourceFiles(root, Map.of());
        for (long samplesAt = 0; ; Clock.SYSTEM.sleep(LOOK_EVERY)) {
            try {
                SourceFiles now = SourceFiles.of(root);
                Set<Path> changed = now.changedSince(seen);
                if (!changed.isEmpty() && isAtRest(now)) {
                    seen = now;
                    now.samples().stream().filter(changed::remove).forEach(file -> samplesDue.put(file, ""));
                    if (!changed.isEmpty()) {
                        rebuild(now, cluster);
                    }
                }
                if (operatorsKubeconfig != null
                        && (samplesDue.containsValue("")
                                || Clock.SYSTEM.since(samplesAt).compareTo(SAMPLES_AGAIN) > 0)) {
                    samplesAt = Clock.SYSTEM.nanos();
                    samplesDue.entrySet().removeIf(sample -> isApplied(sample, cluster));
                }
            } catch (NoSuchFileException whileAnEditorSaves) {
                LoggerFactory.getLogger(DevLoop.class).debug("A file has gone", whileAnEditorSaves);
            } catch (IOException | IllegalArgumentException | UncheckedIOException | KubernetesClientException e) {
                sayFailed(Text.of(e));
            }
            if (operator != null && !operator.isAlive()) {
                System.err.println("The operator has ended with status " + operator.exitValue()
                        + ". The next edit starts it again.");
                operator = null;
            }
        }
    }

    /** A checkout or a refactoring changes several files, one after the other. */
    private boolean isAtRest(SourceFiles now) throws IOException, InterruptedException {
        Clock.SYSTEM.sleep(LOOK_EVERY);
        return now.equals(SourceFiles.of(root));
    }

    private void rebuild(SourceFiles sources, DevCluster cluster) throws IOException, InterruptedException {
        ProjectBuild.Program program =
                (builtEarly.containsKey(sources) ? builtEarly.get(sources) : build.build(sources)).orElse(null);
        builtEarly.clear();
        if (program == null) {
            sayFailed("The build has failed");
        } else if (program.classes().isEmpty() || operatorsKubeconfig == null) {
            cluster.update();
            boolean first = operatorsKubeconfig == null;
            restart(program, cluster);
            if (first) {
                build.warmUp(sources);
            }
        } else {
            // Few edits change the role, so the operator does not wait for it to be derived.
            restart(program, cluster);
            List<String> derive = List.of(
                    "-cp", program.classPath(), manifestsClass, program.crds().toString(), "deploy");
            if (Processes.start(Processes.java(derive), root).waitFor() != 0) {
                System.err.println("The manifests cannot be derived, so the role stays as it was.");
            } else if (cluster.update()) {
                System.err.println("The role has changed.");
                restart(program, cluster);
            }
        }
    }

    private void sayFailed(String cause) {
        System.err.println(
                Text.line(cause, 2000) + (operator == null ? ". Waiting for an edit." : ". The last process goes on."));
    }

    private void restart(ProjectBuild.Program program, DevCluster cluster) throws IOException, InterruptedException {
        operatorsKubeconfig = operatorsKubeconfig != null ? operatorsKubeconfig : cluster.operatorsKubeconfig();
        ProcessBuilder process =
                Processes.java(List.of("-Dwebhooks.host=127.0.0.1", "-cp", program.classPath(), program.mainClass()));
        Map<String, String> environment = process.environment();
        environment.put("KUBECONFIG", operatorsKubeconfig.toString());
        environment.putIfAbsent("WATCHKEEPER_SHUTDOWN_TIMEOUT", "1s");
        // Only this machine may reach it. A framework has the port 8080 for its own server.
        boolean framework = Files.exists(root.resolve("src/main/resources/application.properties"));
        environment.putIfAbsent("WATCHKEEPER_LISTEN", framework ? "127.0.0.1:8090" : "127.0.0.1:8080");
        Stream.of("SERVER_ADDRESS", "QUARKUS_HTTP_HOST").forEach(name -> environment.putIfAbsent(name, "127.0.0.1"));
        stopOperator();
        System.err.println("Starting the operator");
        operator = Processes.start(process, root);
        build.keepOnly(program);
    }

    /** The server refuses a sample while the operator's webhooks are starting. */
    private static boolean isApplied(Map.Entry<Path, String> sample, DevCluster cluster) {
        try {
            cluster.applyEach(Yaml.read(sample.getKey()));
            System.err.println("Applied " + sample.getKey().getFileName());
            return true;
        } catch (NoSuchFileException removed) {
            return true;
        } catch (IOException | IllegalArgumentException | KubernetesClientException e) {
            String cause = Text.line(
                    e instanceof KubernetesClientException refusal && refusal.getStatus() != null
                            ? refusal.getStatus().getMessage()
                            : Text.of(e),
                    2000);
            if (!cause.equals(sample.setValue(cause))) {
                System.err.println(sample.getKey().getFileName() + " is not applied yet: " + cause);
            }
            return false;
        }
    }

    private void stopOperator() throws IOException, InterruptedException {
        if (operator != null) {
            Processes.stop(operator);
            operator = null;
        }
    }

    @Override
    public void close() throws IOException {
        try (lock;
                remover) {
            stopOperator();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
