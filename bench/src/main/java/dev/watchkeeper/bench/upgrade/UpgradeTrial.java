package dev.watchkeeper.bench.upgrade;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.transport.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Takes a generated operator from its install to its uninstall, while a writer counts what is refused. */
public final class UpgradeTrial {
    private static final Key DEPLOYMENT = new Key("widget-system", "widget-operator");

    private interface Step {
        void run() throws IOException, InterruptedException;
    }

    private final ControlPlane plane;
    private final Path releases;
    private final boolean helm;
    private final Kubelet pods;

    private UpgradeTrial(ControlPlane plane, Path releases, boolean helm, Kubelet pods) {
        this.plane = plane;
        this.releases = releases;
        this.helm = helm;
        this.pods = pods;
    }

    /** Takes a directory to build in, and the tools to try: kustomize, helm or both. */
    public static void main(String[] args) throws IOException, InterruptedException {
        Path releases = Path.of(args[0]);
        if (!Files.exists(releases.resolve("0.5.0"))) {
            new Releases(releases).build();
        }
        for (String tool : List.of(args).subList(1, args.length)) {
            System.out.println("\n| With " + tool + " | Writes | Refused | Slowest, ms |\n| --- | --- | --- | --- |");
            try (ControlPlane plane = ControlPlane.builder()
                            .apiServerFlags("--service-cluster-ip-range=127.77.0.0/24")
                            .start();
                    var pods = new Kubelet(plane, DEPLOYMENT, releases)) {
                new UpgradeTrial(plane, releases, tool.equals("helm"), pods).run();
            }
        }
        System.out.println("\nNo field was lost, and nothing hung.");
    }

    private void run() throws IOException, InterruptedException {
        deploy("0.1.0", true);
        try (var writer = new BusyUser(Cluster.of(plane.config()))) {
            step(writer, "Installed", () -> {});
            step(writer, "Upgrade", () -> deploy("0.2.0", false));
            step(writer, "Add v2, with a renamed field", () -> deploy("0.3.0", false));
            step(
                    writer,
                    "Rolling restart",
                    () -> kubectl(
                            "-n", DEPLOYMENT.namespace(), "rollout", "restart", "deployment/" + DEPLOYMENT.name()));
            step(writer, "Roll back to v1 alone", () -> {
                if (helm) {
                    tool("helm", "-n", DEPLOYMENT.namespace(), "rollback", DEPLOYMENT.name(), "2");
                } else {
                    deploy("0.2.0", true);
                }
                tool("watchkeeper", "migrate", "widgets.example.com");
            });
            step(writer, "Upgrade again, the CRDs first", () -> deploy("0.3.0", true));
            step(writer, "Uninstall with two versions, and install again", () -> {
                uninstall("0.3.0");
                deploy("0.3.0", true);
            });
            step(writer, "Store v2", () -> deploy("0.4.0", false));
            step(writer, "Migrate", () -> tool("watchkeeper", "migrate", "widgets.example.com"));
            step(writer, "Retire v1", () -> {
                tool("watchkeeper", "check-crds", "0.5.0/deploy/crds.yaml");
                deploy("0.5.0", true);
            });
            uninstall("0.5.0");
            System.out.println("| Uninstall | " + writer.report() + " |");
        }
    }

    private void step(BusyUser writer, String name, Step step) throws IOException, InterruptedException {
        step.run();
        pods.awaitRollout();
        Thread.sleep(5000);
        Deadline deadline = Deadline.after(Clock.SYSTEM, Duration.ofMinutes(1));
        deadline.awaitUntil(writer::isReconciled);
        if (deadline.hasPassed()) {
            throw new IllegalStateException("after '" + name + "' the objects are not reconciled:\n"
                    + kubectl("get", "widgets.example.com", "w0", "-o", "yaml", "--show-managed-fields"));
        }
        System.out.println("| " + name + " | " + writer.report() + " |");
    }

    private void deploy(String version, boolean crdsFirst) throws IOException, InterruptedException {
        String[] crds = {"apply", "-f", version + "/deploy/namespace.yaml", "-f", version + "/deploy/crds.yaml"};
        if (helm) {
            tool(
                    "helm",
                    "-n",
                    DEPLOYMENT.namespace(),
                    "upgrade",
                    "--install",
                    "--create-namespace",
                    DEPLOYMENT.name(),
                    version + "/chart");
        } else {
            if (crdsFirst) {
                kubectl(crds);
            }
            kubectl("apply", "-k", version + "/deploy");
            pods.awaitRollout();
            kubectl(crds);
        }
        pods.awaitRollout();
    }

    /** Users' objects must stay readable and writable, and a namespace that holds one must be able to go. */
    private void uninstall(String version) throws IOException, InterruptedException {
        kubectl("create", "namespace", "doomed");
        Files.writeString(
                releases.resolve("doomed.yaml"),
                "{apiVersion: example.com/v2, kind: Widget, metadata: {name: w, namespace: doomed}, spec: {text: hello}}");
        kubectl("apply", "-f", "doomed.yaml");
        if (helm) {
            tool("helm", "-n", DEPLOYMENT.namespace(), "uninstall", DEPLOYMENT.name());
        } else {
            kubectl("delete", "-k", version + "/deploy");
        }
        pods.awaitRollout();
        kubectl("delete", "namespace", "doomed", "--timeout=60s");
        if (kubectl("get", "widgets.example.com,configmaps", "-o", "name")
                        .lines()
                        .filter(line -> line.matches(".*/w\\d.*"))
                        .count()
                != 2L * BusyUser.OBJECTS) {
            throw new IllegalStateException("the uninstall has deleted users' objects");
        }
    }

    private String kubectl(String... arguments) throws IOException, InterruptedException {
        return tool(
                plane.kubectl().orElseThrow().toString(),
                Stream.concat(
                                Stream.of(arguments),
                                Stream.of(
                                        "--cache-dir",
                                        Files.createTempDirectory(releases, "cache")
                                                .toString()))
                        .toArray(String[]::new));
    }

    private String tool(String program, String... arguments) throws IOException, InterruptedException {
        return Releases.run(
                releases,
                Stream.of(
                                Stream.of(program),
                                Stream.of(arguments),
                                Stream.of("--kubeconfig", plane.kubeconfig().toString()))
                        .flatMap(words -> words)
                        .toArray(String[]::new));
    }
}
