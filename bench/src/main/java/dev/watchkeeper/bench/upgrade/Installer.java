package dev.watchkeeper.bench.upgrade;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controlplane.ControlPlane;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The commands of docs/upgrading.md, with Helm or with kustomize. */
record Installer(ControlPlane plane, Path releases, boolean helm) {
    static final Key DEPLOYMENT = new Key("widget-system", "widget-operator");
    static final String RESOURCE = "widgets.example.com";

    /** Installs, upgrades or, with kustomize, rolls back. */
    void deploy(String version) throws IOException, InterruptedException {
        begin(version, "5m");
        if (!helm) {
            run("watchkeeper", "apply-crds", "--wait", version + "/deploy/crds.yaml");
        }
    }

    void begin(String version, String timeout) throws IOException, InterruptedException {
        if (helm) {
            helm(
                    "upgrade",
                    "--install",
                    "--create-namespace",
                    "--timeout=" + timeout,
                    DEPLOYMENT.name(),
                    version + "/chart");
        } else {
            kubectl("apply", "-f", version + "/deploy/namespace.yaml");
            run("watchkeeper", "apply-crds", version + "/deploy/crds.yaml");
            kubectl("apply", "-k", version + "/deploy");
        }
    }

    /** {@code version} is the release before the current one. */
    void rollBack(String version) throws IOException, InterruptedException {
        if (helm) {
            helm("rollback", DEPLOYMENT.name());
        } else {
            deploy(version);
        }
    }

    void uninstall(String version) throws IOException, InterruptedException {
        if (helm) {
            helm("uninstall", DEPLOYMENT.name());
        } else {
            kubectl("delete", "-k", version + "/deploy");
            stopConversion();
        }
    }

    void stopConversion() throws IOException, InterruptedException {
        run("watchkeeper", "stop-conversion", RESOURCE);
    }

    private void helm(String... arguments) throws IOException, InterruptedException {
        run("helm", with(arguments, "-n", DEPLOYMENT.namespace()));
    }

    String kubectl(String... arguments) throws IOException, InterruptedException {
        return run(
                plane.kubectl().orElseThrow().toString(),
                with(
                        arguments,
                        "--cache-dir",
                        Files.createTempDirectory(releases, "cache").toString()));
    }

    String run(String program, String... arguments) throws IOException, InterruptedException {
        return Releases.run(
                releases,
                with(
                        new String[] {program},
                        with(arguments, "--kubeconfig", plane.kubeconfig().toString())));
    }

    private static String[] with(String[] words, String... more) {
        return Stream.concat(Stream.of(words), Stream.of(more)).toArray(String[]::new);
    }
}
