package dev.watchkeeper.cli.demo.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.io.internal.Crds;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the demo's scenes share: a cluster, a namespace of their own, a narrator, and a way to check the outcome. */
public final class Stage implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(40);

    final Cluster cluster;
    final Path scratch;
    final String namespace = "watchkeeper-demo-" + UUID.randomUUID().toString().substring(0, 5);
    final Client client;
    private final List<String> clusterFlags = new ArrayList<>();
    private final String mainClass;
    private final Manager bystander;
    private final Output out = new Output();

    public Stage(Cluster cluster, Path kubeconfig, @Nullable String context, Path scratch, String mainClass) {
        this.mainClass = mainClass;
        this.cluster = cluster;
        this.scratch = scratch;
        bystander = Manager.builder().cluster(cluster).build();
        client = bystander.client();
        clusterFlags.addAll(List.of("--kubeconfig", kubeconfig.toString(), "-n", namespace));
        if (context != null) {
            clusterFlags.addAll(List.of("--context", context));
        }
    }

    public void install(List<URL> crds) throws IOException, InterruptedException {
        Crds.install(client, crds);
    }

    /** Only on its {@code own} control plane may the demo install other projects' CRDs, or make many namespaces. */
    public void play(Path records, @Nullable ControlPlane own, Function<Manager.Builder, Manager> builder)
            throws Exception {
        Namespace created = client.create(new NamespaceBuilder()
                .withNewMetadata()
                .withName(namespace)
                .endMetadata()
                .build());
        try {
            try (Manager manager = builder.apply(manager())) {
                new LabelScene(this, manager, records).play();
            }
            new CrashScene(this).play();
            new FleetScene(this).play();
            new SlowScene(this).play(own != null);
            if (own != null) {
                new BugScene(this, own).play();
            }
            heading("All checks passed.");
        } finally {
            client.delete(created);
        }
    }

    Manager.Builder manager() {
        return Manager.builder().cluster(cluster).namespaces(Namespaces.of(namespace));
    }

    /** Starts this command again as a process of its own, on the same cluster and namespace. */
    Process spawn(String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                mainClass));
        command.addAll(List.of(arguments));
        command.addAll(clusterFlags);
        return new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    Pod pod(String name, Map<String, String> labels) {
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(name)
                .withLabels(labels)
                .endMetadata()
                .withNewSpec()
                .withSchedulerName("none")
                .addNewContainer()
                .withName("app")
                .withImage("example.com/app:1")
                .endContainer()
                .endSpec()
                .build();
    }

    void heading(String text) throws IOException {
        out.line("\n" + text);
    }

    void say(String text) throws IOException {
        out.line("  " + text);
    }

    /** Waits until something holds, and says so; the demo fails if it never does. */
    void expect(String outcome, Callable<Boolean> holds) throws Exception {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!holds.call()) {
            if (System.nanoTime() - deadline > 0) {
                throw new IllegalStateException("the demo failed: expected that " + outcome);
            }
            Thread.sleep(25);
        }
        out.line("    ok: " + outcome);
    }

    @Override
    public void close() {
        bystander.close();
    }
}
