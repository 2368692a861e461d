package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cli.internal.Main;
import dev.watchkeeper.fleet.Fleet;
import dev.watchkeeper.fleet.Host;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** There is no kubelet, so each test plays one: it runs the container's arguments as the Pod's service account. */
class ManifestsTest extends ClusterTest {
    @TempDir
    Path volume;

    private void apply(String directory) {
        Path kubectl = required(cluster.controlPlane().kubectl(), "kubectl");
        try (var applied = new Spawned(List.of(
                kubectl,
                "--kubeconfig",
                kubeconfig(),
                "apply",
                "--server-side",
                "--force-conflicts",
                "--validate=strict",
                "--warnings-as-errors",
                "-k",
                "../" + directory))) {
            assertThat(applied.output()).contains("serverside-applied");
        }
    }

    /** The namespace enforces the restricted Pod Security Standard. */
    private void admit(String namespace, PodTemplateSpec template) {
        Pod pod = new PodBuilder()
                .withNewMetadata()
                .withName("trial")
                .endMetadata()
                .withSpec(template.getSpec())
                .build();
        assertThat(cluster.client()
                        .pods()
                        .inNamespace(namespace)
                        .resource(pod)
                        .dryRun()
                        .create()
                        .getSpec()
                        .getServiceAccountName())
                .isNotEqualTo("default");
    }

    private PodTemplateSpec deployment(String namespace, String name) {
        return cluster.client()
                .apps()
                .deployments()
                .inNamespace(namespace)
                .withName(name)
                .require()
                .getSpec()
                .getTemplate();
    }

    private Spawned run(String namespace, PodTemplateSpec template) {
        admit(namespace, template);
        Config account = cluster.config();
        account.setOauthToken(cluster.client()
                .serviceAccounts()
                .inNamespace(namespace)
                .withName(template.getSpec().getServiceAccountName())
                .tokenRequest()
                .getStatus()
                .getToken());
        Container container = template.getSpec().getContainers().get(0);
        String listen = "0.0.0.0:" + container.getPorts().get(0).getContainerPort();
        Spawned process = spawn(
                Main.class,
                Stream.concat(
                                container.getArgs().stream()
                                        .map(argument -> argument.replace(listen, "127.0.0.1:0")
                                                .replace("=/data", "=" + volume)),
                                Stream.of(
                                        "-n",
                                        namespace,
                                        "--kubeconfig",
                                        cluster.controlPlane().kubeconfig(account)))
                        .toArray());
        process.awaitOutput("listening on ");
        String address = process.err().replaceFirst("(?s).*listening on (\\S+).*", "$1");
        for (Probe probe :
                List.of(container.getStartupProbe(), container.getLivenessProbe(), container.getReadinessProbe())) {
            URI uri = URI.create(address + probe.getHttpGet().getPath());
            await().until(() -> ((HttpURLConnection) uri.toURL().openConnection()).getResponseCode() == 200);
        }
        return process;
    }

    @Test
    void theRecorderRecordsAnotherNamespacesEvents() {
        apply("deploy/recorder");
        String name = "watchkeeper-recorder";
        var set = cluster.client()
                .apps()
                .statefulSets()
                .inNamespace(name)
                .withName(name)
                .require()
                .getSpec();
        set.getTemplate()
                .getSpec()
                .getVolumes()
                .add(new io.fabric8.kubernetes.api.model.VolumeBuilder()
                        .withName(set.getVolumeClaimTemplates()
                                .get(0)
                                .getMetadata()
                                .getName())
                        .withNewPersistentVolumeClaim("claim", false)
                        .build());
        Spawned recorder = run(name, set.getTemplate());

        admin.create(new EventBuilder()
                .withNewMetadata()
                .withName("seen")
                .endMetadata()
                .withNewInvolvedObject()
                .withNamespace(cluster.namespace())
                .endInvolvedObject()
                .withMessage("from a manifest")
                .build());
        recorder.awaitOutput("from a manifest");
    }

    /** OpenShift's restricted-v2 assigns the user, the group and the SELinux level, and refuses fixed ones. */
    @ParameterizedTest
    @ValueSource(strings = {"deploy/recorder-openshift", "deploy/fleet", "examples/widget/deploy"})
    void nothingIsFixedThatOpenShiftAssigns(String directory) {
        Path kubectl = required(cluster.controlPlane().kubectl(), "kubectl");
        try (var built = new Spawned(List.of(kubectl, "kustomize", "../" + directory))) {
            assertThat(built.output())
                    .contains("runAsNonRoot: true")
                    .doesNotContain("fsGroup:", "runAsUser", "runAsGroup", "seLinuxOptions", "hostPath", "hostPort");
        }
    }

    @Test
    void theFleetMonitorJudgesAHost() {
        apply("deploy/fleet");
        run("watchkeeper-fleet", deployment("watchkeeper-fleet", "watchkeeper-fleet-monitor"));

        var fleet = new Fleet(admin, "watchkeeper-fleet");
        Host host = fleet.add("edge");
        fleet.bind("edge", Duration.ZERO, null);
        await().until(() -> admin.fetch(Host.class, Key.of(host)).orElseThrow().alive());
    }

    @Test
    void theFleetsCrdsAreTheGeneratedOnes() throws IOException {
        for (URL crd : Fleet.crds()) {
            try (InputStream generated = crd.openStream()) {
                assertThat(Path.of("../deploy/fleet", crd.getPath().replaceFirst(".*/(\\w+)\\.fleet.*", "$1-crd.yaml")))
                        .as("a copy of %s", crd)
                        .hasBinaryContent(generated.readAllBytes());
            }
        }
    }

    @Test
    void aNewOperatorsManifestsAreAccepted() {
        spawn(
                        Main.class,
                        "new",
                        Path.of("target", volume.getFileName().toString()),
                        "--group",
                        newGroup(),
                        "--kind",
                        "No")
                .output();
        Path deploy = Path.of("target", volume.getFileName().toString(), "deploy");
        new Spawned(List.of(
                        required(cluster.controlPlane().kubectl(), "kubectl"),
                        "--kubeconfig",
                        kubeconfig(),
                        "apply",
                        "-f",
                        deploy.resolve("namespace.yaml"),
                        "-f",
                        deploy.resolve("crds.yaml")))
                .output();
        apply("integration/" + deploy);
        admit("no-system", deployment("no-system", "no-operator"));
        assertThat(deploy.resolveSibling("sample.yaml")).content().contains("kind: \"No\"\n");
    }
}
