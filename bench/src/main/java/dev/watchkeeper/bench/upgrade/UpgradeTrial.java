package dev.watchkeeper.bench.upgrade;

import static dev.watchkeeper.bench.upgrade.Installer.DEPLOYMENT;
import static dev.watchkeeper.bench.upgrade.Installer.RESOURCE;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.controlplane.internal.Programs;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Takes a generated operator from its install to its uninstall, while a client counts what is refused. */
public final class UpgradeTrial {
    /** Of the causes of refusals, those that a step may have. */
    private static final Pattern NONE = Pattern.compile("(?!)");

    /** A client learns that a version is no longer served only by asking through it. */
    private static final Pattern VERSION_GONE = Pattern.compile("failed with 404");

    /** The server refuses what a webhook that has no Pod should have seen, and what it cannot convert. */
    private static final Pattern OPERATOR_DOWN = Pattern.compile("failed with (404|429|500)");

    private interface Step {
        void run() throws IOException, InterruptedException;
    }

    private final Installer installer;
    private final Kubelet pods;
    private final BusyUser user;
    private final List<String> faults = new ArrayList<>();

    private UpgradeTrial(Installer installer, Kubelet pods, BusyUser user) {
        this.installer = installer;
        this.pods = pods;
        this.user = user;
    }

    /** Takes a directory to build in, and the tools to try: kustomize, helm or both. */
    public static void main(String[] args) throws IOException, InterruptedException {
        Path releases = Path.of(args[0]);
        boolean hasPodman = new Programs(System.getenv(), System.err::println)
                .onPath("podman")
                .isPresent();
        System.out.println(
                hasPodman
                        ? "The Pods run the generated image under podman."
                        : "podman is not installed, so the Pods are plain JVMs.");
        ContainerRuntime runtime = hasPodman ? new Podman(releases) : new LocalJvms(releases);
        new Releases(releases, runtime).build();
        List<String> faults = new ArrayList<>();
        for (String tool : List.of(args).subList(1, args.length)) {
            System.out.println("\n| With " + tool + " | Requests | Refused | Slowest, ms |\n| --- | --- | --- | --- |");
            try (ControlPlane plane = ControlPlane.builder()
                            .withoutControllerManager()
                            .apiServerFlags("--service-cluster-ip-range=127.77.0.0/24")
                            .start();
                    var pods = new Kubelet(plane, DEPLOYMENT, releases, runtime)) {
                var installer = new Installer(plane, releases, tool.equals("helm"));
                installer.deploy("0.1.0");
                pods.awaitRollout();
                try (var user = new BusyUser(Cluster.of(plane.config()))) {
                    var trial = new UpgradeTrial(installer, pods, user);
                    trial.run();
                    faults.addAll(trial.faults);
                }
            }
        }
        if (!faults.isEmpty()) {
            throw new IllegalStateException("requests were refused that need not be:\n" + String.join("\n", faults));
        }
        System.out.println("\nNo field was lost, and nothing hung.");
    }

    private void run() throws IOException, InterruptedException {
        step("Installed", NONE, () -> {});
        step("Add a field", NONE, () -> {
            installer.deploy("0.2.0");
            pods.awaitRollout();
            user.addNotes();
        });
        step("Roll the field back", NONE, () -> installer.rollBack("0.1.0"));
        step("Upgrade again", NONE, () -> installer.deploy("0.2.0"));
        step("Add v2, with a renamed field", NONE, () -> installer.deploy("0.3.0"));
        step("Roll back to v1 alone", VERSION_GONE, () -> installer.rollBack("0.2.0"));
        step("Add v2 again", NONE, () -> installer.deploy("0.3.0"));
        step("Rolling restart", NONE, () -> deployment("rollout", "restart"));
        step("Drain both replicas' nodes", NONE, this::drain);
        uninstalls("0.3.0");
        step("Store v2", NONE, () -> installer.deploy("0.4.0"));
        step("Migrate", NONE, () -> installer.run("watchkeeper", "migrate", RESOURCE));
        step("Add v3 with a bad image", NONE, this::badImage, false);
        step("Add v3", NONE, () -> installer.deploy("0.5.0"));
        step("Retire v1", VERSION_GONE, () -> installer.deploy("0.6.0"));
        uninstall("Uninstall at the end", () -> installer.uninstall("0.6.0"));
    }

