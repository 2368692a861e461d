package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.controller.Client;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.client.Config;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CredentialsTest extends ClusterTest {
    private static final List<PolicyRule> READER = List.of(rule("", "configmaps", "list", "watch"));

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tokenFile: token",
                "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, interactiveMode: Never}"
            })
    void aRotatedTokenIsPickedUp(String user) throws Exception {
        Files.writeString(
                directory.resolve("plugin"),
                "#!/bin/sh\nprintf '{\"apiVersion\":\"client.authentication.k8s.io/v1\",\"kind\":\"ExecCredential\",\"status\":{\"token\":\"%s\"}}' \"$(cat '"
                        + directory + "/token')\"\n");
        assertThat(directory.resolve("plugin").toFile().setExecutable(true)).isTrue();
        Path token = Files.writeString(directory.resolve("token"), "expired\n");
        recoversAfter(
                user, () -> Files.writeString(token, cluster.configWith(READER).getOauthToken() + "\n"));
    }

    @Test
    void aRotatedClientCertificateIsPickedUp() throws Exception {
        Identity foreign = new Authority().issue("CN=stranger", List.of());
        Files.writeString(directory.resolve("tls.crt"), foreign.certificate());
        Files.writeString(directory.resolve("tls.key"), foreign.key());
        Config valid = cluster.controlPlane().config("rotated,O=system:masters");
        recoversAfter("{client-certificate: tls.crt, client-key: tls.key}", () -> {
            Files.write(directory.resolve("tls.key"), Base64.getDecoder().decode(valid.getClientKeyData()));
            return Files.write(directory.resolve("tls.crt"), Base64.getDecoder().decode(valid.getClientCertData()));
        });
    }

    private void recoversAfter(String user, Callable<Path> rotation) throws Exception {
        Path file = Files.writeString(
                directory.resolve("kubeconfig"), Files.readString(kubeconfig()).replaceFirst("token: .*", user));
        Informer<ConfigMap> informer =
                cluster.closing(Informer.open(Cluster.fromKubeconfig(file, null).withStallTimeout(STALL), maps()));
        await().until(() -> informer.problem().orElse("").matches(".*(401|403).*"));
        rotation.call();
        assertThat(informer.awaitSync(MINUTE)).as(informer.problem().toString()).isTrue();
    }

    @Test
    void aKubeconfigsProxyAndImpersonationAreHonoured() throws Exception {
        int apiPort = URI.create(cluster.config().getMasterUrl()).getPort();
        ServerSocket listener = cluster.closing(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        var asked = new CompletableFuture<String>();
        new Thread(new FutureTask<>(() -> {
                    try (Socket client = listener.accept();
                            var server = new Socket(InetAddress.getLoopbackAddress(), apiPort)) {
                        asked.complete(new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8))
                                .lines()
                                .takeWhile(line -> !line.isEmpty())
                                .toList()
                                .get(0));
                        client.getOutputStream().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
                        new Thread(new FutureTask<>(
                                        () -> server.getInputStream().transferTo(client.getOutputStream())))
                                .start();
                        return client.getInputStream().transferTo(server.getOutputStream());
                    }
                }))
                .start();
        Path file = Files.writeString(
                directory.resolve("kubeconfig"),
                Files.readString(kubeconfig())
                        .replace("    token:", "    as: jane\n    token:")
                        .replace(
                                "    server:",
                                "    proxy-url: http://127.0.0.1:" + listener.getLocalPort() + "\n    server:"));
        Client client = manager(options -> options.cluster(Cluster.fromKubeconfig(file, null)))
                .client();
        assertThatThrownBy(() -> client.fetch(Secret.class, key("x"))).hasMessageContaining("User \"jane\" cannot get");
        assertThat(asked).isCompletedWithValue("CONNECT 127.0.0.1:" + apiPort + " HTTP/1.1");
    }

    @Test
    void aPodsServiceAccountWorksAndItsTokenMayRotate() throws Exception {
        Path token = Files.writeString(
                directory.resolve("token"), cluster.configWith(List.of()).getOauthToken());
        Path authority = Files.write(
                directory.resolve("ca.crt"),
                Base64.getDecoder().decode(cluster.config().getCaCertData()));
        Files.writeString(token, Files.readString(token) + "x");
        List<Object> command = new ArrayList<>(List.of(
                "env",
                "KUBERNETES_SERVICE_HOST=127.0.0.1",
                "KUBERNETES_SERVICE_PORT="
                        + URI.create(cluster.config().getMasterUrl()).getPort(),
                "KUBERNETES_AUTH_SERVICEACCOUNT_TOKEN=" + token,
                "KUBERNETES_CERTS_CA_FILE=" + authority));
        command.addAll(Spawned.javaCommand(InCluster.class));
        Spawned pod = cluster.closing(new Spawned(command));
        pod.awaitOutput("401");
        Files.writeString(token, cluster.configWith(READER).getOauthToken());
        assertThat(pod.output()).contains("synced true");
    }

    static final class InCluster {
        private InCluster() {}

        public static void main(String[] args) throws InterruptedException {
            try (Informer<ConfigMap> informer = Informer.open(
                    Cluster.fromEnvironment(), Watch.of(ConfigMap.class).in("default"))) {
                System.out.println("synced " + informer.awaitSync(Duration.ofMinutes(1)));
            }
        }
    }
}
