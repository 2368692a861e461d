package dev.watchkeeper.bench.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.HttpsURLConnection;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the kubelets of three nodes, for the Pods of one namespace. Their controllers and scheduler are real.
 */
final class Kubelet implements AutoCloseable {
    /** How long after a Pod's SIGTERM its Services still send it connections. */
    private static final Duration ENDPOINTS_LAG = Duration.ofSeconds(1);

    private static final class Running {
        final Pod pod;
        final Process process;
        final int hookPort;
        volatile boolean ready;
        volatile Instant terminatedAt = Instant.MAX;

        Running(Pod pod, Process process, int hookPort) {
            this.pod = pod;
            this.process = process;
            this.hookPort = hookPort;
        }
    }

    private final ControlPlane plane;
    private final KubernetesClient client;
    private final Key deployment;
    private final Path releases;
    private final ContainerRuntime runtime;
    private final List<Process> controllers = new ArrayList<>();

    /** By the Pod's UID. */
    private final Map<String, Running> running = new ConcurrentHashMap<>();

    private final ServiceProxy services = new ServiceProxy(this::endpoints);
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private volatile boolean crashing;
    private volatile @Nullable String crashed;
    private volatile @Nullable Exception failure;

    /** {@code releases} has a built project for each image tag that can be pulled. */
    Kubelet(ControlPlane plane, Key deployment, Path releases, ContainerRuntime runtime) throws IOException {
        this.plane = plane;
        this.deployment = deployment;
        this.releases = releases;
        this.runtime = runtime;
        client = plane.client();
        List.of("node-1", "node-2", "node-3").forEach(this::register);
        startController("kube-scheduler");
        startController(
                "kube-controller-manager",
                "--controllers=garbagecollector,namespace,deployment,replicaset,job,disruption");
        var unused = thread.submit(() -> {
            while (true) {
                try {
                    services.follow(client.services()
                            .inNamespace(deployment.namespace())
                            .list()
                            .getItems());
                    followPods();
                } catch (IOException | KubernetesClientException e) {
                    failure = e;
                }
                Thread.sleep(200);
            }
        });
    }

    private void register(String name) {
        client.resource("""
                ---
                {apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %1$s}},
                  status: {allocatable: {cpu: '8', memory: 8Gi, pods: '100'}}}""".formatted(name)).create();
        // Admission taints a new node as not ready, for a controller that does not run here.
        client.nodes().withName(name).patch(PatchContext.of(PatchType.JSON_MERGE), "{\"spec\":{\"taints\":null}}");
    }

