package dev.watchkeeper.bench.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.pki.internal.PemKeys;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import javax.net.ssl.HttpsURLConnection;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the kubelet, the Deployment controller and kube-proxy, for one Deployment. A Pod is a JVM under the
 * Deployment's service account, and a Service is a TCP forwarder on its cluster IP, which must be a loopback address.
 */
final class Kubelet implements AutoCloseable {
    /** How long after a Pod's SIGTERM its Services still send it connections. */
    private static final Duration ENDPOINTS_LAG = Duration.ofSeconds(1);

    private static final class Running {
        final PodTemplateSpec template;
        final Process process;
        final int statusPort;
        final int hookPort;
        volatile boolean ready;
        volatile Instant terminatedAt = Instant.MAX;

        Running(PodTemplateSpec template, Process process, int statusPort, int hookPort) {
            this.template = template;
            this.process = process;
            this.statusPort = statusPort;
            this.hookPort = hookPort;
        }

        boolean isLive() {
            return terminatedAt.equals(Instant.MAX);
        }
    }

    private final ControlPlane plane;
    private final KubernetesClient client;
    private final Key deployment;
    private final Path releases;
    private final List<Running> pods = new CopyOnWriteArrayList<>();
    private final Map<String, ServerSocket> forwarders = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private volatile Map<String, Map<String, String>> selectors = Map.of();
    private final AtomicLong looks = new AtomicLong();
    private volatile boolean settled;
    private volatile boolean crashed;
    private volatile @Nullable Exception failure;

    /** {@code releases} has a built project for each image tag. */
    Kubelet(ControlPlane plane, Key deployment, Path releases) {
        this.plane = plane;
        this.deployment = deployment;
        this.releases = releases;
        client = plane.client();
        var unused = threads.submit(() -> {
            while (true) {
                try {
                    followServices();
                    followDeployment();
                    looks.incrementAndGet();
                } catch (IOException | KubernetesClientException e) {
                    failure = e;
                }
                Thread.sleep(100);
            }
        });
    }

    void awaitRollout() throws InterruptedException {
        // The look that is under way may have begun before the change.
        long fresh = looks.get() + 2;
        for (Instant end = Instant.now().plusSeconds(180); looks.get() < fresh || !settled; Thread.sleep(100)) {
            if (crashed) {
                throw new IllegalStateException("a Pod has crashed; the Pods' logs are in " + releases);
            }
            if (Instant.now().isAfter(end)) {
                throw new IllegalStateException("the rollout hangs; the Pods' logs are in " + releases, failure);
            }
        }
    }

    /** One Pod more than wanted at most, and none fewer that are ready. */
    private void followDeployment() throws IOException {
        Deployment wanted = client.apps()
                .deployments()
                .inNamespace(deployment.namespace())
                .withName(deployment.name())
                .get();
        int replicas = wanted == null ? 0 : wanted.getSpec().getReplicas();
        if (pods.stream().anyMatch(pod -> pod.isLive() && !pod.process.isAlive())) {
            crashed = true;
        }
        pods.removeIf(pod -> !pod.process.isAlive());
        pods.forEach(pod -> pod.ready = pod.isLive() ? isReady(pod) : pod.ready);
        List<Running> live = pods.stream().filter(Running::isLive).toList();
        List<Running> old = live.stream()
                .filter(pod ->
                        wanted == null || !pod.template.equals(wanted.getSpec().getTemplate()))
                .toList();
        long ready = live.stream().filter(pod -> pod.ready).count();
        if (wanted != null && live.size() - old.size() < replicas && live.size() <= replicas) {
            pods.add(start(wanted.getSpec().getTemplate()));
        } else if (!old.isEmpty() && (ready > replicas || !old.get(0).ready)) {
            old.get(0).terminatedAt = Instant.now();
            old.get(0).process.destroy();
        }
        settled = old.isEmpty() && ready == replicas && pods.size() == replicas;
    }