    private void uninstalls(String version) throws IOException, InterruptedException {
        Map<String, Step> ways = new LinkedHashMap<>();
        ways.put("Uninstall", () -> installer.uninstall(version));
        ways.put("Uninstall while crash-looping", () -> {
            pods.crashLoop(true);
            Thread.sleep(3000);
            installer.uninstall(version);
        });
        ways.put("Uninstall at no replicas", () -> {
            deployment("scale", "--replicas=0");
            pods.awaitRollout();
            installer.uninstall(version);
        });
        ways.put("Delete the operator's namespace", () -> {
            installer.kubectl("delete", "namespace", DEPLOYMENT.namespace(), "--timeout=120s");
            installer.stopConversion();
        });
        for (Map.Entry<String, Step> way : ways.entrySet()) {
            uninstall(way.getKey(), way.getValue());
            pods.crashLoop(false);
            step("Install again", OPERATOR_DOWN, () -> installer.deploy(version));
            requireServed("v2", "v1");
        }
    }

    private void deployment(String... arguments) throws IOException, InterruptedException {
        installer.kubectl(Stream.concat(
                        Stream.of(arguments),
                        Stream.of("-n", DEPLOYMENT.namespace(), "deployment/" + DEPLOYMENT.name()))
                .toArray(String[]::new));
    }

    private void drain() throws IOException, InterruptedException {
        List<String> nodes = pods.replicas().stream()
                .map(pod -> pod.getSpec().getNodeName())
                .distinct()
                .toList();
        if (nodes.size() != 2) {
            throw new IllegalStateException("the replicas are not spread: " + nodes);
        }
        // The second drain then has both on one node, and evicts them together.
        installer.kubectl("drain", "--delete-emptydir-data", "--timeout=120s", nodes.get(0), nodes.get(1));
        pods.awaitRollout();
        installer.kubectl("uncordon", nodes.get(0), nodes.get(1));
        installer.kubectl(
                "drain",
                "--delete-emptydir-data",
                "--timeout=120s",
                pods.replicas().get(0).getSpec().getNodeName());
        installer.kubectl("uncordon", "--selector=kubernetes.io/hostname");
    }

    private void badImage() throws IOException, InterruptedException {
        try {
            installer.begin(Releases.BAD_IMAGE, "15s");
            Thread.sleep(15_000);
        } catch (IllegalStateException e) {
            if (!Text.of(e).contains("pre-upgrade")) {
                throw e;
            }
        }
        requireServed("v2", "v1");
    }

    private void requireServed(String... versions) {
        if (!user.versions().equals(List.of(versions))) {
            throw new IllegalStateException("the versions that are served are " + user.versions());
        }
    }

    private void step(String name, Pattern excused, Step step) throws IOException, InterruptedException {
        step(name, excused, step, true);
    }

    private void step(String name, Pattern excused, Step step, boolean rollsOut)
            throws IOException, InterruptedException {
        step.run();
        if (rollsOut) {
            pods.awaitRollout();
        }
        Thread.sleep(4000);
        Deadline deadline = Deadline.after(Clock.SYSTEM, Duration.ofMinutes(1));
        deadline.awaitUntil(user::isReconciled);
        if (deadline.hasPassed()) {
            throw new IllegalStateException("after '" + name + "' the objects are not reconciled:\n"
                    + installer.kubectl("get", RESOURCE, "w0", "-o", "yaml", "--show-managed-fields"));
        }
        report(name, excused);
    }

    private void report(String name, Pattern excused) {
        BusyUser.Tally tally = user.tally();
        System.out.println("| " + name + " | " + tally.requests() + " | "
                + tally.refusals().size() + " | " + tally.slowestMillis() + " |");
        tally.refusals().stream().distinct().forEach(cause -> System.err.println("    " + Text.line(cause, 300)));
        tally.refusals().stream()
                .distinct()
                .filter(excused.asPredicate().negate())
                .forEach(cause -> faults.add(name + ": " + cause));
    }

    /** Users' objects must stay readable and writable, and a namespace that holds one must be able to go. */
    private void uninstall(String name, Step way) throws IOException, InterruptedException {
        installer.kubectl("create", "namespace", "doomed");
        Files.writeString(
                installer.releases().resolve("doomed.yaml"),
                "---\n{apiVersion: example.com/v2, kind: Widget, metadata: {name: w, namespace: doomed}, spec: {text: hello}}");
        installer.kubectl("apply", "-f", "doomed.yaml");
        way.run();
        pods.awaitRollout();
        report(name, OPERATOR_DOWN);
        installer.kubectl("delete", "namespace", "doomed", "--timeout=60s");
        if (installer
                        .kubectl("get", RESOURCE + ",configmaps", "-o", "name")
                        .lines()
                        .filter(line -> line.matches(".*/w\\d.*"))
                        .count()
                != 2L * BusyUser.OBJECTS) {
            throw new IllegalStateException("the uninstall has deleted users' objects");
        }
        report("Without the operator", NONE);
    }
}