    private void startController(String program, String... flags) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                plane.kubectl().orElseThrow().resolveSibling(program).toString(),
                "--kubeconfig=" + plane.kubeconfig(),
                "--leader-elect=false",
                "--secure-port=0"));
        command.addAll(List.of(flags));
        controllers.add(new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(releases.resolve(program + ".log").toFile())
                .start());
    }

    /** While this is set, the operator's containers are killed and do not start. Jobs still run. */
    void crashLoop(boolean on) {
        crashing = on;
    }

    /** Waits until the Deployment has as many Pods as it wants, all new and ready. Without one, until it has none. */
    void awaitRollout() {
        Deadline deadline = Deadline.after(Clock.SYSTEM, Duration.ofMinutes(3));
        deadline.awaitUntil(() -> crashed != null || isSettled());
        if (crashed != null || deadline.hasPassed()) {
            throw new IllegalStateException(
                    (crashed != null ? crashed + " has crashed" : "the rollout hangs") + "; the logs are in "
                            + releases,
                    failure);
        }
    }

    private boolean isSettled() {
        Deployment wanted = client.apps()
                .deployments()
                .inNamespace(deployment.namespace())
                .withName(deployment.name())
                .get();
        int replicas = wanted == null ? 0 : wanted.getSpec().getReplicas();
        List<Pod> pods = replicas();
        return pods.size() == replicas
                && pods.stream()
                        .allMatch(pod ->
                                Readiness.isPodReady(pod) && pod.getMetadata().getDeletionTimestamp() == null)
                && (replicas == 0
                        || (wanted.getMetadata()
                                        .getGeneration()
                                        .equals(wanted.getStatus().getObservedGeneration())
                                && Objects.equals(wanted.getStatus().getUpdatedReplicas(), replicas)));
    }

    List<Pod> replicas() {
        return client.pods().inNamespace(deployment.namespace()).list().getItems().stream()
                .filter(pod -> !isJob(pod))
                .toList();
    }

    private static boolean isJob(Pod pod) {
        return pod.getSpec().getRestartPolicy().equals("Never");
    }

    private List<Integer> endpoints(Map<String, String> selector) {
        return running.values().stream()
                .filter(each -> each.ready
                        && each.terminatedAt.isAfter(Instant.now().minus(ENDPOINTS_LAG))
                        && each.pod.getMetadata().getLabels().entrySet().containsAll(selector.entrySet()))
                .map(each -> each.hookPort)
                .toList();
    }

    private void followPods() throws IOException, InterruptedException {
        for (Pod pod : client.pods().inNamespace(deployment.namespace()).list().getItems()) {
            if (pod.getSpec().getNodeName() == null) {
                continue;
            }
            if (pod.getMetadata().getDeletionTimestamp() != null) {
                terminate(pod);
            } else if (!List.of("Succeeded", "Failed").contains(pod.getStatus().getPhase())) {
                keepRunning(pod);
            }
        }
    }

    private void terminate(Pod pod) {
        Running container = running.get(pod.getMetadata().getUid());
        if (container == null || !container.process.isAlive()) {
            running.remove(pod.getMetadata().getUid());
            report(pod, "Failed", false);
            client.resource(pod).withGracePeriod(0).delete();
        } else if (container.terminatedAt.equals(Instant.MAX)) {
            container.terminatedAt = Instant.now();
            container.process.destroy();
        }
    }

    private void keepRunning(Pod pod) throws IOException, InterruptedException {
        String uid = pod.getMetadata().getUid();
        Running container = running.get(uid);
        if (crashing && !isJob(pod)) {
            if (running.remove(uid) != null && container != null) {
                runtime.kill(uid, container.process);
            }
            report(pod, "Running", false);
        } else if (container == null) {
            if (Files.isDirectory(releases.resolve(ContainerRuntime.tagOf(containerOf(pod))))) {
                running.put(uid, start(pod));
            }
        } else if (container.process.isAlive()) {
            container.ready = container.ready || (!isJob(pod) && passesProbe(container));
            report(pod, "Running", container.ready);
        } else if (isJob(pod)) {
            report(pod, container.process.exitValue() == 0 ? "Succeeded" : "Failed", false);
        } else {
            crashed = pod.getMetadata().getName();
        }
    }

    private void report(Pod pod, String phase, boolean ready) {
        if (List.of("Succeeded", "Failed").contains(pod.getStatus().getPhase())
                || (phase.equals(pod.getStatus().getPhase()) && Readiness.isPodReady(pod) == ready)) {
            return;
        }
        client.resource(pod)
                .subresource("status")
                .patch(
                        PatchContext.of(PatchType.JSON_MERGE),
                        "{\"status\":{\"phase\":\"%s\",\"conditions\":[{\"type\":\"Ready\",\"status\":\"%s\"}]}}"
                                .formatted(phase, ready ? "True" : "False"));
    }

    private static Container containerOf(Pod pod) {
        return pod.getSpec().getContainers().get(0);
    }

    private Running start(Pod pod) throws IOException {
        String token = client.serviceAccounts()
                .inNamespace(deployment.namespace())
                .withName(pod.getSpec().getServiceAccountName())
                .tokenRequest()
                .getStatus()
                .getToken();
        Config config = plane.config();
        Path account = Files.createDirectories(
                releases.resolve("pods").resolve(pod.getMetadata().getName()));
        Files.writeString(account.resolve("token"), token);
        Files.writeString(account.resolve("namespace"), deployment.namespace());
        Files.write(account.resolve("ca.crt"), Base64.getDecoder().decode(config.getCaCertData()));
        int hookPort = freePort();
        Process process = runtime.run(
                        pod.getMetadata().getUid(),
                        containerOf(pod),
                        account,
                        URI.create(config.getMasterUrl()),
                        Map.of(
                                "WATCHKEEPER_LISTEN",
                                "127.0.0.1:" + freePort(),
                                "JAVA_TOOL_OPTIONS",
                                "-Dwebhooks.port=" + hookPort))
                .redirectErrorStream(true)
                .redirectOutput(account.resolve("log").toFile())
                .start();
        return new Running(pod, process, hookPort);
    }

    private static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    private boolean passesProbe(Running container) {
        Secret issued = client.secrets()
                .inNamespace(deployment.namespace())
                .withName(deployment.name() + "-webhooks")
                .get();
        if (issued == null) {
            return false;
        }
        String path =
                containerOf(container.pod).getReadinessProbe().getHttpGet().getPath();
        try {
            var connection = (HttpsURLConnection) URI.create("https://127.0.0.1:" + container.hookPort + path)
                    .toURL()
                    .openConnection();
            connection.setSSLSocketFactory(PemKeys.trusting(
                            new String(
                                    Base64.getDecoder().decode(issued.getData().get("ca.crt")), UTF_8),
                            "the Secret")
                    .getSocketFactory());
            connection.setHostnameVerifier((name, session) -> name.equals("127.0.0.1"));
            connection.setReadTimeout(1000);
            try {
                return connection.getResponseCode() == 200;
            } finally {
                connection.disconnect();
            }
        } catch (IOException notListening) {
            return false;
        }
    }

    @Override
    public void close() throws IOException {
        thread.shutdownNow();
        controllers.forEach(Process::destroyForcibly);
        running.values().forEach(each -> each.process.destroyForcibly());
        runtime.close();
        services.close();
    }
}