    private Running start(PodTemplateSpec template) throws IOException {
        Config account = plane.config();

        account.setOauthToken(client.serviceAccounts()
                .inNamespace(deployment.namespace())
                .withName(template.getSpec().getServiceAccountName())
                .tokenRequest()
                .getStatus()
                .getToken());
        String tag = template.getSpec().getContainers().get(0).getImage().replaceFirst(".*:", "");
        int statusPort = freePort();
        int hookPort = freePort();
        var builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-Xmx192m",
                        "-Dwebhooks.port=" + hookPort,
                        "-jar",
                        releases.resolve(tag)
                                .resolve("target")
                                .resolve(deployment.name() + ".jar")
                                .toString())
                .redirectErrorStream(true)
                .redirectOutput(
                        releases.resolve("pod-" + tag + "-" + hookPort + ".log").toFile());
        Path kubeconfig = plane.kubeconfig(account);
        Files.writeString(
                kubeconfig,
                Files.readString(kubeconfig)
                        .replace("context: {", "context: {namespace: " + deployment.namespace() + ", "));
        builder.environment().put("KUBECONFIG", kubeconfig.toString());
        builder.environment().put("WATCHKEEPER_LISTEN", "127.0.0.1:" + statusPort);
        return new Running(template, builder.start(), statusPort, hookPort);
    }

    private static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    private boolean isReady(Running pod) {
        var probe = pod.template
                .getSpec()
                .getContainers()
                .get(0)
                .getReadinessProbe()
                .getHttpGet();
        try {
            boolean tls = "HTTPS".equals(probe.getScheme());
            var connection = (HttpURLConnection)
                    URI.create((tls ? "https://127.0.0.1:" + pod.hookPort : "http://127.0.0.1:" + pod.statusPort)
                                    + probe.getPath())
                            .toURL()
                            .openConnection();
            if (connection instanceof HttpsURLConnection secure) {
                Secret issued = client.secrets()
                        .inNamespace(deployment.namespace())
                        .withName(deployment.name() + "-webhooks")
                        .get();
                if (issued == null) {
                    return false;
                }
                secure.setSSLSocketFactory(PemKeys.trusting(
                                new String(
                                        Base64.getDecoder()
                                                .decode(issued.getData().get("ca.crt")),
                                        UTF_8),
                                "the Secret")
                        .getSocketFactory());
                secure.setHostnameVerifier((name, session) -> name.equals("127.0.0.1"));
            }
            try {
                return connection.getResponseCode() == 200;
            } finally {
                connection.disconnect();
            }
        } catch (IOException notListening) {
            return false;
        }
    }

    private void followServices() throws IOException {
        selectors = client.services().inNamespace(deployment.namespace()).list().getItems().stream()
                .collect(Collectors.toMap(
                        service -> service.getSpec().getClusterIP(),
                        service -> service.getSpec().getSelector()));
        for (String address : selectors.keySet()) {
            if (!forwarders.containsKey(address)) {
                var listener = new ServerSocket(443, 128, InetAddress.getByName(address));
                forwarders.put(address, listener);
                var unused = threads.submit(() -> {
                    while (true) {
                        forward(listener.accept(), address);
                    }
                });
            }
        }
    }

    private void forward(Socket from, String service) throws IOException {
        Map<String, String> selector = selectors.getOrDefault(service, Map.of("deleted", ""));
        List<Running> endpoints = pods.stream()
                .filter(pod -> pod.ready
                        && pod.terminatedAt.isAfter(Instant.now().minus(ENDPOINTS_LAG))
                        && pod.template.getMetadata().getLabels().entrySet().containsAll(selector.entrySet()))
                .toList();
        if (endpoints.isEmpty()) {
            from.close();
            return;
        }
        try {
            var to = new Socket(
                    InetAddress.getLoopbackAddress(),
                    endpoints.get(ThreadLocalRandom.current().nextInt(endpoints.size())).hookPort);
            pump(from, to);
            pump(to, from);
        } catch (IOException notListening) {
            from.close();
        }
    }

    private void pump(Socket from, Socket to) throws IOException {
        to.setTcpNoDelay(true);
        var unused = threads.submit(() -> {
            try (from;
                    to) {
                return from.getInputStream().transferTo(to.getOutputStream());
            }
        });
    }

    @Override
    public void close() throws IOException {
        threads.shutdownNow();
        pods.forEach(pod -> pod.process.destroyForcibly());
        for (ServerSocket listener : forwarders.values()) {
            listener.close();
        }
    }
}
